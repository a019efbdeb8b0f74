"""Counter-based random numbers: a hash of a run's key, its clock and the draw's purpose.

Nothing is carried from draw to draw, so a run gets the same numbers alone or in any batch, on any
device, eagerly or compiled.
"""

from hashlib import blake2b

import torch
from torch import Tensor

from ..solvers.compiling import stored

# SplitMix64's constants, as signed integers.
INCREMENT = 0x9E3779B97F4A7C15 - 2**64
MULTIPLIERS = 0xBF58476D1CE4E5B9 - 2**64, 0x94D049BB133111EB - 2**64


def _shift(bits: Tensor, places: int) -> Tensor:
    """An unsigned right shift, which torch's int64 lacks."""
    return (bits >> places) & (2 ** (64 - places) - 1)


def _mix(bits: Tensor) -> Tensor:
    bits = (bits ^ _shift(bits, 30)) * MULTIPLIERS[0]
    bits = (bits ^ _shift(bits, 27)) * MULTIPLIERS[1]
    return bits ^ _shift(bits, 31)


def keys(seeds: Tensor) -> Tensor:
    return _mix((seeds + 1) * INCREMENT)


class Stream:
    """The draws of one moment. `key` and `counter` are int64 and broadcast together."""

    def __init__(self, key: Tensor, counter: Tensor) -> None:
        # The key enters twice, so that no run's stream is another's, shifted.
        self._word = stored(_mix(counter * INCREMENT + key) ^ key)

    def uniform(self, purpose: str) -> Tensor:
        """float64 in [0, 1). One purpose gives the same numbers, and others independent ones."""
        salt = int.from_bytes(blake2b(purpose.encode(), digest_size=8).digest(), signed=True)
        return _shift(_mix(self._word + salt), 12).double() * 2.0**-52


def choose(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """An index drawn from weights `[choices, ...]`. One of weight 0 is never drawn."""
    first, *rest = probabilities if len(probabilities) < 8 else stored(probabilities)
    edges = [first]
    for weight in rest:
        edges.append(edges[-1] + weight)
    point = uniform * edges.pop()
    index = torch.zeros_like(point, dtype=torch.int64)
    for place, edge in enumerate(edges, 1):
        index = torch.where(point >= edge, place, index)
    return stored(index)
