"""Gaussian elimination for a batch of Markov chains that share one sparse pattern.

The order is worked out once. Each round then removes many states from every chain at once.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor

MOST_PRODUCTS = 100  # for each state; a pattern that needs more has filled in


class _Round(NamedTuple):
    """Each is a list of numbers: of states, or of the slots that hold a chain's entries."""

    loop: Tensor  # for each exit of a removed state: that state's chance to stay,
    exit: Tensor  # the exit's own slot,
    source: Tensor  # the state,
    target: Tensor  # and where it leads
    inward: Tensor  # for each way through a removed state: in,
    outward: Tensor  # out,
    bypass: Tensor  # and round it


class Elimination(NamedTuple):
    slots: int
    ways: Tensor  # [S * ways]: the slot that each adds to
    rounds: list[_Round]

    def accumulated(self, flow: Tensor, income: Tensor) -> Tensor:
        """Takes and gives what `flow.accumulated` does."""
        chains, states = income.shape
        entries = flow.new_zeros(self.slots, chains)
        entries[:states] = income.T
        entries.index_add_(0, self.ways, flow.permute(1, 2, 0).flatten(0, 1))
        read = entries.index_select
        for now in self.rounds:
            entries.index_copy_(0, now.exit, read(0, now.exit) / (1 - read(0, now.loop)))
            entries.index_add_(0, now.bypass, read(0, now.inward) * read(0, now.outward))
        total = flow.new_zeros(states + 1, chains)
        total[states] = 1
        for now in reversed(self.rounds):
            total.index_add_(0, now.source, read(0, now.exit) * total.index_select(0, now.target))
        return total[:states].T


def elimination(next_state: Tensor) -> Elimination | None:
    """For chains with these `[S, ways]`, or None if they fill in."""
    return _planned(tuple(map(tuple, next_state.tolist())), next_state.device)


@lru_cache(4)
def _planned(next_state: tuple[tuple[int, ...], ...], device: torch.device) -> Elimination | None:
    """Income is the flow into one more state, `end`, which is worth 1."""
    end = len(next_state)
    slot: dict[tuple[int, int], int] = defaultdict(count(end).__next__)
    slot |= {(state, end): state for state in range(end)}
    ways = [slot[state, after] for state, own in enumerate(next_state) for after in own]
    exits = {state: {*own, end} - {state} for state, own in enumerate(next_state)}
    entrances: dict[int, set[int]] = defaultdict(set)
    for state, own in exits.items():
        for after in own:
            entrances[after].add(state)

    def products(state: int) -> int:
        return len(entrances[state]) * len(exits[state])

    rounds, budget = [], MOST_PRODUCTS * end
    while exits:
        cheapest = sorted(exits, key=products)
        dearest, touched = 2 * products(cheapest[0]) + 8, set[int]()
        leaving, through = [], []
        for state in cheapest:
            if state in touched or products(state) > dearest:
                continue
            if (budget := budget - products(state)) < 0:
                return None
            befores, afters = sorted(entrances.pop(state)), sorted(exits.pop(state))
            touched.update(befores, afters)
            for after in afters:
                leaving.append((slot[state, state], slot[state, after], state, after))
                through += [(slot[b, state], slot[state, after], slot[b, after]) for b in befores]
                entrances[after] = entrances[after].union(befores) - {state, after}
            for before in befores:
                exits[before] = exits[before].union(afters) - {state, before}
        lists = (
            torch.tensor(rows, dtype=torch.int64, device=device).view(-1, width).T.contiguous()
            for rows, width in ((leaving, 4), (through, 3))
        )
        rounds.append(_Round._make(column for columns in lists for column in columns))
    return Elimination(len(slot), torch.tensor(ways, device=device), rounds)
