import json
import subprocess
import sys

import pytest

import tabrl
from tabrl.runners.cli import main
from tests.games import train

TRAIN = ["train", "--env", "four-cell", "--steps", "3e1", "--route", "eager", "--device", "cpu"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_flags_are_the_keywords_of_train(capsys):
    flags = "--opponent self --seed 7 8 --gamma .5 0.9 --alpha=0.3 --q-init -1 0 --env.draw 0.2"
    assert main([*TRAIN, *flags.split(), "--opponent.q-init", "2", "--json", "--out", "run"]) == 0
    keywords = {"gamma": [0.5, 0.9], "alpha": 0.3, "q_init": [-1, 0], "env.draw": 0.2}
    expected = train(
        "four-cell", steps=30, opponent="self", seeds=[7, 8], **keywords, **{"opponent.q_init": 2}
    )
    assert tabrl.load("run").q.equal(expected.q)
    printed = json.loads(capsys.readouterr().out)["runs"]
    assert [run["q_error"] for run in printed] == [run["q_error"] for run in expected.runs]


def test_train_prints_a_table_and_saves_under_logs(capsys, tmp_path):
    assert main([*TRAIN, "--seeds", "3", "--alpha", "0.1", "0.5"]) == 0
    out, err = capsys.readouterr()
    assert "alpha=0.5" in out
    assert "100%" in err
    (folder,) = (tmp_path / "logs").iterdir()
    assert main(["evaluate", str(folder), "--episodes", "30", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"runs": tabrl.evaluate(tabrl.load(folder), 30)}


def test_json_has_no_nan(capsys):
    main([*TRAIN, "--steps", "1", "--seeds", "20", "--json"])
    assert None in [run["win_rate"] for run in json.loads(capsys.readouterr().out)["runs"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*TRAIN, "--alpha", "2"], "alpha should be less than or equal to 1, not 2"),
        ([*TRAIN, "--aplha", "1"], "did you mean 'alpha'?"),
        ([*TRAIN, "--alpha", "1", "--alpha", "0.1"], "given twice"),
        ([*TRAIN, "--seeds", "many"], "seeds should be a valid integer"),
        ([*TRAIN, "--route", "cuda-graph"], "needs a CUDA device"),
        (["train"], "--env"),
        (["reproduce", "four-cell", "--device", "cuda:99"], "is missing"),
        (["evaluate", "nowhere"], "holds no run"),
    ],
)
def test_bad_input_gets_one_line(words, message, capsys, tmp_path):
    with pytest.raises(SystemExit) as ended:
        sys.exit(main(words))
    out, err = capsys.readouterr()
    assert (ended.value.code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


def test_help_does_not_load_torch():
    command = [sys.executable, "-X", "importtime", "-m", "tabrl.runners.cli", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--opponent" in done.stdout
    assert "torch" not in done.stderr
