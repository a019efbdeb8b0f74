import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl import (
    ConvergenceError,
    InputError,
    MarkovGame,
    best_response,
    make_env,
    outcome_rates,
    plan,
)
from tabrl.games.four_cell import S1, S2, S3, closed_form
from tabrl.planning import flow
from tests.games import one_state, random_arrays, shapley, tensor


def assert_closed_form(gamma, draw, solver="exact", device="cpu"):
    game, expected = make_env("four-cell", draw=draw).to(device), closed_form(gamma, draw)
    best, states = plan(game, gamma, solver), [game.index(s) for s in (S1, S2, S3)]
    assert_close(best.q[states].cpu(), tensor(expected.matrices), atol=1e-8, rtol=0)
    assert_close(best.value[states].cpu(), tensor(expected[:3]), atol=1e-8, rtol=0)
    if 0 < gamma < 1 and draw < 1:  # at the ends, other strategies do as well
        strategies = [*best.row[states[1], 1:].tolist(), best.col[states[1], 2].item()]
        assert strategies == pytest.approx(expected[3:6], abs=1e-6)


@pytest.mark.parametrize("draw", [0, 1e-9, 0.01, 0.5, 1])
@pytest.mark.parametrize("gamma", [0, 0.3, 0.9, 0.999, 1])
def test_four_cell_matches_its_closed_form(gamma, draw, device):
    assert_closed_form(gamma, draw, device=device)


@pytest.mark.parametrize(("gamma", "draw"), [(0.9, 0.01), (0.99, 0), (1, 0.1)])
def test_planning_through_the_layer(gamma, draw):
    pytest.importorskip("cvxpylayers")
    assert_closed_form(gamma, draw, "cvxpylayers")


def test_the_closed_form_gives_the_known_values():
    v1, v2, v3, p, q, r, _ = closed_form(0.9, 0.01)
    assert (v1, v2, v3) == pytest.approx((0.3627092617, 0.2969489075, 0.99), abs=1e-10)
    assert (p, q, r) == pytest.approx((0.044619, 0.955381, 0.447584), abs=1e-6)


@pytest.mark.parametrize("dense_states", [0, 1000])
@pytest.mark.parametrize("shape", [(4, 4, 2), (5, 3, 1)])
def test_agrees_with_value_iteration_on_highs(shape, dense_states, monkeypatch):
    monkeypatch.setattr(flow, "DENSE_STATES", dense_states)
    transition, reward, start, terminal = random_arrays(*shape)
    best = plan(MarkovGame.from_dense(transition, reward, start, terminal), 0.7)
    np.testing.assert_allclose(best.value, shapley(transition, reward, terminal, 0.7), atol=1e-8)


@pytest.mark.parametrize("length", [30, 1100])
def test_undiscounted_shortest_path(length):
    def step(cell, move, _):
        yield 1, max(cell + move, 0), -1, cell + move == length

    game = MarkovGame.from_rules(step, 0, ([-1, 1], 1))
    assert plan(game, gamma=1).value[0].item() == pytest.approx(-length, abs=1e-8)


def test_an_undiscounted_policy_does_not_wait_for_ever():
    game = MarkovGame.from_rules(lambda s, go, _: [(1, s, go, go)], 0, (2, 1))
    best = plan(game, gamma=1)
    assert outcome_rates(game, best.row, best.col).win == pytest.approx(1)


@pytest.mark.parametrize("dense_states", [0, 1000])
def test_endless_reward_is_reported(dense_states, monkeypatch):
    monkeypatch.setattr(flow, "DENSE_STATES", dense_states)
    with pytest.raises(ConvergenceError, match="for ever"):
        plan(one_state([[1]], done=False), gamma=1)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_rewards_of_any_size(scale):
    game = one_state(torch.tensor([[2, -1], [-1, 1]]).double().mul(scale).tolist(), done=False)
    assert plan(game, 0.99).value.item() == pytest.approx(20 * scale, rel=1e-9, abs=0)


def test_bad_gamma(four_cell):
    with pytest.raises(InputError, match="gamma should be less than or equal to 1, not 2"):
        plan(four_cell, 2)


def chase(states, seed):
    """Few successors, many loops, and rewards only at the end: Newton's worst case."""
    rng, shape = np.random.default_rng(seed), (states, 3, 3, 2)
    done = rng.random(shape) < 0.2
    reward = done * rng.choice([-1, 1], shape)
    return MarkovGame(
        rng.integers(states, size=shape), np.full(shape, 0.5), reward, done, np.eye(states)[0]
    )


@pytest.mark.parametrize(
    ("states", "gamma"), [(6, 0.9999), (12, 0.99), (20, 0.999), (300, 0.9), (300, 0.9999)]
)
def test_neither_player_can_be_held_below_the_value(states, gamma):
    game = chase(states, seed=states)
    best = plan(game, gamma)
    assert_close(best_response(game, best.row, gamma).value, best.value, atol=1e-8, rtol=0)
    assert_close(best_response(game, best.col, gamma, "col").value, -best.value, atol=1e-8, rtol=0)


def test_undiscounted_soccer_is_the_limit_of_discounted_soccer():
    """Sweeps from zero would be off by 0.2: the ball's holder could stall until a last gamble."""
    game = make_env("soccer", rows=3, columns=4)
    assert_close(plan(game, 1).value, plan(game, 0.9999).value, atol=2e-3, rtol=0)


@pytest.mark.parametrize(("states", "gamma"), [(5, 0.9), (300, 0.5), (300, 0.9999)])
def test_what_accumulates_along_a_chain(states, gamma):
    rng = np.random.default_rng(0)
    chances, after = rng.dirichlet([1] * 3, (2, states)), rng.integers(states, size=(states, 3))
    income, matrix = rng.random((2, states)), np.zeros((2, states, states))
    np.add.at(matrix, (np.arange(2)[:, None, None], np.arange(states)[:, None], after), chances)
    wanted = np.linalg.solve(np.eye(states) - gamma * matrix, income[..., None])[..., 0]
    found = flow.accumulated(*map(torch.tensor, (gamma * chances, after, income)))
    np.testing.assert_allclose(found, wanted, rtol=2e-3)
