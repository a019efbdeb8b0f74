import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl.learners import Minimax
from tabrl.solvers import UnsolvedGameError, equilibrium, highs, simplex, solve, vertices
from tests.games import tensor
from tests.matrix_games import FAMILIES, gap, gaussian, guarantee, highs_value, ties, unit

SHAPES = [(1, 1), (1, 4), (4, 1), (2, 2), (3, 3), (5, 5), (7, 3), (10, 11)]
TEXTBOOK = [[2.0, -1.0], [-1.0, 1.0]]


@pytest.fixture(params=["exact", "cvxpylayers"])
def solver(request):
    if request.param == "cvxpylayers":
        pytest.importorskip("cvxpylayers")
    return request.param


@pytest.mark.parametrize(("dtype", "limit"), [(torch.float64, 1e-6), (torch.float32, 1e-4)])
@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_highs(solver, family, dtype, limit, device):
    rng = np.random.default_rng(0)
    for m, n in SHAPES:
        payoff = torch.tensor(FAMILIES[family](rng, 60, m, n), dtype=dtype, device=device)
        found = solve(payoff, solver)
        assert {(part.dtype, part.device) for part in found} == {(dtype, payoff.device)}
        games, (value, row, col, _) = (
            payoff.double().cpu().numpy(),
            (p.cpu().numpy() for p in found),
        )
        for strategy in (row, col):
            assert strategy.min() >= 0
            np.testing.assert_allclose(strategy.sum(-1), 1, atol=1e-6)
        assert gap(games, row, col).max() <= limit
        for game, own in zip(games[:3], value, strict=False):
            span, rounding = np.ptp(game), np.abs(game).max() * torch.finfo(dtype).eps
            assert abs(own - game.min() - span * highs_value(unit(game))) <= span * limit + rounding


@pytest.mark.parametrize("family", ["near_ties", "near_duplicates", "near_low_rank"])
def test_pivoting_survives_many_near_degenerate_games(family):
    rng = np.random.default_rng(1)
    games = np.concatenate([FAMILIES[family](rng, 500, 5, 5) for _ in range(20)])
    _, row, col, _ = solve(games)
    assert gap(games, row, col).max() <= 1e-7


@pytest.mark.parametrize("family", FAMILIES)
def test_vertices_agree_with_pivoting(family):
    rng = np.random.default_rng(2)
    for m, n in [(3, 3), (2, 3), (3, 2), (2, 2), (1, 5), (5, 1)]:
        games = FAMILIES[family](rng, 500, m, n)
        value, row = vertices.maximin(torch.tensor(games).movedim(0, -1))
        row = torch.stack(row)
        assert row.min() >= 0
        assert_close(row.sum(0), torch.ones_like(value))
        assert gap(games, row.T, solve(games).col).max() <= 1e-6
        size = np.abs(games).max((1, 2))
        assert (np.abs(value.numpy() - guarantee(games, row.T)) <= 1e-13 * size).all()


def test_tied_rows_share_the_probability():
    payoff = tensor([[0.9, 0.5, 0.9], [0.9, 0.9, 0.9], [0.9, 0.9, 1.3]])
    value, row = vertices.maximin(payoff[..., None])
    assert (value.item(), torch.cat(row).tolist()) == (0.9, [0, 0.5, 0.5])


def test_blands_rule_solves_degenerate_games(monkeypatch):
    monkeypatch.setattr(simplex, "PATIENCE", 0)
    games = ties(np.random.default_rng(3), 2000, 8, 8)
    _, row, col, _ = solve(games)
    assert gap(games, row, col).max() <= 1e-12


@pytest.mark.parametrize("family", FAMILIES)
def test_highs_solves_few_games_and_large_ones(family, monkeypatch):
    monkeypatch.delattr(equilibrium, "solve_by_pivoting")
    if family in ("gaussian", "ties"):
        monkeypatch.delattr(highs, "solve_by_pivoting")
    rng = np.random.default_rng(8)
    for count, m, n in [(32, 4, 4), (32, 5, 9), (32, 11, 10), (1, 70, 50), (33, 33, 34)]:
        games = FAMILIES[family](rng, count, m, n)
        _, row, col, _ = solve(games)
        assert gap(games, row, col).max() <= 1e-7


@pytest.mark.parametrize("family", FAMILIES)
def test_vertices_solve_many_small_games(family, monkeypatch):
    monkeypatch.delattr(equilibrium, "solve_by_pivoting")
    rng = np.random.default_rng(9)
    for m, n in [(3, 3), (2, 3), (3, 2)]:
        games = FAMILIES[family](rng, equilibrium.MANY, m, n)
        _, row, col, _ = solve(games, route="eager")
        assert gap(games, row, col).max() <= 1e-7


def test_games_that_highs_gives_up_on_are_pivoted(monkeypatch):
    monkeypatch.setitem(highs.OPTIONS, "simplex_iteration_limit", 3)
    games = gaussian(np.random.default_rng(12), 30, 5, 6)
    _, row, col, _ = solve(games)
    assert gap(games, row, col).max() <= 1e-12


def test_pivoting_solves_a_large_game(monkeypatch):
    game = gaussian(np.random.default_rng(4), 1, 120, 90)[0]
    monkeypatch.setattr(equilibrium, "solve_by_highs", simplex.solve_by_pivoting)
    assert solve(game).value.item() == pytest.approx(highs_value(game), abs=1e-8)


@pytest.mark.parametrize(("count", "size"), [(2, 3), (2, 6), (40, 6), (10_000, 2)])
def test_every_exact_method_differentiates_the_value(count, size):
    games = torch.tensor(gaussian(np.random.default_rng(10), count, size, size))
    _, row, col, _ = solve(games)
    expected = row[:, :, None] * col[:, None]
    assert_close(torch.func.grad(lambda g: solve(g, "exact").value.sum())(games), expected)
    _, change = torch.func.jvp(lambda g: solve(g, "exact").value, (games,), (games.exp(),))
    assert_close(change, (expected * games.exp()).sum((1, 2)))


def test_arrays_of_any_layout_are_read_and_left_alone():
    games = gaussian(np.random.default_rng(11), 3, 5, 4)
    expected, before = solve(games), games.copy()
    assert np.array_equal(games, before)
    games.flags.writeable = False
    for same in games, np.asfortranarray(games), games[::-1].copy()[::-1]:
        assert all(map(torch.equal, solve(same), expected))


@pytest.mark.parametrize("batch", [(), (1,), (2, 3), (0,), (2, 0, 3)])
def test_any_batch_shape(solver, batch):
    found = solve(tensor(TEXTBOOK).expand(*batch, 2, 2), solver)
    assert_close(found.value, tensor(0.2).expand(batch))
    assert_close(found.row, tensor([0.4, 0.6]).expand(*batch, 2))
    assert found.gap.shape == batch


def test_chunks_keep_their_order(monkeypatch):
    games = torch.tensor(gaussian(np.random.default_rng(5), 50, 3, 4))
    whole = solve(games)
    monkeypatch.setitem(equilibrium.CHUNK_ENTRIES, "cpu", 100)
    assert_close(solve(games), whole)


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e4), (8e307, 0)])
def test_scale_and_shift_leave_the_strategies(solver, scale, shift):
    found = solve(tensor(TEXTBOOK) * scale + shift, solver)
    assert_close(found.col, tensor([0.4, 0.6]))
    assert found.value.item() == pytest.approx(0.2 * scale + shift, rel=1e-9, abs=0)


@pytest.mark.parametrize("dtype", [torch.int64, torch.bfloat16, torch.float16])
def test_other_types(solver, dtype):
    assert solve(tensor(TEXTBOOK).to(dtype), solver).value.item() == pytest.approx(0.2, abs=1e-3)


def test_the_values_gradient_is_row_times_col(solver):
    payoff = tensor(TEXTBOOK).requires_grad_()
    solve(payoff, solver).value.backward()
    assert_close(payoff.grad, tensor([[0.16, 0.24], [0.24, 0.36]]))


def test_the_values_gradient_is_a_distribution_on_degenerate_games(solver):
    payoff = torch.tensor(ties(np.random.default_rng(6), 200, 3, 3), requires_grad=True)
    solve(payoff, solver).value.sum().backward()
    assert payoff.grad.min() >= 0
    assert_close(payoff.grad.sum((1, 2)), torch.ones(200, dtype=torch.float64))


@pytest.mark.parametrize(
    ("payoff", "message"),
    [
        ([[1, float("nan")]], r"entry \[0, 1\] is nan"),
        ([[[1.0]], [[float("-inf")]]], r"entry \[1, 0, 0\] is -inf"),
        (np.zeros((0, 3)), "at least one action"),
        (np.zeros((4, 3, 0)), "at least one action"),
        ([1, 2], r"\[..., m, n\]"),
        ([[1j]], "real"),
    ],
)
def test_bad_payoffs(solver, payoff, message):
    with pytest.raises(ValueError, match=message):
        solve(payoff, solver)


def test_unknown_solver():
    with pytest.raises(ValueError, match="choose from auto, exact, cvxpylayers"):
        solve(TEXTBOOK, "simplex")


def test_an_unsolved_game_is_reported(monkeypatch):
    monkeypatch.setattr(simplex, "PIVOT_LIMIT", 1 / 4)  # one pivot
    with pytest.raises(UnsolvedGameError, match=r"1 of 2 games; the first, at \[1\]"):
        solve([[[1, 1], [1, 1]], TEXTBOOK])


class TestLayer:
    @pytest.fixture(autouse=True)
    def _installed(self):
        pytest.importorskip("cvxpylayers")

    def test_auto_differentiates_the_strategies(self):
        payoff = tensor([[0.1, -1, 1.2], [0.9, 0, -1], [-1, 1.1, 0.2]]).requires_grad_()
        assert solve(payoff).row.requires_grad
        assert torch.autograd.gradcheck(lambda p: solve(p)[:3], payoff, eps=1e-5, atol=1e-4)

    def test_carries_nothing_from_call_to_call(self):
        rng = np.random.default_rng(7)
        games = gaussian(rng, 256, 3, 3)
        before = solve(games, "cvxpylayers")
        # Past `solve`, whose rescaling would hide the back end's memory of a huge batch.
        equilibrium.solve_by_layer(torch.tensor(1e8 * gaussian(rng, 256, 3, 3)).movedim(0, -1))
        assert all(map(torch.equal, solve(games, "cvxpylayers"), before))

    def test_threads_do_not_mix_their_games(self):
        batches = [gaussian(np.random.default_rng(seed), 64, 3, 3) for seed in range(16)]
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda games: solve(games, "cvxpylayers").value, batches))
        assert_close(found, [solve(games, "exact").value for games in batches])

    def test_a_learner_that_uses_it_can_be_copied(self):
        backup = Minimax("cvxpylayers")
        solve(TEXTBOOK, backup.solver)
        assert pickle.loads(pickle.dumps(copy.deepcopy(backup))) == backup
