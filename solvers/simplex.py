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
    positions = torch.arange(count, dtype=like.dtype, device=like.device)
    return positions.view(count, *[1] * (like.ndim - 1))


def _marks(positions: Tensor, chosen: Tensor | int) -> Tensor:
    """1 at the chosen position and 0 elsewhere. Multiplying by it compiles better than masking."""
    return (1 - (positions - chosen).abs()).clamp_min(0)


def start(unit: Tensor) -> Tableau:
    """The tableau at `y = 0`, for games with payoffs in [0, 1]."""
    m, n = unit.shape[:2]
    zero = torch.zeros_like(unit[0, 0])
    is_cost = _marks(_positions(m + 1, unit), m)
    is_value = _marks(_positions(n + 1, unit[0]), n)
    padded = torch.nn.functional.pad(unit, [0, 0] * zero.ndim + [0, 1, 0, 1])
    entries = padded + 1 + is_cost * (is_value - 2)
    return Tableau(entries, zero + n + _positions(m, unit[0]), zero + _positions(n, unit[0]), zero)


def unfinished(tableau: Tableau) -> Tensor:
    """Which games want another pivot. One that ran out of pivots fails its certificate."""
    actions = len(tableau.basic) + len(tableau.free)
    improvable = tableau.entries[-1, :-1].amin(0) < -TOLERANCE
    return improvable & (tableau.pivots < PIVOT_LIMIT * actions)


def _first_largest(score: Tensor) -> Tensor:
    """`argmax(0)` as a float, in a form that vectorises over the batch."""
    return torch.where(score == score.amax(0), _positions(len(score), score), len(score)).amin(0)


def pivot(tableau: Tableau) -> Tableau:
    """One pivot in each unfinished game: Dantzig's entering rule and Harris's ratio test."""
    entries, basic, free, pivots = tableau
    m, n = len(basic), len(free)
    active = torch.where(unfinished(tableau), 1.0, torch.zeros_like(pivots))
    bland = pivots >= PATIENCE * (m + n)

    costs = entries[-1, :-1]
    gains = torch.where(costs < -TOLERANCE, -torch.where(bland, free, costs), -torch.inf)
    in_column = _marks(_positions(n + 1, free), _first_largest(gains)) * active
    column = (entries * in_column).sum(1)

    rates, values = column[:-1], entries[:-1, -1].clamp_min(0)
    reach = torch.where(rates > 0, (values + TOLERANCE) / rates, torch.inf).amin(0)
    blocks = (rates > 0) & (values <= reach * rates)
    lowest_label = torch.where(rates > TOLERANCE, -basic, -(m + n))  # last, pivots that are noise
    sizes = torch.where(blocks, torch.where(bland, lowest_label, rates), -torch.inf)
    in_row = _marks(_positions(m + 1, basic), _first_largest(sizes)) * active
    row = (entries * in_row[:, None]).sum(0)
    # A value left just below zero, over a tiny pivot, would be a long step backwards.
    row = row - row.clamp_max(0) * _marks(_positions(n + 1, row), n)

    element = (column * in_row).sum(0) + (1 - active)
    row = (row * (1 - in_column) + in_column) / element
    column = column * (1 - in_row) - in_row
    swap = (free * in_column[:-1]).sum(0) - (basic * in_row[:-1]).sum(0)
    return Tableau(
        entries * (1 - in_row[:, None]) * (1 - in_column) - column[:, None] * row,
        basic + swap * in_row[:-1],
        free - swap * in_column[:-1],
        pivots + active,
    )


def strategies(tableau: Tableau) -> tuple[Tensor, Tensor]:
    """The row and column strategies of a finished tableau."""
    entries, basic, free, _ = tableau
    m, n = len(basic), len(free)
    row = (_marks(n + _positions(m, entries), free) * entries[-1, :-1]).sum(1)
    col = (_marks(_positions(n, entries), basic) * entries[:-1, -1]).sum(1)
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
