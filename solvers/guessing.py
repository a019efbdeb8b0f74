"""Equilibria that need no LP: the last one of a game that has changed a little, or a saddle point.

Games are `[m, n, games]`, with payoffs in [0, 1].
"""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from .certificate import duality_gap, normalise

KEPT_GAP = 1e-10  # a guess with a larger duality gap is wrong
CRUMB = 1e-7  # a smaller probability is what an interior-point method leaves on an unused action


def guessed(unit: Tensor, row: Tensor, col: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From the last strategies, both new ones; and a bool for the games in which they are wrong."""
    wrong = ~(duality_gap(unit, row, col) <= KEPT_GAP)
    for new_row, new_col in (_reweighed(unit, row, col), _safest(unit)) if wrong.any() else ():
        row, col = torch.where(wrong, new_row, row), torch.where(wrong, new_col, col)
        wrong = ~(duality_gap(unit, row, col) <= KEPT_GAP)
    return row, col, wrong


def _safest(unit: Tensor) -> tuple[Tensor, Tensor]:
    m, n, _ = unit.shape
    return one_hot(unit.amin(1).argmax(0), m).T, one_hot(unit.amax(0).argmin(0), n).T


def _reweighed(unit: Tensor, row: Tensor, col: Tensor) -> tuple[Tensor, Tensor]:
    """Strategies on the same actions, at which each of those pays alike. They may be NaN."""
    m, used = len(row), (torch.cat([row, col]).T > CRUMB).to(unit.dtype)
    payoff = (unit.movedim(-1, 0) + 1) * used[:, :m, None] * used[:, None, m:]
    system = torch.diag_embed(1 - used)  # an unused action's weight is 0
    system[:, :m, m:], system[:, m:, :m] = payoff, payoff.mT
    weights = torch.linalg.solve_ex(system, used).result.T
    return normalise(weights[:m]), normalise(weights[m:])
