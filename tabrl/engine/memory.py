"""What a step remembers. Every write to a run's state goes through these two classes."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import torch
from torch import Tensor

from ..solvers.compiling import stored

Index = Tensor | tuple[Tensor | int, ...]

NARROW = 4  # entries of a row that is faster read in a loop


@dataclass
class Memory:
    """A tensor with a batch of runs. Runs that are not `live` ignore writes."""

    data: Tensor
    live: Tensor | None = None
    batch_axis: ClassVar[int | None]

    def masked(self, live: Tensor | None) -> Self:
        return replace(self, live=live)


class Table(Memory):
    """Stored as `[runs, ...]`, and indexed without the runs: each run reads its own copy.

    Indices are `[..., runs]` tensors, and axes left out come first in the result. So for
    `q` of `[runs, S, A]` and `state` of `[envs, runs]`, `q[state]` is `[A, envs, runs]`.
    """

    batch_axis: ClassVar[int | None] = 0

    def __getitem__(self, index: Index) -> Tensor:
        wide = self.batch_axis == 0 and self.data.ndim == 3 and self.data.shape[2] > NARROW
        if wide and isinstance(index, Tensor):
            runs, rows, _ = self.data.shape
            row = stored(torch.arange(runs, device=index.device) * rows + index)
            # Column by column, compiled code works out and checks the index only once.
            return torch.stack([column[row] for column in self.data.flatten(0, 1).T])
        index = self._complete(index)
        if self.batch_axis is None:
            return self.data[index]
        # Merging the run and the row into one index saves scalar arithmetic in compiled code.
        run, row, *rest = index
        return self.data.flatten(0, 1)[run * self.data.shape[1] + row, *rest]

    def __setitem__(self, index: Index, value: Tensor) -> None:
        """Where indices repeat, their values must be equal."""
        index = self._complete(index)
        value = value.to(self.data.dtype)
        if self.live is not None:
            value = torch.where(self.live, value, self.data[index])
        self.data[index] = value

    def _complete(self, given: Index) -> tuple[Tensor, ...]:
        """A tensor for every axis: with a slice among them, compiled code copies the table."""
        device, parts = self.data.device, given if isinstance(given, tuple) else (given,)
        index = tuple(torch.full((), x, device=device) if isinstance(x, int) else x for x in parts)
        depth = max(part.ndim for part in index)
        if self.batch_axis is not None:
            index = (torch.arange(self.data.shape[0], device=device), *index)
        rest = self.data.shape[len(index) :]
        for place, size in enumerate(rest, 1):
            trailing = [1] * (len(rest) - place + depth)
            index += (torch.arange(size, device=device).view(size, *trailing),)
        return index


class SharedTable(Table):
    """One table that every run reads and none writes."""

    batch_axis = None


class Register(Memory):
    """A small value that is read and written whole, stored as `[..., runs]`."""

    batch_axis = -1

    def get(self) -> Tensor:
        return self.data.clone()

    def set(self, value: Tensor) -> None:
        self.data.copy_(value if self.live is None else torch.where(self.live, value, self.data))

    def add(self, amount: Tensor | int) -> None:
        self.set(self.data + amount)
