"""The maximin strategy of games up to 3x3, by trying every vertex of the LP.

It has no loop that depends on the data, and works on one vector per payoff entry, so it compiles
into a single pass over the batch. Payoffs are cubed on the way, so they must be below 1e100.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import combinations
from operator import add
from typing import NamedTuple

import torch
from torch import Tensor

LARGEST = 3


class _Candidate(NamedTuple):
    worst: Tensor  # the payoff against the best reply
    weights: list[Tensor]


def _better(best: _Candidate, other: _Candidate) -> _Candidate:
    """`other` only if it is strictly better, and so never if it is NaN."""
    wins = other.worst > best.worst
    weights = [torch.where(wins, *pair) for pair in zip(other.weights, best.weights, strict=True)]
    return _Candidate(torch.where(wins, other.worst, best.worst), weights)


def _scored(weights: list[Tensor], rows: list[list[Tensor]]) -> _Candidate:
    payoffs = [
        reduce(add, (weight * entry for weight, entry in zip(weights, column, strict=True)))
        for column in zip(*rows, strict=True)
    ]
    return _Candidate(reduce(torch.minimum, payoffs) / reduce(add, weights), weights)


def prefer_pure(
    payoff: Tensor, value: Tensor, weights: Iterable[Tensor]
) -> tuple[Tensor, list[Tensor]]:
    """The value and the strategy, from those of the best mixture (whose weights need not sum to 1).

    Single rows that do as well share the probability, so that no action is always favoured.
    """
    floors = [row.amin(0) for row in payoff] if len(payoff) <= LARGEST else [*payoff.amin(1)]
    floor = reduce(torch.maximum, floors)
    pure = [torch.where(own == floor, torch.ones_like(floor), 0.0) for own in floors]
    mixed = value > floor + 1e-14 * floor.abs()
    shares = [torch.where(mixed, *pair) for pair in zip(weights, pure, strict=True)]
    total = reduce(add, shares)
    return torch.where(mixed, value, floor), [share / total for share in shares]


def maximin(payoff: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The value of `[m, n, ...]` games, and the probability of each row.

    Every candidate is a true distribution scored by its true worst case, so a vertex from outside
    the simplex, folded in by `abs`, can only lose.
    """
    rows = [list(row) for row in payoff]
    zero = torch.zeros_like(rows[0][0])
    best = _Candidate(zero - torch.inf, [zero] * len(rows))
    ties = [[row[j] - row[k] for row in rows] for j, k in combinations(range(len(rows[0])), 2)]
    for i, k in combinations(range(len(rows)), 2):  # two rows, weighted to tie two columns
        for tie in ties:
            worst, weights = _scored([tie[k].abs(), tie[i].abs()], [rows[i], rows[k]])
            placed = dict(zip((i, k), weights, strict=True))
            best = _better(best, _Candidate(worst, [placed.get(r, zero) for r in range(len(rows))]))
    if len(rows) == len(ties) == 3:  # three rows, weighted to tie all three columns
        u, v = ties[:2]
        cross = [(u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2]).abs() for i in range(3)]
        best = _better(best, _scored(cross, rows))
    return prefer_pure(payoff, best.worst, best.weights)


def strategies(payoff: Tensor) -> tuple[Tensor, Tensor]:
    """The row and column strategies."""
    payoff = payoff.detach()
    return torch.stack(maximin(payoff)[1]), torch.stack(maximin(-payoff.transpose(0, 1))[1])
