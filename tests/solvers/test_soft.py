import math

import numpy as np
import pytest
import torch
from scipy.optimize import fsolve
from scipy.special import softmax
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

from tabrl.solvers import UnsolvedGameError, soft, solve
from tests.matrix_games import highs_value

DEGENERATE = [
    [[0.0, 0.0], [0.0, 0.0]],
    [[1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]],
    [[1.0, 0.0, 1.0], [0.0, 1.0, 0.0], [1.0, 1.0, 1.0]],
    [[3.0]],
]


def normal(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def test_it_is_the_logit_equilibrium_that_scipy_finds():
    payoff = normal(3, 4).numpy()

    def residual(col):
        return softmax(-softmax(payoff @ col / 0.7) @ payoff / 0.7) - col

    col = fsolve(residual, np.full(4, 0.25), xtol=1e-13)
    found = solve(payoff, "soft", temperature=0.7)
    assert found.col.numpy() == pytest.approx(col, abs=1e-10)
    assert found.row.numpy() == pytest.approx(softmax(payoff @ col / 0.7), abs=1e-10)


def test_closed_forms():
    rewards = normal(5, 1)
    assert_close(solve(rewards, "soft", 0.3).value, 0.3 * (rewards[:, 0] / 0.3).logsumexp(0))
    assert solve(torch.ones(4, 2), "soft").value == pytest.approx(1 + 0.1 * math.log(2))


@pytest.mark.parametrize("shape", [(3, 3), (2, 7), (6, 1), (12, 12)], ids=str)
@pytest.mark.parametrize("temperature", [1, 1e-2, 1e-5, 1e-9, 1e-300])
def test_it_tends_to_the_value_of_the_lp(shape, temperature):
    games = torch.cat([normal(100, *shape), normal(100, *shape).round().clamp(-1, 1)])
    found, slack = solve(games, "soft", temperature), temperature * math.log(max(shape)) + 1e-9
    assert (found.value - solve(games).value).abs().max() <= slack
    assert abs(found.value[0] - highs_value(games[0].numpy())) <= slack
    assert found.gap.max() <= 2 * slack
    if temperature >= 1e-5:
        reply = ((games @ found.col[..., None])[..., 0] / temperature).softmax(-1)
        assert_close(found.row, reply, atol=1e-5, rtol=0)


def test_scales_shifts_and_a_huge_penalty_change_nothing():
    game = normal(3, 3)
    plain = solve(game, "soft", 0.05)
    for scale in (1e-8, 1e8):
        assert_close(solve((game + 1e4) * scale, "soft", 0.05 * scale).row, plain.row)
    barred = solve(torch.cat([game, torch.full((1, 3), -1e8)]), "soft", 0.05)
    assert_close(barred.row[:3], plain.row, atol=1e-6, rtol=0)


def test_each_game_may_have_its_own_temperature():
    games, temperatures = normal(2, 3, 4, 2).float(), torch.tensor([0.01, 0.1, 1.0])
    found = solve(games, "soft", temperatures)
    assert found.row.dtype == torch.float32
    assert_close(found.row[1, 2], solve(games[1, 2], "soft", 1.0).row)
    assert solve(games[:0], "soft").col.shape == (0, 3, 2)


@pytest.mark.parametrize("game", [normal(2, 3, 2), *map(torch.tensor, DEGENERATE)])
def test_first_and_second_derivatives(game):
    inputs = game.double().requires_grad_(), torch.tensor(0.2).double().requires_grad_()

    def solved(game, temperature):
        return solve(game, "soft", temperature)[:3]

    assert gradcheck(solved, inputs, fast_mode=True)
    assert gradgradcheck(solved, inputs, fast_mode=True)


def test_the_layer_passes_gradcheck_and_is_the_limit_of_soft_gradients():
    game = (torch.eye(3) + 0.1 * normal(3, 3)).requires_grad_()
    assert gradcheck(lambda x: solve(x, "cvxpylayers")[:3], game, eps=1e-4, atol=1e-4)
    hard, softly = (
        torch.autograd.grad(found.row[0] + 2 * found.col[1] + found.value, game)[0]
        for found in (solve(game), solve(game, "soft", 1e-7))
    )
    assert_close(hard, softly, atol=1e-4, rtol=0)


@pytest.mark.parametrize("game", DEGENERATE)
@pytest.mark.parametrize("options", [("cvxpylayers",), ("soft", 1e-9)])
def test_gradients_are_finite_on_degenerate_games(game, options):
    game = torch.tensor(game, dtype=torch.float64, requires_grad=True)
    value, row, col, _ = solve(game, *options)
    (gradient,) = torch.autograd.grad(value, game, retain_graph=True)
    assert_close(gradient, row[:, None] * col, atol=1e-6, rtol=0)
    assert torch.autograd.grad(row[0] + col[0], game)[0].isfinite().all()


def test_both_linear_solvers_take_the_same_step():
    game, logits = 5 * normal(4, 3, 50), normal(7, 50, seed=1)
    given = game, torch.full((50,), 30.0), logits, torch.zeros(50)
    assert_close(
        soft.newton_step(*given, soft.by_lapack), soft.newton_step(*given, soft.by_elimination)
    )


def test_an_unfinished_game_is_refused(monkeypatch):
    monkeypatch.setattr(soft, "STEP_LIMIT", 2)
    with pytest.raises(UnsolvedGameError, match="soft solver"):
        solve(normal(4, 4), "soft", 1e-3)


@pytest.mark.parametrize(
    ("solver", "temperature", "message"),
    [
        ("soft", 0, "above 0"),
        ("soft", math.nan, "above 0"),
        ("soft", [1, 2], "do not fit"),
        ("exact", 1, "for solver 'soft'"),
    ],
)
def test_bad_temperatures(solver, temperature, message):
    with pytest.raises(ValueError, match=message):
        solve(normal(3, 2, 2), solver, temperature)
