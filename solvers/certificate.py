"""Rescaling a game, and judging a solution by its duality gap.

Here and in the solvers, games are `[m, n, ...]` and strategies `[m, ...]`: with the batch on the
last axes, compiled code works on many games per instruction.
"""

from functools import reduce
from operator import add
from typing import NamedTuple

import torch
from torch import Tensor

GAP_LIMIT = 1e-6
MOST_COMPILED = 32  # actions of a player


class UnsolvedGameError(RuntimeError):
    """A solver's answer failed its certificate."""


class Answer(NamedTuple):
    """Here alone, the games are on the first axis."""

    value: Tensor
    row: Tensor
    col: Tensor
    gap: Tensor
    error: Tensor  # what `GAP_LIMIT` bounds


def rescale(payoff: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`(unit, low, span)` with `payoff = low + span * unit` and `unit` in [0, 1].

    Strategies do not depend on the scale, so it is held constant for gradients.
    """
    # Two short reductions compile to far better code than one over both axes.
    low = payoff.detach().amin(1).amin(0)
    span = payoff.detach().amax(1).amax(0) - low
    span = torch.where(span == 0, 1.0, span)
    return (payoff - low) / span, low, span


def rescale_halves(payoff: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Halved, so that the span of the largest floats does not overflow."""
    return rescale(payoff / 2)


def dominated(payoff: Tensor, legal: Tensor, other_legal: Tensor) -> Tensor:
    """The game with each illegal action made strictly worse than every legal one.

    The masks are bool `[m, ...]` and `[n, ...]`. Its equilibria are those of the legal actions.
    """
    low = torch.where(legal, torch.where(other_legal, payoff, torch.inf).amin(1), torch.inf).amin(0)
    highs = torch.where(other_legal, payoff, -torch.inf).amax(1)
    high = torch.where(legal, highs, -torch.inf).amax(0)
    margin = torch.maximum(high - low, 1e-6 * low.abs())  # no more, to keep the LP's precision
    margin = torch.where(margin > 0, margin, 1)
    payoff = torch.where(other_legal, payoff, high + margin)
    return torch.where(legal[:, None], payoff, low - margin)


def _total(terms: Tensor, axis: int = 0) -> Tensor:
    """A sum in one order, so that it rounds alike in any batch, eagerly or compiled."""
    return terms.sum(axis) if terms.shape[axis] > MOST_COMPILED else reduce(add, terms.unbind(axis))


def normalise(weights: Tensor) -> Tensor:
    """A distribution, from weights that rounding may have left just below zero."""
    weights = weights.clamp_min(0)
    return weights / _total(weights)


def expected_payoff(payoff: Tensor, row: Tensor, col: Tensor) -> Tensor:
    return _total(_total(payoff * col, 1) * row)


def duality_gap(payoff: Tensor, row: Tensor, col: Tensor) -> Tensor:
    """What the two players could gain by deviating: 0 exactly at an equilibrium."""
    return _total(payoff * col, 1).amax(0) - _total(payoff * row[:, None]).amin(0)


def judged(unit: Tensor, low: Tensor, span: Tensor, row: Tensor, col: Tensor) -> Answer:
    """The answer that these strategies make, for `[m, n, games]` from `rescale_halves`."""
    # Holding the strategies fixed gives the value its gradient, row col^T. The LP layer's own can
    # have negative entries on degenerate games.
    fixed = row.detach(), col.detach()
    value = 2 * (low + span * expected_payoff(unit, *fixed))
    gap = duality_gap(unit.detach(), *fixed).clamp_min(0)
    return Answer(value, row.T, col.T, gap * span * 2, gap)
