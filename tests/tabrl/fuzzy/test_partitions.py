from itertools import product

import numpy as np
import pytest
import torch
from torch.func import functional_call
from torch.testing import assert_close

from tabrl import InputError
from tabrl.fuzzy import Gaussian, RuleBase, Trapezoidal, Triangular
from tabrl.fuzzy.plotting import plot_sets
from tests.games import tensor

SHAPES = [Triangular, Trapezoidal, Gaussian]
X = torch.linspace(-50, 250, 601, dtype=torch.float64)


def shaken(partition, size, seed=0):
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for parameter in partition.parameters():
            parameter.normal_(0, size, generator=generator)
    return partition


def test_triangles_are_linear_interpolation():
    peaks = [40, 100, 200]
    expected = np.stack([np.interp(X, peaks, heights) for heights in np.eye(3)], -1)
    np.testing.assert_allclose(Triangular(peaks)(X).detach(), expected)


def test_trapezoids_by_hand():
    sets = Trapezoidal([(0, 0, 2, 6), (4, 5, 8, 8), (8, 8, 10, 10)])
    expected = [[1, 0, 0], [0.375, 0.5, 0], [0, 1, 1], [0, 0, 1]]
    assert sets([-1, 4.5, 8, 99]).tolist() == expected
    assert Trapezoidal([0, 8])([2, 3, 6]).tolist() == [[1, 0], [0.75, 0.25], [0, 1]]


def test_gaussians_by_hand():
    assert_close(Gaussian([(0, 1), (3, 2)])(1), tensor([-0.5, -0.5]).exp())
    assert_close(Gaussian.spread(0, 4, 3)(1)[:2], tensor([0.5, 0.5]))


@pytest.mark.parametrize("shape", SHAPES)
def test_trained_sets_stay_ordered_and_leave_no_gap(shape):
    sets = shaken(shape([20, 80, 100, 200], runs=50), size=2)
    assert (sets.knots().diff() > 0).all()
    memberships = sets(X[:, None])
    assert memberships.shape == (601, 50, 4)
    assert memberships.amax(-1).min() > 0
    assert (memberships > 0).sum(-1).max() == sets.overlap
    assert not memberships[:, 0].allclose(memberships[:, 1])


@pytest.mark.parametrize("shape", SHAPES)
def test_gradients(shape):
    rules = RuleBase([shaken(shape([0, 1, 3], runs=2), 0.1, seed) for seed in (0, 1)])
    inputs, (names, values) = (
        tensor([[0.5, 1.9], [2.1, 0.6]]),
        zip(*rules.named_parameters(), strict=True),
    )

    def strengths(*parameters):
        return functional_call(rules, dict(zip(names, parameters, strict=True)), inputs)

    assert torch.autograd.gradcheck(strengths, values)
    gradients = torch.autograd.grad(rules(inputs).square().sum(), values)
    assert all(gradient.abs().max() > 0 for gradient in gradients)


@pytest.mark.parametrize(
    ("shape", "sets", "message"),
    [
        (Triangular, [(0, 2, 4), (6, 8, 10)], "gap: none covers 4 to 6"),
        (Triangular, [(0, 2, 4), (4, 8, 10)], "gap"),
        (Trapezoidal, [(0, 0, 4, 4), (6, 6, 10, 10)], "gap"),
        (Gaussian, [(0, 0.1), (10, 0.1)], "gap between the centres 0 and 10"),
        (Triangular, [3, 1], "increasing"),
        (Triangular, [(0, 5, 4), (3, 8, 10)], "in order"),
        (Gaussian, [(0, 1), (1, 0)], "positive"),
        (Triangular, [0, float("inf")], "finite"),
        (Triangular, [1], "give 2 to"),
        (Trapezoidal, [(0, 1, 2), (1, 2, 3)], "four corners"),
    ],
)
def test_bad_sets(shape, sets, message):
    with pytest.raises(InputError, match=message):
        shape(sets)


def test_inputs_must_be_finite():
    for module in (Triangular([0, 1]), RuleBase([Gaussian([0, 1])])):
        with pytest.raises(InputError, match="must be finite, not nan"):
            module([float("nan")])


@pytest.mark.parametrize(
    ("combine", "join"), [("mean", np.mean), ("product", np.prod), ("minimum", np.min)]
)
def test_rules_and_their_sparse_selections(combine, join):
    wide = Triangular([(0, 0, 3), (0, 1, 4), (1, 3, 5), (4, 5, 6), (5, 6, 6)])
    partitions = [Trapezoidal([0, 2, 3, 6]), wide, Gaussian([1, 4])]
    rules = RuleBase(partitions, combine).requires_grad_(False)
    inputs = tensor(np.random.default_rng(0).uniform(-1, 7, (100, 3)))
    memberships = [
        [sets(x).tolist() for sets, x in zip(partitions, row, strict=True)] for row in inputs
    ]
    expected = tensor([[join(rule) for rule in product(*row)] for row in memberships])
    assert_close(rules(inputs), expected)

    index, strengths = rules.select(inputs, rules.state_dict(), "firing")
    assert_close(torch.zeros_like(expected).scatter_add(1, index, strengths), expected)
    index, strengths = rules.select(inputs, rules.state_dict(), "strongest")
    assert_close(strengths, expected.amax(1, keepdim=True))
    assert_close(strengths, expected.gather(1, index))


def test_the_plot_shows_the_chosen_runs_sets():
    sets = shaken(Triangular([0, 1, 2], runs=2), 0.5)
    (axes,) = plot_sets([sets], ["speed"], run=1).axes
    x, y = axes.lines[1].get_data()
    assert (axes.get_xlabel(), len(axes.lines)) == ("speed", 3)
    assert x[y.argmax()] == pytest.approx(sets.knots()[1, 1].item())
