from math import log, sqrt

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl import InputError
from tabrl.fuzzy import Gaussian
from tests.games import tensor, train

envs = pytest.importorskip("tests.gym_envs")

SETS = [[0, 10], [0, 10]]


def learn(env, **keywords):
    return train(
        lambda: env, "ucb-fuzzy-q", **{"sets": SETS, "gamma": 0.9, "epsilon": 0} | keywords
    )


def test_two_steps_by_hand():
    """(2, 9) is rule 1 with memberships 0.8 and 0.9, and (6, 0) is rule 2 with 0.6 and 1."""
    env = envs.Scripted([[2, 9], [6, 0]], [100])
    result = learn(env, steps=2, alpha=0.1, q_init=50, reward_scale=0.03)
    first = 50 + 0.85 * 0.1 * (3 + 0.9 * 50 - 50)
    second = 50 + 0.8 * 0.1 * (3 + 0.9 * first - 50)
    assert result.q.flatten().tolist() == pytest.approx([50, first, second, 50])


def test_every_rule_learns_by_its_own_strength():
    result = learn(envs.Scripted([[2, 9]], [1]), steps=1, alpha=1, rules="every")
    assert result.q.flatten().tolist() == pytest.approx([0.45, 0.85, 0.15, 0.55])


def test_the_blended_update_by_hand():
    env = envs.Scripted([[2, 9]], [1, 1], infos=[{"action_mask": np.array([0, 1])}], length=1)
    result = learn(env, steps=2, preset="blended", alpha=0.5, shared_alpha=0.1)
    weights = tensor([0.08, 0.72, 0.02, 0.18])
    errors = 1 + (1 - 0.6 * weights.square().sum())
    assert_close(result.q[0], errors * weights[:, None] * tensor([0.1, 0.6]))


@pytest.mark.parametrize("refresh", ["chosen", "all"])
def test_it_follows_the_papers_pseudocode(refresh):
    observations = np.random.default_rng(0).uniform(0, 10, (7, 2))
    env, c = envs.Scripted(observations, [0.1, 0.5, 0.3]), 0.4
    result = learn(env, steps=300, alpha=0.2, c=c, refresh=refresh)

    def state(time):
        high = observations[time % 7] / 10
        return 2 * (high[0] > 0.5) + (high[1] > 0.5), np.maximum(high, 1 - high).mean()

    q, ucb, visits = np.zeros((4, 3)), np.full((4, 3), np.inf), np.zeros((4, 3))
    for time, a in enumerate(env.actions):
        (s, mu), (after, _) = state(time), state(time + 1)
        assert ucb[s, a] == pytest.approx(ucb[s].max())
        q[s, a] += mu * 0.2 * (env.rewards[a] + 0.9 * q[after].max() - q[s, a])
        visits[s, a] += 1
        for b in [a] if refresh == "chosen" else visits[s].nonzero()[0]:
            ucb[s, b] = q[s, b] + c * sqrt(log(visits[s].sum()) / visits[s, b])
    np.testing.assert_allclose(result.q[0], q)
    np.testing.assert_array_equal(result.tables["visits"][0], visits)


def test_only_ucb_gives_untried_actions_priority():
    env = envs.Scripted([[1, 1]], [1] * 5)
    result = train(env, "ucb-fuzzy-q", steps=5, epsilon=0, c=[0, 0.01])
    assert [run["untried"] for run in result.runs] == [4, 0]


def test_visits_from_several_envs_add_up():
    result = train(envs.Scripted([[1, 1]], [1]), "ucb-fuzzy-q", steps=12, num_envs=4)
    assert result.tables["visits"].sum() == 12


@pytest.mark.parametrize(
    ("keywords", "target"),
    [
        ({"length": 1}, 1),
        ({"length": 1, "ending": "truncated"}, 10),
        ({"infos": [{}, {"cut": True}]}, 1),
    ],
)
def test_what_stops_the_bootstrap(keywords, target):
    result = learn(envs.Scripted([[0, 0], [10, 10]], [1], **keywords), steps=1, alpha=1, q_init=10)
    assert result.q[0, 0].item() == pytest.approx(target)


def test_a_time_limit_bootstraps_from_the_last_observation():
    env = envs.Scripted([[0, 0], [10, 10]], [1], length=1, ending="truncated")
    assert learn(env, steps=3, alpha=1).q.flatten().tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("env", "keywords", "message"),
    [
        ("CartPole-v1", {"sets": 5}, "input 1 has no finite bounds"),
        ("CartPole-v1", {"sets": [[0, 1]]}, "each of 4 inputs"),
        ("MountainCar-v0", {"sets": [3, 5, 7]}, "each of 2 inputs"),
        ("MountainCar-v0", {"sets": 1}, "sets should be greater"),
        ("MountainCar-v0", {"sets": [[(0, 2, 4), (6, 8, 10)], 3]}, "gap"),
        ("MountainCar-v0", {"sets": 100, "rules": "every"}, "touch 10,000 rules"),
        ("MountainCar-v0", {"learner": "q"}, "use learner 'ucb-fuzzy-q'"),
        ("MountainCar-v0", {"opponent": "self"}, "one player"),
        ("MountainCar-v0", {"q_curves": [25]}, "row 25"),
        ("MountainCar-v0", {"preset": "blend"}, "did you mean 'blended'"),
        ("mountaincar-v0", {}, "did you mean 'MountainCar-v0'"),
        ("Pendulum-v1", {}, "actions must be Discrete"),
        ("four-cell", {}, "Box"),
        (envs.Scripted([[1, 1], [np.nan, 1]], [0]), {}, "2 finite numbers"),
    ],
)
def test_bad_input(env, keywords, message):
    with pytest.raises(InputError, match=message):
        train(env, **{"learner": "ucb-fuzzy-q", "steps": 3} | keywords)


def test_compiled_agrees_with_eager_and_runs_stand_alone():
    sets = [3, Gaussian([-1, 0, 1]), 3, [-1, 1]]
    keywords = {"env": "CartPole-v1", "learner": "ucb-fuzzy-q", "sets": sets, "episodes": 6}
    eager, compiled = train(**keywords, seeds=3), train(**keywords, seeds=3, route="compiled")
    assert_close(compiled.tables, eager.tables)
    alone = train(**keywords, seeds=[2], route="compiled", eval_every=6)
    assert torch.equal(alone.q[0], compiled.q[2])
    assert not torch.equal(compiled.q[0], compiled.q[2])
