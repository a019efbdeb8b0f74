"""Several changes that land on one cell in the same step. Tensors are `[changes, envs, runs]`."""

from functools import reduce

import torch
from torch import Tensor


def _same_cell(cell: tuple[Tensor, ...]) -> Tensor:
    """bool `[changes * envs, changes, envs, runs]`: does this change hit that one's cell?"""
    return reduce(torch.logical_and, (_each(index) == index for index in cell))


def _each(values: Tensor) -> Tensor:
    return values.flatten(0, 1)[:, None, None]


def _alone(cell: tuple[Tensor, ...]) -> bool:
    return cell[0].shape[:2] == (1, 1)


def cell_total(cell: tuple[Tensor, ...], amount: Tensor) -> Tensor:
    """For each change, the sum of `amount` over all the changes to its cell."""
    return amount if _alone(cell) else torch.where(_same_cell(cell), _each(amount), 0).sum(0)


def merged_change(cell: tuple[Tensor, ...], step: Tensor, error: Tensor) -> Tensor:
    """How far each cell moves: towards its mean target, by `1 - prod(1 - step)`.

    That is where the steps would take it one after another if their targets agreed, so it never
    overshoots. Changes to one cell all get the same answer, so the order of writes is irrelevant.
    """
    if _alone(cell):
        return step * error
    remaining = torch.where(_same_cell(cell), 1 - _each(step), 1.0).prod(0)
    total = cell_total(cell, step)
    return (1 - remaining) * cell_total(cell, step * error) / torch.where(total > 0, total, 1.0)
