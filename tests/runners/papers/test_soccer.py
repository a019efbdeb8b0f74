import re

import numpy as np
import pytest
from PIL import Image

import tabrl
from tabrl.games.soccer import ACTIONS, Position, soccer
from tabrl.runners.cli import main
from tabrl.runners.papers import lanes
from tabrl.runners.papers.soccer import experiments, paper
from tabrl.runners.papers.soccer.hand_built import hand_built

GAME, UNIFORM = soccer(), np.full((760, 5), 0.2)


def percent_won(row, col):
    """By a dense linear system, in which nine tenths of play survive each step's draw."""
    chance = 0.9 * np.einsum("sa,sb,sabo->sabo", row, col, GAME.probability)
    system, states = np.eye(760), np.arange(760)[:, None, None, None]
    np.subtract.at(system, (states, GAME.next_state.numpy()), chance * ~GAME.done.numpy())
    goals = [(chance * (GAME.reward.numpy() == sign)).sum((1, 2, 3)) for sign in (1, -1)]
    won, lost = GAME.start.numpy() @ np.linalg.solve(system, np.stack(goals, 1))
    return 100 * won / (won + lost)


def rows(text, label):
    lines = re.findall(rf"^ *{label}  (.*)", text, re.MULTILINE)
    return [[float(cell) for cell in re.sub(r"± \S+", "", line).split()] for line in lines]


def test_a_short_reproduction(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(lanes, "cpu_count", lambda: 1)
    monkeypatch.setattr(experiments, "POINTS", 2)
    command = ["reproduce", "soccer", "--seeds", "2", "--steps", "80", "--out", str(tmp_path)]
    assert main(command) == 0
    assert "over 2 seeds" in capsys.readouterr().out
    text = (tmp_path / "tables.txt").read_text(encoding="utf-8")
    assert rows(text, "paper")[1:] == [[48.1, 53.7, 26.1, 76.3], [35, 37.5, 0, 0]]

    columns = re.search(r"against +(MR.*)", text)[1].split()
    assert columns == ["MR", "MM", "QR", "QQ", "safe"]
    for place, name in enumerate(columns):
        trained, challenger = (tabrl.load(tmp_path / part / name) for part in experiments.FOLDERS)
        learner = {"M": "minimax-q", "Q": "q", "s": "safe-minimax-q"}[name[0]]
        opponent = "self" if name[0] == name[1] else "random"
        assert (trained.config["learner"], trained.config["opponent"]) == (learner, opponent)
        assert challenger.opponent.policy.allclose(trained.policy)
        rivals = {"random": [UNIFORM] * 2, "challenger": challenger.policy}
        for rival, policies in rivals.items():
            won = np.mean([*map(percent_won, trained.policy, policies)])
            assert rows(text, rival)[0][place] == pytest.approx(won, abs=0.051)
        values = tabrl.best_response(GAME, trained.policy).value @ GAME.start  # of a fair game
        assert rows(text, "median")[0][place] == pytest.approx(-values.mean().item(), abs=0.00051)
    assert Image.open(tmp_path / "figures" / "exploitability.png").format == "PNG"

    assert main(command) == 2
    assert "already holds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("position", "action"),
    [
        (Position((1, 3), (2, 1), "B"), "E"),
        (Position((2, 2), (2, 1), "B"), "N"),  # round a defender
        (Position((1, 3), (2, 1), "A"), "N"),  # into the attacker's way
        (Position((1, 3), (1, 1), "A"), "stand"),
        (Position((1, 2), (2, 2), "A"), "W"),  # back towards its goal
    ],
)
def test_the_hand_built_player(position, action):
    assert hand_built(GAME)[GAME.index(position), ACTIONS.index(action)] == 1


def test_the_hand_built_player_is_good_but_can_be_beaten():
    policy = hand_built(GAME)
    assert percent_won(UNIFORM, policy) < 2
    assert percent_won(tabrl.best_response(GAME, policy, seat="col").policy, policy) > 90


@pytest.mark.slow
@pytest.mark.parametrize("name", ["MR", "MM"])
def test_minimax_q_beats_random_as_in_the_paper(name):
    learner, opponent, settings, _ = paper.COLUMNS[name]
    keywords = settings | {"opponent": opponent, "seeds": 16, "metrics": [], "progress": False}
    policies = tabrl.train(GAME, learner, steps=paper.STEPS, **keywords).policy
    assert min(percent_won(policy, UNIFORM) for policy in policies) >= 98
