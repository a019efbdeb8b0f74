"""The simplex method on a batch of games of any size, one branch-free pivot at a time.

With payoffs `A` in [1, 2], the column player's LP is: maximise `sum(y)` with `A y <= 1, y >= 0`.
Its solution and its duals, normalised, are the two strategies.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from .certificate import normalise

# Slack in the ratio and optimality tests, which lets tiny pivots be passed over. On near-ties the
# gap reaches the larger of about 3 * TOLERANCE and 2e-17 / TOLERANCE.
TOLERANCE = 1e-9
# Pivots per action before Bland's slow, cycle-free rule takes over, and before giving up.
PATIENCE = 20
PIVOT_LIMIT = 100


class Tableau(NamedTuple):
    """All float64. Label `j < n` is column j's weight, and `n + i` is row i's slack."""

    entries: Tensor  # [m + 1, n + 1, ...]; the last row holds costs, the last column values
    basic: Tensor  # [m, ...], the label of each row
    free: Tensor  # [n, ...], the label of each column
    pivots: Tensor  # [...]


def _positions(count: int, like: Tensor) -> Tensor:
    """0 to count - 1, along the first axis of `like`."""
    return torch.arange(count, device=like.device).view(count, *[1] * (like.ndim - 1))


def start(unit: Tensor) -> Tableau:
    """The tableau at `y = 0`, for games with payoffs in [0, 1]."""
    m, n = unit.shape[:2]
    zero = torch.zeros_like(unit[0, 0])
    is_cost = _positions(m + 1, unit) == m
    is_value = _positions(n + 1, unit[0]) == n
    padded = torch.nn.functional.pad(unit, [0, 0] * zero.ndim + [0, 1, 0, 1])
    entries = torch.where(is_cost, is_value.double() - 1, padded + 1)
    return Tableau(entries, zero + n + _positions(m, unit[0]), zero + _positions(n, unit[0]), zero)


def unfinished(tableau: Tableau) -> Tensor:
    """Which games want another pivot. One that ran out of pivots fails its certificate."""
    actions = len(tableau.basic) + len(tableau.free)
    improvable = tableau.entries[-1, :-1].amin(0) < -TOLERANCE
    return improvable & (tableau.pivots < PIVOT_LIMIT * actions)


def _first_largest(score: Tensor) -> Tensor:
    """`argmax(0)`, in a form that vectorises over the batch."""
    positions = _positions(len(score), score).double()
    return torch.where(score == score.amax(0), positions, len(score) - 1).amin(0).long()


def pivot(tableau: Tableau) -> Tableau:
    """One pivot in each unfinished game: Dantzig's entering rule and Harris's ratio test."""
    entries, basic, free, pivots = tableau
    m, n = len(basic), len(free)
    active = unfinished(tableau)
    bland = pivots >= PATIENCE * (m + n)

    costs = entries[-1, :-1]
    entering = _first_largest(
        torch.where(costs < -TOLERANCE, -torch.where(bland, free, costs), -torch.inf)
    )
    column = entries.gather(1, entering.expand(m + 1, 1, *entering.shape))[:, 0]

    rates, values = column[:-1], entries[:-1, -1].clamp_min(0)
    reach = torch.where(rates > 0, (values + TOLERANCE) / rates, torch.inf).amin(0)
    blocks = (rates > 0) & (values <= reach * rates)
    leaving = _first_largest(torch.where(blocks, torch.where(bland, -basic, rates), -torch.inf))
    row = entries.gather(0, leaving.expand(1, n + 1, *leaving.shape))[0]
    # A value left just below zero, over a tiny pivot, would be a long step backwards.
    row = torch.where(_positions(n + 1, row) == n, row.clamp_min(0), row)

    in_row = (_positions(m + 1, column) == leaving) & active
    in_column = (_positions(n + 1, row) == entering) & active
    element = torch.where(in_row, column, 0.0).sum(0)
    row = torch.where(active, torch.where(in_column, 1.0, row) / element, 0.0)
    entries = torch.where(
        in_row[:, None], row, torch.where(in_column, 0.0, entries) - column[:, None] * row
    )
    entered = torch.where(in_column[:-1], free, 0.0).sum(0)
    left = torch.where(in_row[:-1], basic, 0.0).sum(0)
    return Tableau(
        entries,
        torch.where(in_row[:-1], entered, basic),
        torch.where(in_column[:-1], left, free),
        pivots + active,
    )


def strategies(tableau: Tableau) -> tuple[Tensor, Tensor]:
    """The row and column strategies of a finished tableau."""
    entries, basic, free, _ = tableau
    m, n = len(basic), len(free)
    row = torch.where(free == n + _positions(m, entries), entries[-1, :-1], 0.0).sum(1)
    col = torch.where(basic == _positions(n, entries), entries[:-1, -1], 0.0).sum(1)
    return normalise(row), normalise(col)


def solve_by_pivoting(unit: Tensor) -> tuple[Tensor, Tensor]:
    """Both strategies of `[m, n, games]`, pivoting on only the games that still need it."""
    finished = tableau = start(unit.detach())
    games = torch.arange(unit.shape[-1], device=unit.device)
    while True:
        tableau = pivot(tableau)
        going = unfinished(tableau)
        remaining = int(going.sum())
        # Repacking costs about as much as a pivot, so it waits until it halves the work.
        if 2 * remaining > len(games):
            continue
        for kept, part in zip(finished, tableau, strict=True):
            kept[..., games] = part
        if not remaining:
            return strategies(finished)
        games, tableau = games[going], Tableau(*(part[..., going] for part in tableau))
