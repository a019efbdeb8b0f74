import re

import pytest

import tabrl
from tabrl.runners.cli import main
from tabrl.runners.papers.pacman.tables import verdict
from tests.games import tensor

pytest.importorskip("ale_py")


def test_verdicts():
    assert verdict(tensor([5, 6, 7])) == "holds"
    assert verdict(tensor([-5, -6, -7])) == "reversed"
    assert verdict(tensor([-1, 6, 7])) == verdict(tensor([5])) == "not shown"


def test_a_short_reproduction(tmp_path):
    assert (
        main(["reproduce", "pacman", "--seeds", "1", "--episodes", "1", "--out", str(tmp_path)])
        == 0
    )
    text = (tmp_path / "tables.txt").read_text(encoding="utf-8")
    runs = tabrl.load(tmp_path / "machines").runs
    machine6 = [run for run in runs if run["c"] == 3]
    assert [(run["gamma"], run["q_init"]) for run in machine6] == [(0.9, 50), (0.999, 50)]
    shown = re.findall(r"6: 0.03, 3, 0.2 +2,460 +([\d,]+)", text)
    assert shown == [f"{run['mean_return']:,.0f}" for run in machine6]
    assert "always-pill" in text
    figures = {path.name for path in (tmp_path / "figures").iterdir()}
    assert figures == {"scores.png", "untried.png", "sets.png", "machine2_playing.gif"}
