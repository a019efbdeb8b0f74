"""Users' arrays, as checked tensors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .errors import InputError

SUM_TOLERANCE = 1e-5  # admits distributions that were rounded to float32


def as_float64(values: Any) -> Tensor:
    try:
        if isinstance(values, np.ndarray):  # torch refuses reversed views
            return torch.from_numpy(values.astype(np.float64, order="C"))
        return torch.as_tensor(values, dtype=torch.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"expected an array of numbers: {error}") from None


def checked_distributions(name: str, probability: Tensor) -> Tensor:
    """Distributions along the last axis, rescaled so that rounding leaks no mass."""
    total = probability.sum(-1)
    negative = (probability < 0).any(-1)
    wrong = negative | ~((total - 1).abs() <= SUM_TOLERANCE)
    if wrong.any():
        where = wrong.nonzero()[0].tolist()
        fault = "include a negative one" if negative[*where] else f"sum to {total[*where]:g}, not 1"
        raise InputError(f"the probabilities of {name}{where or ''} {fault}")
    return probability / total[..., None]
