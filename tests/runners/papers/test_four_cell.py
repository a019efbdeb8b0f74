import re

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tabrl
from tabrl.runners.cli import main

pytest.importorskip("cvxpylayers")


def row(text, label):
    line = next(line for line in text.splitlines() if re.match(rf"\s*{label}\s", line))
    return [float(number) for number in re.findall(r"\d+\.\d+", line)]


def test_a_short_reproduction(tmp_path, capsys, four_cell):
    command = ["reproduce", "four-cell", "--seeds", "3", "--steps", "600", "--out", str(tmp_path)]
    assert main(command) == 0
    assert "Table 4" in capsys.readouterr().out
    text = (tmp_path / "tables.txt").read_text(encoding="utf-8")

    assert row(text, "V2") == pytest.approx([0.2969489075] * 3)
    assert row(text, "r") == pytest.approx([0.4476] * 4, abs=1e-4)
    assert float(re.search(r"differ by at most (\S+)\.", text)[1]) < 1e-8
    assert tabrl.load(tmp_path / "solvers" / "cvxpylayers").config["solver"] == "cvxpylayers"

    trained = tabrl.load(tmp_path / "experiment1" / "Random")
    rates = tabrl.outcome_rates(four_cell, trained.policy, tabrl.plan(four_cell).col)
    won = (100 * rates.win / (rates.win + rates.loss)).mean().item()
    assert row(text, r"Random\s+HandMade")[:2] == pytest.approx([50.02, won], abs=0.006)
    challenger = tabrl.load(tmp_path / "experiment2" / "Random")
    assert challenger.opponent.policy.allclose(trained.policy)

    optimal = EventAccumulator(str(tmp_path / "experiment1" / "optimal")).Reload()
    assert optimal.Scalars("learner_q/Ab|../H,S")[0].value == pytest.approx(-0.26458148)
    figures = list((tmp_path / "figures").iterdir())
    assert [Image.open(figure).format for figure in figures] == ["PNG"] * 5

    assert main(command) == 2
    assert "already holds" in capsys.readouterr().err
