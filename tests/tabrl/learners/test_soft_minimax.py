from dataclasses import replace
from functools import partial

import pytest
import torch
from torch.testing import assert_close

from tabrl.solvers import UnsolvedGameError, soft, solve
from tests.games import one_state, random_game, tensor, train

learn = partial(train, learner="soft-minimax-q", metrics=[])


@pytest.mark.parametrize(("a", "b", "envs"), [(3, 3, 1), (2, 5, 3)])
def test_what_it_keeps_is_the_soft_solution_of_its_q(a, b, envs):
    temperatures = [1, 0.05, 0.001]
    game = random_game(3, a, b)
    result = learn(game, temperature=temperatures, alpha=0.5, seeds=8, steps=24, num_envs=envs)
    solved = solve(result.q, "soft", tensor(temperatures).repeat_interleave(8)[:, None])
    seen = (result.q != result.q[0, -1, 0, 0]).flatten(2).any(2)
    assert_close(result.policy, solved.row, atol=1e-5, rtol=0)
    assert_close(result.tables["value"][seen], solved.value[seen], atol=1e-7, rtol=0)


def test_it_reaches_the_soft_fixed_point_of_the_legal_actions():
    payoff = [[2, -1, -9], [-1, 1, -9], [9, 9, 0]]
    legal = torch.tensor([[True, True, False]])
    game = one_state(payoff, done=False, legal_row=legal, legal_col=legal)
    result = learn(game, temperature=0.5, gamma=0.5, alpha=1, epsilon=1, steps=1200, num_envs=24)
    stage = solve(tensor(payoff)[:2, :2], "soft", 0.5)
    assert result.tables["value"].item() == pytest.approx(2 * stage.value.item(), abs=1e-6)
    assert_close(result.policy[0, 0], torch.cat([stage.row, tensor([0])]), atol=1e-5, rtol=0)


def test_alone_it_is_soft_q_learning():
    rewards = tensor([1, 0, 0.5])
    game = one_state(rewards[:, None].tolist(), done=False)
    result = learn(game, temperature=0.3, gamma=0.5, alpha=1, epsilon=1, steps=1200, num_envs=24)
    assert_close(result.q.flatten(), rewards + 0.3 * (rewards / 0.3).logsumexp(0))
    assert_close(result.policy.flatten(), (rewards / 0.3).softmax(0))


def test_a_game_that_is_not_solved_ends_the_training(monkeypatch):
    monkeypatch.setattr(soft, "STEP_LIMIT", 0)
    with pytest.raises(UnsolvedGameError, match="soft solver"):
        learn(random_game(3, 3, 3), temperature=0.001, steps=10)


def test_a_run_does_not_wait_on_its_neighbours():
    game = replace(random_game(3, 3, 3), time_limit=4)
    many = learn(game, temperature=[0.002, 0.3], seeds=2, steps=20)
    assert_close(learn(game, temperature=0.3, seeds=[1], steps=20).q[0], many.q[-1])


@pytest.mark.slow
def test_compiled_it_agrees_and_learns_four_cell():
    fast, eager = (learn("four-cell", steps=200, seeds=3, route=r) for r in ("compiled", "eager"))
    assert_close(fast.tables, eager.tables, atol=1e-6, rtol=0)
    result = train("four-cell", "soft-minimax-q", alpha=0.005, seeds=8, route="compiled")
    assert result.curves["exploitability"][:, -1].mean() < 0.05
