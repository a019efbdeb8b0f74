"""Each kind of finite env, by name, from the command line."""

import json
import shlex
from pathlib import Path

import pytest

import tabrl
from tabrl.runners.cli import main
from tests.games import one_state, train

VALUES = {  # at the start, for gamma 0.5
    "soccer --env.rows 2 --env.columns 3": 0,
    "matrix --env.payoff '[[2, -1], [-1, 1]]'": 0.4,
    "rock-paper-scissors --env.recall true": 0,
    "maze.map --env.step-reward -1": -1,
    'grid --env.map \'["S.", ".G"]\'': 0.5,
    "saved.npz": 3,
    'FrozenLake-v1 --env.desc \'["SF", "HG"]\' --env.is_slippery false': 0.5,
    "oshi_zumo --env.coins 3 --env.size 1": 0,
}


@pytest.mark.parametrize("env", VALUES)
def test_solve_train_and_evaluate(env, tmp_path, monkeypatch, capsys):
    if "oshi" in env:
        pytest.importorskip("pyspiel")
    monkeypatch.chdir(tmp_path)
    Path("maze.map").write_text("S.G")
    one_state([[3]]).save("saved.npz")
    Path("soccer").mkdir()  # an earlier run's folder does not hide the env

    def printed(command):
        assert main([*shlex.split(command), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    assert printed(f"solve {env} --gamma 0.5")["value"] == pytest.approx(VALUES[env], abs=1e-9)
    quick = "--steps 10 --eval-every 10 --route eager --no-report --out run"
    (run,) = printed(f"train --env {env} --learner q --gamma 0.5 {quick}")["runs"]
    result = tabrl.load("run")
    exact = tabrl.exploitability(result.game, result.policy, 0.5)
    assert run["exploitability"] == pytest.approx(exact.item(), abs=1e-9)
    (played,) = printed("evaluate run --episodes 2 --max-moves 5")["runs"]
    assert played["mean_return"] == tabrl.evaluate(result, 2, max_moves=5)[0]["mean_return"]


def test_a_released_run_on_an_env_that_was_then_stepped():
    result = tabrl.load(Path(__file__).parents[1] / "fixtures" / "format1_stepped")
    assert tabrl.evaluate(result, 3, workers=1)[0]["mean_return"] == 1
    assert result.act(14) == result.act(14, action_mask=[1, 0, 1, 0]) == 2
    assert train(**result.config | {"steps": 5}).q.shape == result.q.shape


def test_the_opponent_and_the_judges_share_one_plan(monkeypatch):
    from tabrl.runners import plans

    made = []
    monkeypatch.setattr(plans, "plan", lambda *given: made.append(given) or tabrl.plan(*given))
    game = one_state([[1, -2, 5], [-2, 0, 5]])
    (run,) = train(game, opponent="optimal", steps=60, epsilon=1, alpha=1, q_init=5).runs
    assert len(made) == 1
    assert (run["q_error"], run["exploitability"]) == pytest.approx((0, 0), abs=1e-9)
