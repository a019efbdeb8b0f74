"""Several changes that land on one cell in the same step. Tensors are `[changes, envs, runs]`."""

from functools import reduce

import torch
from torch import Tensor

from .parts import Changes


def same_cell(changes: Changes) -> Tensor:
    """bool `[changes * envs, changes, envs, runs]`: does this change hit that one's cell?"""
    return reduce(torch.logical_and, (_each(index) == index for index in changes.cell))


def _each(values: Tensor) -> Tensor:
    return values.flatten(0, 1)[:, None, None]


def _apart(changes: Changes) -> bool:
    count, envs = changes.cell[0].shape[:2]
    return envs == 1 and (changes.distinct or count == 1)


def cell_total(changes: Changes, amount: Tensor) -> Tensor:
    """For each change, the sum of `amount` over all the changes to its cell."""
    return amount if _apart(changes) else torch.where(same_cell(changes), _each(amount), 0).sum(0)


def merged_change(changes: Changes, step: Tensor) -> Tensor:
    """How far each cell moves: towards its mean target, by `1 - prod(1 - step)`.

    That is where the steps would take it one after another if their targets agreed, so it never
    overshoots. Changes to one cell all get the same answer, so the order of writes is irrelevant.
    """
    if _apart(changes):
        return step * changes.error
    remaining = torch.where(same_cell(changes), 1 - _each(step), 1.0).prod(0)
    total = cell_total(changes, step)
    mean_error = cell_total(changes, step * changes.error) / torch.where(total > 0, total, 1.0)
    return (1 - remaining) * mean_error
