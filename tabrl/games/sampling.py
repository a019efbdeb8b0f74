"""Drawing a game's starts and outcomes at a cost that does not depend on its size."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from .markov_game import MarkovGame


def alias_table(probability: Tensor) -> tuple[Tensor, Tensor]:
    """Walker's alias method for distributions on the last axis, built without a loop.

    Slot `i` keeps the share `keep[i]` of its draws and hands the rest to `alias[i]`. Laid end to
    end, the deficits of the light slots are paid from the surpluses of the heavy ones, and what a
    heavy slot overpays it gets back from the next heavy one.
    """
    slots = probability.shape[-1]
    weight = probability.cpu().contiguous() * slots
    pad = torch.nn.functional.pad
    owed = pad((1 - weight).clamp_min(0).cumsum(-1), (1, 0))
    spare = (weight - 1).clamp_min(0).cumsum(-1)
    heavy = spare > pad(spare, (1, -1))

    overpaid = owed.gather(-1, torch.searchsorted(owed, spare).clamp_max(slots)) - spare
    keep = torch.where(heavy, 1 - overpaid, weight)
    payer = torch.searchsorted(spare, torch.where(heavy, spare, owed[..., :-1]), right=True)
    alias = torch.where(payer < slots, payer, weight.argmax(-1, keepdim=True))  # rounding's crumbs
    return keep.to(probability.device), alias.to(probability.device)


def _slots(probability: Tensor, *fields: Tensor) -> Tensor:
    """`[..., slots, 1 + 2 * fields]`: a slot's share, its own fields, then its alias's.

    One index then reaches all that a draw needs, in one cache line.
    """
    keep, alias = alias_table(probability.detach())
    own = [field.detach().double() for field in fields]
    return torch.stack([keep, *own, *(field.gather(-1, alias) for field in own)], -1)


def _draw(table: Tensor, distribution: Tensor | int, uniform: Tensor) -> list[Tensor]:
    slots, width = table.shape[-2:]
    fields, entries = width // 2, table.view(-1, width)
    if slots == 1:
        return [entries[distribution, 1 + n].expand_as(uniform) for n in range(fields)]
    spread = uniform * slots
    slot = distribution * slots + spread.long()
    first = slot * width + torch.where(spread - spread.floor() < entries[slot, 0], 1, 1 + fields)
    return [table.view(-1)[n:][first] for n in range(fields)]


def drawn(weights: Any, dice: np.random.Generator) -> int:
    """One index, for code that steps in Python."""
    edges = np.cumsum(weights)
    return int(edges.searchsorted(dice.random() * edges[-1], side="right"))


class Sampler(NamedTuple):
    """A game's tensors, in the form that a step reads."""

    outcomes: Tensor
    starts: Tensor

    @classmethod
    def of(cls, game: MarkovGame) -> Self:
        # The sign says whether the episode ends: bool tensors make for slow compiled code.
        arrival = (game.next_state + 1) * torch.where(game.done, -1, 1)
        states = torch.arange(len(game.start), device=game.start.device)
        if game.start.count_nonzero() == 1:
            states = states[game.start > 0]
        return cls(
            _slots(game.probability, arrival, game.reward), _slots(game.start[states], states)
        )

    def start(self, uniform: Tensor) -> Tensor:
        return _draw(self.starts, 0, uniform)[0].long()

    def step(self, state: Tensor, a: Tensor, b: Tensor, uniform: Tensor) -> tuple[Tensor, ...]:
        """The next state, the row player's reward, and whether the episode ended."""
        _, rows, cols, *_ = self.outcomes.shape
        arrival, reward = _draw(self.outcomes, (state * rows + a) * cols + b, uniform)
        return arrival.abs().long() - 1, reward, arrival < 0
