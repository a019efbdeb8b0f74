"""The exact solver as compiled code: lanes side by side, each taking a game as it finishes one.

So no game waits for a harder one, and the work stays in the fastest cache. The answers are the
eager ones, to the last bit.
"""

import logging
import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Literal

import torch
from torch import Tensor

from . import simplex, vertices
from .certificate import Answer, judged, rescale_halves
from .compiling import CompileError, Kernel, Tensors, stored

Route = Literal["auto", "eager", "compiled"]

LANES = 32
HELD_ENTRIES = 2**19  # of the games that the lanes are given at a time

# Rough costs in seconds, enough to tell whether compiling pays.
COMPILING = 25
LOOKING = 0.05  # for the kernel in the cache
EAGER_CALL = 1e-3
EAGER_ENTRY = 1e-8  # of a tableau, in one pivot


def gathered(games: Tensor, index: Tensor) -> Tensor:
    """`[m, n, ...]` from `[games, m, n]`. Compiled, it checks each index once for a whole row."""
    m, n = games.shape[1:]
    # Flat, since Inductor would lay a stack of four or five axes out like an image.
    rows = stored(index.flatten() * m) + torch.arange(m, device=index.device)[:, None]
    columns = [column[rows] for column in games.flatten(0, 1).T]
    return stored(torch.stack(columns, 1)).view(m, n, *index.shape)


def _step(tensors: Tensors) -> None:
    """Lane `k` solves games `k`, `k + LANES` and so on. Past the end, it idles on the last."""
    games, number = tensors["games"], tensors["number"]
    at = stored(number.clamp_max(len(games) - 1))
    unit, low, span = map(stored, rescale_halves(gathered(games, at)))
    row, col = _pivoted(tensors, unit) if "entries" in tensors else vertices.strategies(unit)
    for name, part in judged(unit, low, span, stored(row), stored(col))._asdict().items():
        if part.ndim == 1:
            tensors[name][at] = part
            continue
        for action, share in enumerate(part.T):
            tensors[name][at, torch.full_like(at, action)] = share
    number += number.shape[0] * tensors["fresh"].long()


def _pivoted(tensors: Tensors, unit: Tensor) -> tuple[Tensor, Tensor]:
    before = simplex.Tableau._make(tensors[name] for name in simplex.Tableau._fields)
    after = simplex.advance(before, unit, tensors["fresh"] > 0)
    for kept, part in zip(before, after, strict=True):
        kept.copy_(part)
    tensors["fresh"].copy_(1 - simplex.unfinished(after))
    return simplex.strategies(after)


def _zeros(*shape: int) -> Tensor:
    return torch.zeros(shape, dtype=torch.float64, device="cpu")


def _answers(count: int, m: int, n: int) -> Answer:
    shapes = (count,), (count, m), (count, n), (count,), (count,)
    return Answer._make(torch.empty(s, dtype=torch.float64, device="cpu") for s in shapes)


class Lanes:
    """The compiled solver of one shape of game, and what has been spent for want of it."""

    def __init__(self, m: int, n: int, pivots: bool) -> None:
        self.m, self.n, self.pivots, self.held = m, n, pivots, HELD_ENTRIES // (m * n)
        self._eager_seconds, self._cannot_compile = 0.0, False
        self._one_caller = threading.Lock()

    def ready(self, count: int, route: Route) -> bool:
        """Whether these games should go to `solve`.

        "auto" compiles once pivoting eagerly, these games included, would have cost as much.
        """
        pivots = min(self.m, self.n)
        seconds = EAGER_CALL + EAGER_ENTRY * count * (self.m + 1) * (self.n + 1) * pivots
        self._eager_seconds += seconds
        if route == "auto" and (self._eager_seconds < LOOKING or self._cannot_compile):
            return False
        with self._one_caller, torch.inference_mode(False):
            if route == "auto" and self._eager_seconds < COMPILING and not self._kernel.cached:
                return False
            try:
                return bool(self._repeat)
            except CompileError as error:
                if route == "compiled":
                    raise
                logging.getLogger("tabrl").warning(
                    f"Solving eagerly, about 10 times slower, as compiling failed: {error}"
                )
                self._cannot_compile = True
                return False

    def solve(self, games: Tensor) -> Answer:
        answer, tensors = _answers(len(games), self.m, self.n), self._kernel.tensors
        with self._one_caller:
            for chunk, *parts in zip(*(t.split(self.held) for t in (games, *answer)), strict=True):
                tensors["games"][: len(chunk)] = chunk
                torch.arange(LANES, out=tensors["number"])
                tensors["fresh"].fill_(1)
                while (left := len(chunk) - int(tensors["number"].min())) > 0:
                    self._repeat(left // LANES + 2)
                for name, part in zip(Answer._fields, parts, strict=True):
                    part.copy_(tensors[name][: len(chunk)])
        return answer

    @cached_property
    def _kernel(self) -> Kernel:
        m, n, spare = self.m, self.n, self.held + 1
        lanes = simplex.start(_zeros(m, n, LANES))._asdict() if self.pivots else {}
        lanes |= {"fresh": _zeros(LANES), "number": _zeros(LANES).long()}
        tensors = {"games": _zeros(spare, m, n), **_answers(spare, m, n)._asdict(), **lanes}
        return Kernel(_step, tensors, {name: lane.ndim - 1 for name, lane in lanes.items()})

    @cached_property
    def _repeat(self) -> Callable[[int], None]:
        return self._kernel.load()


lanes_for = lru_cache(maxsize=16)(Lanes)
