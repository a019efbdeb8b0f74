"""Random search: settings drawn from ranges such as "log-uniform:0.001:1"."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import FiniteFloat

from ..checks import checked_each
from ..errors import InputError

KINDS = "uniform", "log-uniform"


def is_range(value: Any) -> bool:
    return isinstance(value, str) and ":" in value and value.partition(":")[0].lower() in KINDS


def drawn(ranges: Mapping[str, str], samples: int | None, seed: int) -> list[dict[str, float]]:
    """More samples, or another range, leave the values already drawn as they were."""
    if ranges and not samples:
        raise InputError(f"{next(iter(ranges))} is a range, so samples must say how many to draw")
    if samples and not ranges:
        raise InputError("samples needs a range to draw from, such as alpha='log-uniform:0.01:1'")
    columns = [_column(name, text, samples or 0, seed) for name, text in ranges.items()]
    return [dict(zip(ranges, row, strict=True)) for row in zip(*columns, strict=True)] or [{}]


def _column(name: str, text: str, samples: int, seed: int) -> list[float]:
    kind, *ends = text.lower().split(":")
    bounds = checked_each(f"each end of {name}", ends, FiniteFloat)
    floor = 0 if kind == "log-uniform" else -math.inf
    if len(bounds) != 2 or not floor < bounds[0] < bounds[1]:
        order = "0 < LOW < HIGH" if floor == 0 else "LOW < HIGH"
        raise InputError(f"{name} must be {kind}:LOW:HIGH with {order}, not {text!r}")
    dice = np.random.default_rng([seed, *name.encode()])
    if kind == "uniform":
        return dice.uniform(bounds[0], bounds[1], samples).tolist()
    return np.exp(dice.uniform(math.log(bounds[0]), math.log(bounds[1]), samples)).tolist()
