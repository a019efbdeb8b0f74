"""The simplex method on a batch of games of any size, one branch-free pivot at a time.

With payoffs `A` in [1, 2], the column player's LP is: maximise `sum(y)` with `A y <= 1, y >= 0`.
Its solution and its duals, normalised, are the two strategies.

Conditions are kept as 0 and 1 and multiplied, since `&` on comparisons of floats is not vectorised.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from .certificate import normalise
from .compiling import stored

# Slack in the ratio and optimality tests, which lets tiny pivots be passed over. On near-ties the
# gap reaches the larger of about 3 * TOLERANCE and 2e-17 / TOLERANCE.
TOLERANCE = 1e-9
# Pivots per action before Bland's slow, cycle-free rule takes over, and before giving up.
PATIENCE = 20
PIVOT_LIMIT = 100
# In a call of compiled code, for games of under 8 actions and for larger ones. Each pivot adds
# seconds to the build.
PIVOTS_PER_CALL = 4, 6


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
    # The last row and column are repeated, then replaced: padding with zeros compiles to slow code.
    rows, columns = (torch.arange(k + 1, device=unit.device).clamp_max(k - 1) for k in (m, n))
    inside = (1 - is_cost) * (1 - is_value)
    entries = unit[rows[:, None], columns] * inside + (1 + is_cost * (is_value - 2))
    return Tableau(entries, zero + n + _positions(m, unit[0]), zero + _positions(n, unit[0]), zero)


def unfinished(tableau: Tableau) -> Tensor:
    """1 for the games that want another pivot. One that ran out of them fails its certificate."""
    actions = len(tableau.basic) + len(tableau.free)
    improvable = tableau.entries[-1, :-1].amin(0) < -TOLERANCE
    return improvable.double() * (tableau.pivots < PIVOT_LIMIT * actions).double()


def _first_largest(score: Tensor, active: Tensor) -> Tensor:
    """`[len(score) + 1, ...]`: 1 at `argmax(0)` in the active games, and 0 elsewhere."""
    score, positions = stored(score), _positions(len(score) + 1, score)
    first = torch.where(score == score.amax(0), positions[:-1], len(score)).amin(0)
    return stored(torch.where(positions == stored(first), active, 0))


def pivot(tableau: Tableau) -> Tableau:
    """One pivot in each unfinished game, with Harris's ratio test.

    The entering column is the one with the best cost for its largest rate. The first is then the
    column player's safest action, which solves a game with a saddle point at once.
    """
    entries, basic, free, pivots = tableau
    m, n = len(basic), len(free)
    active = stored(unfinished(tableau))
    bland = pivots >= PATIENCE * (m + n)

    costs = entries[-1, :-1]
    scaled = costs / entries[:-1, :-1].amax(0).clamp_min(TOLERANCE)
    gains = torch.where(costs < -TOLERANCE, -torch.where(bland, free, scaled), -torch.inf)
    in_column = _first_largest(gains, active)
    column = stored((entries * in_column).sum(1))

    rates, values = column[:-1], entries[:-1, -1].clamp_min(0)
    reach = stored(torch.where(rates > 0, (values + TOLERANCE) / rates, torch.inf).amin(0))
    # Pivots that are noise come last, and a rate of 0 after them.
    lowest_label = torch.where(rates > TOLERANCE, -basic, rates.sign() - (m + n + 1))
    sizes = torch.where(
        values <= reach * rates, torch.where(bland, lowest_label, rates), -torch.inf
    )
    in_row = _first_largest(sizes, active)
    row = (entries * in_row[:, None]).sum(0)
    # A value left just below zero, over a tiny pivot, would be a long step backwards.
    row = row - row.clamp_max(0) * _marks(_positions(n + 1, row), n)

    element = stored((column * in_row).sum(0) + (1 - active))
    row = stored((row * (1 - in_column) + in_column) / element)
    column = column * (1 - in_row) - in_row
    swap = stored((free * in_column[:-1]).sum(0) - (basic * in_row[:-1]).sum(0))
    return Tableau(
        stored(entries * (1 - in_row[:, None]) * (1 - in_column) - column[:, None] * row),
        stored(basic + swap * in_row[:-1]),
        stored(free - swap * in_column[:-1]),
        pivots + active,
    )


def advance(tableau: Tableau, unit: Tensor, fresh: Tensor) -> Tableau:
    """A few more pivots. Where bool `fresh` is set, they are the first of the game in `unit`."""
    tableau = Tableau._make(
        stored(torch.where(fresh, *parts)) for parts in zip(start(unit), tableau, strict=True)
    )
    actions = min(unit.shape[:2])
    for _ in range(min(actions, PIVOTS_PER_CALL[actions >= 8])):
        tableau = pivot(tableau)
    return tableau


def strategies(tableau: Tableau) -> tuple[Tensor, Tensor]:
    """The row and column strategies of a finished tableau."""
    entries, basic, free, _ = tableau
    m, n = len(basic), len(free)
    row = (_marks(n + _positions(m, entries), free) * entries[-1, :-1]).sum(1)
    col = (_marks(_positions(n, entries), basic) * entries[:-1, -1]).sum(1)
    return normalise(stored(row)), normalise(stored(col))


def solve_by_pivoting(unit: Tensor) -> tuple[Tensor, Tensor]:
    """Both strategies of `[m, n, games]`, pivoting on only the games that still need it."""
    finished = tableau = start(unit.detach())
    games = torch.arange(unit.shape[-1], device=unit.device)
    while True:
        tableau = pivot(tableau)
        going = unfinished(tableau) > 0
        remaining = int(going.sum())
        # Repacking costs about as much as a pivot, so it waits until it halves the work.
        if 2 * remaining > len(games):
            continue
        for kept, part in zip(finished, tableau, strict=True):
            kept[..., games] = part
        if not remaining:
            return strategies(finished)
        games, tableau = games[going], Tableau(*(part[..., going] for part in tableau))
