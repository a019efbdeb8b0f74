"""Two-player PettingZoo parallel envs, which are stepped."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Dict, Discrete, MultiBinary
from torch.testing import assert_close

import tabrl
from tabrl import InputError
from tests.games import random_game, tensor, train

pettingzoo = pytest.importorskip("pettingzoo")

PAYOFF = np.array([[2, -1, -9], [-1, 1, -9]])  # the last column is illegal
FULL = {"epsilon": 1, "alpha": 1, "steps": 60}


class Duel(pettingzoo.ParallelEnv):
    """One move. The agents differ in their actions and in what they see."""

    def __init__(self, bonus=0, agents=("kicker", "keeper")):
        self.bonus, self.possible_agents = bonus, list(agents)

    def observation_space(self, agent):
        masked = Dict(observation=Discrete(2), action_mask=MultiBinary(3))
        return masked if agent == "keeper" else Discrete(1, start=5)

    def action_space(self, agent):
        return Discrete(3) if agent == "keeper" else Discrete(2, start=1)

    def reset(self, seed=None, options=None):
        self.agents = self.possible_agents.copy()
        self.seen = {"kicker": 5, "keeper": {"observation": 1, "action_mask": [1, 1, 0]}}
        return self.seen, {}

    def step(self, actions):
        paid, self.agents = PAYOFF[actions["kicker"] - 1, actions["keeper"]], []
        ends = (dict.fromkeys(self.possible_agents, end) for end in (True, False))
        return self.seen, {"kicker": paid, "keeper": self.bonus - paid}, *ends, {}


def test_both_seats_learn_the_equilibrium(tmp_path):
    train(Duel, opponent="self", **FULL, out=tmp_path)
    kicker = tabrl.load(tmp_path)
    keeper = kicker.opponent
    assert_close(kicker.q[0, 0, :, :2], tensor(PAYOFF[:, :2]))
    assert_close(keeper.q[0, 1, :2], -tensor(PAYOFF[:, :2]).T)
    assert_close(kicker.policy[0, 0], tensor([0.4, 0.6]))
    assert_close(keeper.policy[0, 1], tensor([0.4, 0.6, 0]))
    assert {kicker.act(5, generator=torch.manual_seed(n)) for n in range(20)} == {1, 2}
    seen = {"observation": 1, "action_mask": [0, 1, 0]}
    assert {keeper.act(seen) for _ in range(20)} == {1}
    own, other = (tabrl.evaluate(side, 400, env=Duel, workers=1)[0] for side in (kicker, keeper))
    assert own["mean_return"] == -other["mean_return"] == pytest.approx(0.2, abs=0.15)


def test_the_column_seat_against_random_by_name(monkeypatch):
    monkeypatch.setitem(pettingzoo.parallel_registry, "duel-v0", None)  # so that it is removed
    del pettingzoo.parallel_registry["duel-v0"]
    pettingzoo.register("parallel", "duel-v0", Duel)
    result = train("pettingzoo:duel-v0", seat="col", **FULL)
    assert_close(result.q[0, 1, :2], -tensor(PAYOFF[:, :2]).T)
    assert result.runs[0]["best_return"] == 1


def test_a_resumed_run_is_the_unbroken_one(tmp_path):
    job = {"env": lambda: tabrl.to_pettingzoo("four-cell"), "opponent": "q", "eval_every": 7}
    train(**job, steps=21, out=tmp_path)
    resumed, whole = train(**job, steps=42, out=tmp_path, resume=True), train(**job, steps=42)
    assert_close((resumed.q, resumed.opponent.q), (whole.q, whole.opponent.q))


@pytest.mark.parametrize(
    ("env", "keywords", "message"),
    [
        (lambda: Duel(bonus=1), {}, "not zero-sum: a move paid"),
        (lambda: Duel(agents="abc"), {}, "needs 2 agents, not 3"),
        (Duel, {"opponent": "optimal"}, "must be 'random', 'self' or a learner"),
        ("pettingzoo:nothing", {}, "cannot make nothing"),
        ("Blackjack-v1", {"opponent": "self"}, "has one player"),
    ],
)
def test_what_is_refused(env, keywords, message):
    with pytest.raises(InputError, match=message):
        train(env, steps=1, **keywords)


def test_the_env_in_the_docs():
    assert train("pettingzoo:classic/rps_v2", "q", steps=20).q.abs().sum() > 0


@pytest.mark.parametrize("learner", ["minimax-q", "soft-minimax-q"])
def test_a_run_that_waits_for_its_neighbours_is_left_alone(learner):
    """Its env already shows the next state's masks."""
    masks = np.random.default_rng(0).random((2, 4, 4)) < 0.6
    masks[..., 0] = True
    game = random_game(4, 4, 4).replace(legal_row=masks[0], legal_col=masks[1], time_limit=9)
    job = {"env": tabrl.to_pettingzoo(game), "learner": learner, "steps": 30, "alpha": 0.5}
    alone, batch = train(**job), train(**job, seeds=4)
    assert_close(alone.tables["value"][0], batch.tables["value"][0], atol=1e-10, rtol=0)
