"""Rescaling a game, and judging a solution by its duality gap.

Here and in the solvers, games are `[m, n, ...]` and strategies `[m, ...]`: with the batch on the
last axes, compiled code works on many games per instruction.
"""

import torch
from torch import Tensor

GAP_LIMIT = 1e-6


class UnsolvedGameError(RuntimeError):
    """A solver's answer failed its certificate."""


def rescale(payoff: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`(unit, low, span)` with `payoff = low + span * unit` and `unit` in [0, 1].

    Strategies do not depend on the scale, so it is held constant for gradients.
    """
    # Two short reductions compile to far better code than one over both axes.
    low = payoff.detach().amin(1).amin(0)
    span = payoff.detach().amax(1).amax(0) - low
    span = torch.where(span == 0, 1.0, span)
    return (payoff - low) / span, low, span


def dominated(payoff: Tensor, legal: Tensor, other_legal: Tensor) -> Tensor:
    """The game with each illegal action made strictly worse than every legal one.

    The masks are bool `[m, ...]` and `[n, ...]`. Its equilibria are those of the legal actions.
    """
    fixed = payoff.detach()
    low = torch.where(legal, torch.where(other_legal, fixed, torch.inf).amin(1), torch.inf).amin(0)
    highs = torch.where(other_legal, fixed, -torch.inf).amax(1)
    high = torch.where(legal, highs, -torch.inf).amax(0)
    margin = torch.maximum(high - low, 1e-6 * low.abs())  # no more, to keep the LP's precision
    margin = torch.where(margin > 0, margin, 1)
    payoff = torch.where(other_legal, payoff, high + margin)
    return torch.where(legal[:, None], payoff, low - margin)


def normalise(weights: Tensor) -> Tensor:
    """A distribution, from weights that rounding may have left just below zero."""
    weights = weights.clamp_min(0)
    return weights / weights.sum(0)


def expected_payoff(payoff: Tensor, row: Tensor, col: Tensor) -> Tensor:
    return ((payoff * col).sum(1) * row).sum(0)


def duality_gap(payoff: Tensor, row: Tensor, col: Tensor) -> Tensor:
    """What the two players could gain by deviating: 0 exactly at an equilibrium."""
    return (payoff * col).sum(1).amax(0) - (payoff * row[:, None]).sum(0).amin(0)
