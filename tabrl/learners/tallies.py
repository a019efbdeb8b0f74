"""What is remembered of the moves made in a cell of Q. Tensors are `[images, envs, runs]`."""

from functools import reduce
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ..solvers.compiling import stored
from .collisions import cell_total, merged_change, same_cell
from .parts import Changes


class Outcome(NamedTuple):
    reward: Tensor
    next_state: Tensor
    next_value: Tensor
    goes_on: Tensor  # 0 where the episode truly ended, and otherwise 1


class Tally(NamedTuple):
    """It lists its first few next states, and keeps only a running mean of any others' values.

    All of it is stored in one float64 table, since each table that a step reads or writes adds
    seconds to compiling. All zeros is a cell with no moves.
    """

    tries: Tensor
    reward_sum: Tensor
    unlisted_value: Tensor
    unlisted_arrivals: Tensor
    next_states: Tensor  # [places, ...], filled in order
    arrivals: Tensor  # [places, ...]

    @staticmethod
    def size(places: int) -> int:
        return 4 + 2 * places

    @classmethod
    def unpacked(cls, numbers: Tensor) -> Self:
        numbers = stored(numbers)
        return cls._make([*numbers[:4], *numbers[4:].chunk(2)])

    def packed_with(self, move: Changes, outcome: Outcome, span: Tensor) -> Tensor:
        """With one more move. The running mean's nth step is `span / (span + n - 1)`."""
        places, after = len(self.arrivals), outcome.next_state.double()
        place = self._place(move, outcome)
        *listed, unlisted = (torch.where(place == k, outcome.goes_on, 0) for k in range(places + 1))
        hits = [cell_total(move, own) for own in listed]
        next_states = [
            torch.where(count > 0, cell_total(move, own * after) / count, old)
            for count, own, old in zip(hits, listed, self.next_states, strict=True)
        ]
        unlisted_arrivals = self.unlisted_arrivals + cell_total(move, unlisted)
        step = unlisted * span / (span + (unlisted_arrivals - 1).clamp_min(0))
        error = outcome.next_value - self.unlisted_value
        return torch.stack(
            [
                self.tries + cell_total(move, torch.ones_like(after)),
                self.reward_sum + cell_total(move, outcome.reward),
                self.unlisted_value + merged_change(move._replace(error=error), step),
                unlisted_arrivals,
                *next_states,
                *map(torch.add, self.arrivals, hits),
            ]
        )

    def value_sum(self, listed_values: Tensor) -> Tensor:
        """Of the states that all its moves led to."""
        return (self.arrivals * listed_values).sum(0) + self.unlisted_arrivals * self.unlisted_value

    def _place(self, move: Changes, outcome: Outcome) -> Tensor:
        """Where this next state is listed, or else the first free place, or else past the last."""
        free, after = self.arrivals.clamp_max(1).sum(0), outcome.next_state
        known = (torch.where(state == after, k, free) for k, state in enumerate(self.next_states))
        place = reduce(torch.minimum, known, free)
        if not (move.distinct and after.shape[1] == 1):
            new = torch.where(place == free, outcome.goes_on, 0)
            place = (place + new * _turn(move, after, new)).clamp_max(len(self.arrivals))
        return stored(place)


def _turn(move: Changes, after: Tensor, new: Tensor) -> Tensor:
    """When one cell meets several new states in a step: how many of them are below each one."""
    share = new / cell_total(move._replace(cell=(*move.cell, after)), new).clamp_min(1)
    below = after.flatten(0, 1)[:, None, None] < after
    rivals = torch.where(same_cell(move) & below, share.flatten(0, 1)[:, None, None], 0)
    return rivals.sum(0).round()
