import json

import numpy as np
import pytest

from tabrl import InputError
from tabrl.runners.cli import main
from tabrl.runners.matrix_file import read_matrix

PAYOFF = [[2.5, -1, 0], [-1, 1, 4]]
ROWS, COLUMNS = ["up", "down"], ["a", "b", "c"]


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "game.csv").write_bytes(text.encode(encoding))
    return read_matrix(tmp_path / "game.csv", **options)


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("2.5,-1,0\n-1,1,4", [], []),
        ("2.5, -1, 0,\r\n\r\n-1, 1, 4,\r\n,,,\r\n", [], []),
        ("2.5\t-1\t0\r-1\t1\t4\r", [], []),
        ("2,5;-1;0\n-1;1;4\n", [], []),
        ("sep=;\n2,5;\u22121;0\n-1;+1;4\n", [], []),
        ('"2,5",-1,0\n-1,1,4\n', [], []),
        ("2,5 -1 0\n-1 1 4\n", [], []),
        ("# a b c\n2.5e+00 -1.0e+00 0.0e+00\n-1.0e+00 1.0e+00 4.0e+00\n", [], []),
        ("  5/2   -1  0 \n   -1    1  4\n", [], []),
        ("My game of 2 rows\n\n2.5 -1 0\n-1 1 4\n", [], []),
        (",,,\n,Payoffs,,\n,2.5,-1,0\n,-1,1,4\n", [], []),
        ("a,b,c\n2.5,-1,0\n-1,1,4\n", [], COLUMNS),
        ("up,2.5,-1,0\ndown,-1,1,4\n", ROWS, []),
        (",a,b,c\nup,2.5,-1,0\ndown,-1,1,4\n", ROWS, COLUMNS),
        ("Payoffs;;;\n;;;\nA\\B;a;b;c\nup;2,5;-1;0\ndown;-1;1;4\n", ROWS, COLUMNS),
        ('"a" "b" "c"\n"up" 2.5 -1 0\n"down" -1 1 4\n', ROWS, COLUMNS),
        ("        a  b  c\nup    2.5 -1  0\ndown -1.0  1  4", ROWS, COLUMNS),
        (",0,1,2\n0,2.5,-1,0\n1,-1.0,1,4\n", ["0", "1"], ["0", "1", "2"]),
        (",a,b,c\n0,2.5,-1,0\n1,-1.0,1,4\n", ["0", "1"], COLUMNS),
    ],
)
def test_the_ways_that_a_matrix_is_saved(tmp_path, text, rows, columns):
    found = read(tmp_path, text)
    assert found.payoff.tolist() == PAYOFF
    assert (found.rows, found.columns) == (rows, columns)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    found = read(tmp_path, "\tcôté\tb\r\nà\t1\t2\r\n", encoding)
    assert (found.payoff.tolist(), found.rows, found.columns) == ([[1, 2]], ["à"], ["côté", "b"])


@pytest.mark.parametrize(
    ("text", "payoff"),
    [
        ("0,1\n1,0\n", [[0, 1], [1, 0]]),
        ("7", [[7]]),
        ("1,2,3", [[1, 2, 3]]),
        ("1\n2\n3", [[1], [2], [3]]),
        ("1.234,5;2\n1;2", [[1234.5, 2], [1, 2]]),
        ('"1,234.5",2\n1,2', [[1234.5, 2], [1, 2]]),
        ("1.234,2\n1,2", [[1.234, 2], [1, 2]]),
    ],
)
def test_small_cases(tmp_path, text, payoff):
    assert read(tmp_path, text).payoff.tolist() == payoff


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n\n3,\n", "line 3, cell 2 is empty"),
        (",2\n3,4\n", "line 1, cell 1 is empty"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2 has 2 cells, where others have 3"),
        ("1 2 3\n4 5 6\n7 8\n", "line 3 has 2 cells"),
        ("1\n4,5\n6,7\n", "line 1 has 1 cells"),
        ("1,x,3\n4,5,6\n", "line 1, cell 2 is 'x'"),
        (",L,R\nup,1,2\ndown,3,1\nTotal,4,3\n", "last row is called 'Total'"),
        ("1,2\nl,4\n", "line 2, cell 1 is 'l'"),
        ("1,2\nNaN,4\n", "line 2, cell 1 is 'NaN'"),
        ("1,2\n#DIV/0!,4\n3,4", "line 2, cell 1"),
        ("1,1e999\n", "too large"),
        ("a,b,c,d\n1,2\n", "4 labels"),
        ("1,5;2.5\n1;2\n", "decimal mark"),
        ("1.234;2\n1;2\n", "line 1 has 1.234.*--decimal"),
        ("0,1\n2.0,-1.0\n-1.0,1.0\n", "--labels columns or --labels none"),
        ("0,1,2\n3,-1,2\n1,0,4\n", "--labels columns"),
        ('"1,-1","2,-2"\n"3,-3","0,0"\n', "is no number"),
        ("$1,$2\n3,4\n5,6\n", "is no number"),
        ("0,1,2\n2.0,-1.0,0.0\n-1.0,1.0,0.5\n", "--labels columns"),
        ("0,2,-1\n1,-1,1\n", "--labels rows"),
        ("", "no numbers"),
        ("a,b\nc,d\n", "no numbers"),
        ("\x00\x01\x02", "not text"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_options_settle_what_is_unclear(tmp_path):
    assert read(tmp_path, "1.234;2", decimal=",").payoff.tolist() == [[1234, 2]]
    assert read(tmp_path, "0,1\n2,3\n4,5", labels="columns").payoff.tolist() == [[2, 3], [4, 5]]
    assert read(tmp_path, "1,5\n2,5", decimal=",").payoff.tolist() == [[1.5], [2.5]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[print]]), "no array of numbers"),
        (np.zeros(3), "real matrix"),
        (np.array([[1, np.nan]]), r"entry \[0, 1\] is nan"),
        (np.zeros((1001, 1000), dtype=bool), "limit"),
    ],
)
def test_bad_arrays(tmp_path, array, message):
    np.save(tmp_path / "game.npy", array)
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "game.npy")


def test_the_command(tmp_path, capsys):
    np.save(tmp_path / "game.npy", np.asfortranarray([[2, -1], [-1, 1]], dtype=">i2"))
    assert main(["solve", str(tmp_path / "game.npy"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found["value"], *found["row"], *found["col"]] == pytest.approx([0.2, *[0.4, 0.6] * 2])

    (tmp_path / "game.csv").write_text(",[red]l,r\nu,2,-1\nd,-1,1")
    assert main(["solve", str(tmp_path / "game.csv")]) == 0
    assert "[red]l" in capsys.readouterr().out
    assert main(["solve", str(tmp_path / "missing.csv")]) == 2
    assert "there is no file" in capsys.readouterr().err


def test_an_env_is_planned(capsys):
    assert main(["solve", "four-cell", "--env.draw", "0.01", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["state_values"][found["states"].index("A.|.b")] == pytest.approx(0.3627092617)
    assert main(["solve", "four-cell", "--gamma", "0.9"]) == 0
    assert "H 0.045, V 0.955" in capsys.readouterr().out
