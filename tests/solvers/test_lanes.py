from functools import partial

import numpy as np
import pytest
import torch

from tabrl.solvers import UnsolvedGameError, equilibrium, lanes, simplex, solve
from tabrl.solvers.compiling import CompileError, Kernel, repeat
from tests.matrix_games import FAMILIES, gap, gaussian


@pytest.fixture(autouse=True)
def _nothing_remembered():
    lanes.lanes_for.cache_clear()
    yield
    lanes.lanes_for.cache_clear()


@pytest.fixture
def loads(monkeypatch, tmp_path):
    """The kernels that were loaded. They run eagerly, and hold few games at a time."""
    loaded = []

    def load(kernel):
        loaded.append(kernel)
        return partial(repeat, partial(kernel.function, kernel.tensors))

    monkeypatch.setenv("TABRL_CACHE", str(tmp_path))
    monkeypatch.setattr(Kernel, "load", load)
    monkeypatch.setattr(lanes, "HELD_ENTRIES", 2000)
    return loaded


def hard_games(each, m, n):
    rng = np.random.default_rng(0)
    games = np.concatenate([family(rng, each, m, n) for family in FAMILIES.values()])
    return torch.tensor(rng.permutation(games))


def assert_routes_agree(games):
    found = solve(games, route="compiled")
    assert gap(games, found.row, found.col).max() <= 1e-6
    assert all(map(torch.equal, found, solve(games, route="eager")))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
@pytest.mark.parametrize("shape", [(1, 9), (3, 2), (3, 3), (7, 3), (6, 9)], ids=str)
def test_lanes_give_the_eager_answers(loads, monkeypatch, shape, dtype):
    monkeypatch.setattr(equilibrium, "MANY", 100)
    games = hard_games(13, *shape).to(dtype)
    for count in (143, 37):  # the second finds the first's games still in the kernel
        assert_routes_agree(games[-count:])
    assert loads


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(3, 3), (7, 3), (10, 10)], ids=str)
def test_compiled_code_gives_the_eager_answers(shape):
    assert_routes_agree(hard_games(1001, *shape))


def test_lanes_report_an_unsolved_game(loads, monkeypatch):
    monkeypatch.setattr(simplex, "PIVOT_LIMIT", 1 / 4)  # one pivot
    with pytest.raises(UnsolvedGameError, match=r"1 of 2 games; the first, at \[1\]"):
        solve([[[1, 1], [1, 1]], [[2, -1], [-1, 1]]], route="compiled")


def test_auto_compiles_once_eager_work_has_cost_as_much(loads, monkeypatch):
    monkeypatch.setattr(lanes, "LOOKING", 0)
    monkeypatch.setattr(lanes, "COMPILING", 3.5 * lanes.EAGER_CALL)
    for calls in range(1, 7):
        solve([[2, -1], [-1, 1]])
        assert len(loads) == (calls > 3)


def test_auto_takes_a_cached_kernel_when_looking_for_it_pays(loads, monkeypatch):
    monkeypatch.setattr(Kernel, "cached", True)
    monkeypatch.setattr(lanes, "LOOKING", 1.5 * lanes.EAGER_CALL)
    for calls in range(2):
        solve([[2, -1], [-1, 1]])
        assert len(loads) == calls


def test_without_a_compiler_auto_warns_once_and_goes_on(monkeypatch, caplog):
    def load(kernel):
        raise CompileError("no compiler")

    monkeypatch.setattr(Kernel, "load", load)
    monkeypatch.setattr(lanes, "LOOKING", 0)
    monkeypatch.setattr(lanes, "COMPILING", 0)
    for _ in range(2):
        assert solve([[2, -1], [-1, 1]]).value.item() == pytest.approx(0.2)
    assert caplog.text.count("no compiler") == 1
    with pytest.raises(CompileError):
        solve([[2, -1], [-1, 1]], route="compiled")


def test_a_loaded_kernel_never_swallows_gradients(loads):
    games = torch.tensor(gaussian(np.random.default_rng(1), 5, 2, 2))
    with torch.inference_mode():
        solve(games, route="compiled")
    _, row, col, _ = solve(games)
    _, change = torch.func.jvp(lambda g: solve(g).value, (games,), (torch.ones_like(games),))
    assert change.tolist() == pytest.approx([1] * 5)
    solve(games.requires_grad_(), "exact").value.sum().backward()
    torch.testing.assert_close(games.grad, row[:, :, None] * col[:, None])


@pytest.mark.parametrize(
    ("payoff", "keywords", "message"),
    [
        (torch.eye(2), {"route": "quick"}, "choose from auto, eager, compiled"),
        (torch.eye(2), {"route": "compiled", "solver": "soft"}, "for the exact solver"),
        (torch.eye(2).requires_grad_(), {"route": "compiled", "solver": "exact"}, "no gradients"),
        (torch.ones(2, 33), {"route": "compiled"}, "at most 32 actions"),
    ],
)
def test_a_route_that_cannot_be_taken_is_refused(payoff, keywords, message):
    with pytest.raises(ValueError, match=message):
        solve(payoff, **keywords)
