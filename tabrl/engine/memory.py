"""What a step remembers. Every write to a run's state goes through these two classes."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import torch
from torch import Tensor

Index = Tensor | tuple[Tensor, ...]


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

    def _complete(self, index: Index) -> tuple[Tensor, ...]:
        """A tensor for every axis: with a slice among them, compiled code copies the table."""
        index = index if isinstance(index, tuple) else (index,)
        device, depth = self.data.device, max(part.ndim for part in index)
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
