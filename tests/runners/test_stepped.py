import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tabrl
from tabrl import InputError
from tabrl.fuzzy import Gaussian, RuleBase, Triangular
from tabrl.runners.cli import main
from tests.games import train

envs = pytest.importorskip("tests.gym_envs")


def test_the_envs_own_numbers_are_kept():
    result = train(envs.Echo, "q", episodes=200, epsilon=1)
    assert result.policy[0].tolist() == torch.eye(3).tolist()
    assert [result.act(shown) for shown in (-1, 0, 1)] == [-1, 0, 1]
    assert tabrl.evaluate(result, 3)[0]["mean_return"] == 1


@pytest.mark.parametrize("learner", ["q", "minimax-q"])
def test_masked_actions_stay_out_of_the_policy(learner):
    result = train("Taxi-v4", learner, steps=500, **{"env.stepped": True})
    taxi = tabrl.make_env("Taxi-v4", stepped=True).unwrapped
    changed = result.q[0] != result.runs[0]["q_init"]
    for state in changed.flatten(1).any(1).nonzero().flatten().tolist():
        illegal = torch.tensor(taxi.action_mask(state) == 0)
        assert not changed[state, illegal].any()
        assert result.policy[0, state, illegal].sum() == 0


def test_a_registered_env_reaches_the_workers(monkeypatch):
    import gymnasium

    monkeypatch.setitem(
        gymnasium.registry, "Echo-v0", gymnasium.envs.registration.EnvSpec("Echo-v0", envs.Echo)
    )
    assert train("Echo-v0", "q", steps=5, seeds=2, workers=2).q.shape == (2, 3, 3)


def test_a_factory_must_make_new_envs():
    env = envs.Echo()
    with pytest.raises(InputError, match="new env at each call"):
        train(lambda: env, "q", steps=5, seeds=2)


def test_flags_for_a_gymnasium_env(tmp_path):
    flags = "--env FrozenLake-v1 --learner q --steps 5 --env.is_slippery False --env.desc None"
    assert main(["train", *flags.split(), "--out", str(tmp_path)]) == 0
    config = tabrl.load(tmp_path).config
    assert (config["env.is_slippery"], config["env.desc"]) == (False, None)


def test_an_endless_episode_is_cut():
    result = train(envs.Scripted([[1]], [2]), "ucb-fuzzy-q", steps=1)
    (run,) = tabrl.evaluate(result, 1, max_moves=4)
    assert (run["mean_return"], run["unfinished"]) == (8, 1)


def test_a_preset_follows_the_steps_and_yields_to_other_parts():
    pytest.importorskip("ale_py")
    keywords = {"env": "ms-pacman", "learner": "ucb-fuzzy-q", "preset": "hunter", "steps": 2}
    assert train(**keywords).runs[0]["decay"] ** 2 == pytest.approx(0.1)
    assert "decay" not in train(**keywords, schedule="constant").runs[0]


def test_a_reported_score_is_the_return():
    env = envs.Scripted([[1]], [-5], infos=[{"score": 7}], length=3)
    (run,) = train(env, "ucb-fuzzy-q", episodes=2).runs
    assert (run["mean_return"], run["best_return"]) == (7, 7)


def test_a_saved_run_plays_as_the_fresh_one_and_as_act_does(tmp_path):
    sets = [3, [-1, 1], Gaussian([-0.1, 0, 0.1]), [-1, 0, 1]]
    sets[2].shift.data += 0.1  # as if trained
    keywords = {"preset": "blended", "sets": sets, "steps": 300, "seeds": 2, "workers": 2}
    result = train("CartPole-v1", "ucb-fuzzy-q", **keywords, out=tmp_path, report=True)
    loaded = tabrl.load(tmp_path)
    assert tabrl.evaluate(loaded, 3) == tabrl.evaluate(result, 3)
    assert torch.equal(train(**loaded.config).q, result.q)

    edge = result.spaces.box.high[0]
    rule_base = RuleBase(
        [Triangular([-edge, 0, edge]), Triangular(sets[1]), sets[2], Triangular(sets[3])]
    )
    for observation in np.random.default_rng(0).uniform(-0.2, 0.2, (30, 4)):
        values = rule_base(observation) @ result.q[1]
        assert loaded.act(observation, run=1) == values.argmax()
        assert loaded.act(observation, run=1, action_mask=[0, 1]) == 1

    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    pictures = {tag.removeprefix("learner_pictures/") for tag in events.Tags()["images"]}
    assert pictures == {"sets", "visits", "policy_and_value"}


def test_a_folder_never_runs_the_file_that_it_names(tmp_path, capsys):
    source = tmp_path / "mine.py"
    source.write_text("from tests.gym_envs import Echo\nprint('ran')")
    train(f"{source}:Echo", "q", episodes=50, epsilon=1, out=tmp_path / "run")
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path / "run"), "--episodes", "1"]) == 2
    assert capsys.readouterr().out == ""
    result = tabrl.load(tmp_path / "run")
    assert tabrl.evaluate(result, 1, env=f"{source}:Echo")[0]["mean_return"] == 1
    with pytest.raises(InputError, match="differ"):
        tabrl.evaluate(result, 1, env="CartPole-v1")


def test_the_mountain_car_example_reaches_the_flag(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "mountain_car.py"))
    returns = [int(n) for n in re.findall(r"return (-\d+)", capsys.readouterr().out)]
    assert np.median(returns) > -170


def test_pacman_from_the_command_line(tmp_path, capsys):
    pytest.importorskip("ale_py")
    flags = "--env ms-pacman --learner ucb-fuzzy-q --preset hunter --steps 50 --route eager"
    quick = ["--env.avoid-danger", "false", "--out", str(tmp_path)]
    assert main(["train", *flags.split(), *quick]) == 0
    assert tabrl.load(tmp_path).q.shape == (1, 81, 4)
    capsys.readouterr()

    assert main(["evaluate", str(tmp_path), "--episodes", "1", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["runs"][0]["mean_return"] % 10 in (0, 1)  # the game's score, with no penalties
    assert printed["controls"]["hunt"]["mean_return"] > 1000

    assert main(["watch", str(tmp_path), "--seconds", "6"]) == 0
    with Image.open(tmp_path / "clip.gif") as film:
        assert film.n_frames > 20
    assert main(["watch", str(tmp_path), "--out", str(tmp_path / "clip.gif")]) == 2
