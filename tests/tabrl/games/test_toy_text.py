"""Gymnasium's tabular envs as tensors, against what the real envs do when they are stepped."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv
from scipy.stats import chi2

import tabrl
from tabrl import InputError, make_env
from tests.games import train

ENVS = [
    ("FrozenLake-v1", {}),
    ("FrozenLake-v1", {"desc": ["SFH", "SFG"], "success_rate": 0.7, "reward_schedule": (5, -2, 1)}),
    ("FrozenLake8x8-v1", {"is_slippery": False}),
    ("CliffWalking-v1", {}),
    ("CliffWalkingSlippery-v1", {}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
]


def expected(game, state, action):
    chances = Counter()
    fields = game.probability, game.next_state, game.reward, game.done
    for chance, *outcome in zip(*(x[state, action, 0].tolist() for x in fields), strict=True):
        chances[*outcome] += chance
    return +chances


def assert_drawn_from(cases):
    """One chi-squared test over pairs of counts and chances."""
    statistic = freedom = 0
    for counts, chances in cases:
        assert counts.keys() <= chances.keys()
        means = {outcome: chance * counts.total() for outcome, chance in chances.items()}
        statistic += sum((counts[outcome] - mean) ** 2 / mean for outcome, mean in means.items())
        freedom += len(means) - 1
    assert freedom == 0 or chi2.sf(statistic, freedom) > 1e-4


@pytest.mark.parametrize(("name", "options"), ENVS)
def test_every_move_is_the_real_envs(name, options):
    game, real = make_env(name, **options), gymnasium.make(name, **options).unwrapped
    real.reset(seed=0)
    assert game.shape == (real.observation_space.n, real.action_space.n, 1)
    cases, legal = [], game.legal_actions().numpy()
    for state, action in np.ndindex(game.shape[:2]):
        chances, counts = expected(game, state, action), Counter()
        for _ in range(1 if len(chances) == 1 else 6000 // game.shape[0]):
            real.s = state
            after, reward, terminated, _, info = real.step(action)
            counts[after, reward, terminated] += 1
        assert (legal[after] == info.get("action_mask", 1)).all()
        cases.append((counts, chances))
    assert_drawn_from(cases)
    starts = Counter(real.reset()[0] for _ in range(1500))
    assert_drawn_from([(starts, +Counter(dict(enumerate(game.start.tolist()))))])


@pytest.mark.parametrize(
    ("name", "gamma", "value"),
    [("FrozenLake-v1", 0.99, 0.542026), ("Taxi-v4", 1, 7.93), ("CliffWalking-v1", 1, -13)],
)
def test_the_known_values(name, gamma, value):
    best = tabrl.plan(name, gamma)
    assert float(best.value @ make_env(name).start) == pytest.approx(value, abs=1e-6)
    assert tabrl.exploitability(name, best.row, gamma) < 1e-9


def test_time_limits():
    limits = {name: make_env(name).time_limit for name, _ in ENVS}
    assert limits == {name: gymnasium.spec(name).max_episode_steps for name in limits}
    assert make_env(wrappers.TimeLimit(gymnasium.make("Taxi-v4"), 900)).time_limit == 200

    options = {"env.max_episode_steps": 3}  # too few to deliver anyone
    for stepped in (False, True):
        result = train(
            "Taxi-v4", "q", steps=30, metrics=["mean_return"], **options, **{"env.stepped": stepped}
        )
        assert (result.game is None) == stepped
        assert result.runs[0]["mean_return"] == -3
        assert tabrl.evaluate(result, 2, env="Taxi-v4", workers=1)[0]["mean_return"] == -3


class Generous(FrozenLakeEnv):
    def step(self, action):
        after, _, *rest = super().step(action)
        return after, 2.0, *rest


def patched():
    env = gymnasium.make("FrozenLake-v1")
    plain = env.unwrapped.step
    env.unwrapped.step = lambda action: (plain(action)[0], 2.0, False, False, {})
    return env


@pytest.mark.parametrize(
    "make",
    [
        lambda: wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda _: 2.0),
        Generous,
        patched,
    ],
)
def test_an_env_that_departs_from_its_table_is_stepped(make):
    assert train(make, "q", steps=1, alpha=1).q.sum() == 2


@pytest.mark.parametrize(
    ("name", "options"), [("Taxi-v4", {"fickle_passenger": True}), ("Blackjack-v1", {})]
)
def test_an_env_with_no_true_table_cannot_be_planned(name, options):
    with pytest.raises(InputError, match="Env can only be stepped"):
        tabrl.plan(make_env(name, **options))


def test_blackjack_learns_to_stick_on_20():
    result = train("Blackjack-v1", "q", steps=6400, num_envs=32, epsilon=1, gamma=1, metrics=[])
    assert result.q.shape == (1, 32 * 11 * 2, 2)
    assert [result.act((20, dealer, 0)) for dealer in range(2, 11)] == [0] * 9


def test_a_policy_learned_on_tensors_acts_under_a_mask():
    result = train("Taxi-v4", "q", steps=1, metrics=[])
    result.q[0, 7], result.policy[0, 7] = torch.tensor([9, 1, 0, 0, 5, 0]), torch.eye(6)[0]
    assert result.act(np.int64(7)) == 0
    assert result.act(7, action_mask=np.array([0, 1, 0, 0, 1, 0], np.int8)) == 4


@pytest.mark.parametrize(("name", "options"), ENVS[2:4] + ENVS[5:6])
def test_the_boards_arrows_point_where_the_moves_lead(name, options):
    game = make_env(name, **options)
    cells, marks = game.board.row_cells, np.array([*map(list, game.board.background)])
    went = (cells[game.next_state[:, :, 0, 0]] - cells[:, None]).sign()
    moved = went.any(-1) & (game.reward[:, :, 0, 0] > -100)  # a fall leads back to the start
    assert moved.any()
    assert torch.equal(went[moved], game.board.row_moves[moved])
    assert "#" not in marks[*cells.T]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"), [("Taxi-v4", 7.7), ("CliffWalking-v1", -13), ("FrozenLake-v1", 0.7)]
)
def test_the_defaults_solve_the_real_env(name, least):
    result = train(name, "q", seeds=4, route="compiled", workers=1)
    played = tabrl.evaluate(result, 1000, env=name, max_moves=200, workers=1)
    assert min(run["mean_return"] for run in played) >= least
