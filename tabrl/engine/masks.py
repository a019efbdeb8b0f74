"""Legal actions as the bits of a few words, so that a step finds a state's in one read."""

import torch
from torch import Tensor

from ..solvers.compiling import stored
from .memory import SharedTable

SHIFT = 5
BITS = 2**SHIFT


def packed(legal: Tensor) -> Tensor:
    """From bool `[states, actions]`, int64 `[states, words]`."""
    places = torch.arange(BITS, device=legal.device)
    words = [(part.long() << places[: part.shape[1]]).sum(1) for part in legal.split(BITS, 1)]
    return torch.stack(words, 1)


def unpacked(words: Tensor, actions: int) -> Tensor:
    """From `[words, envs, runs]`, bool `[actions, envs, runs]`."""
    numbers, words = torch.arange(actions, device=words.device), stored(words)
    if actions > BITS:
        words, numbers = words[numbers // BITS], numbers % BITS
    return (words >> numbers[:, None, None]) & 1 > 0


def is_illegal(table: SharedTable, state: Tensor, action: Tensor) -> Tensor:
    """1 or 0, by a table of `packed` words."""
    word = table[state][0] if table.data.shape[1] == 1 else table[state, action >> SHIFT]
    return 1 - (word >> (action & BITS - 1) & 1)
