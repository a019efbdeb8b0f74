"""Checks of users' numbers, shared by games, parts and experiments."""

from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError
from torch import Tensor

from .errors import InputError

Probability = Annotated[FiniteFloat, Field(ge=0, le=1)]
Seat = Literal["row", "col"]

SUM_TOLERANCE = 1e-5  # admits distributions that were rounded to float32


def checked(name: str, value: Any, kind: Any) -> Any:
    """`value` as the annotated type `kind`. Text is parsed, as flags need."""
    return checked_each(name, [value], kind)[0]


def checked_each(name: str, values: list[Any], kind: Any) -> list[Any]:
    try:
        return TypeAdapter(list[kind]).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        # In a model, the first field's name says more than the model's.
        name = name or str(first["loc"][1])
        reason = first["msg"].removeprefix("Input ").removeprefix("Value error, ")
        given = repr(first["input"])[:100]
        raise InputError(f"{name} {reason[0].lower()}{reason[1:]}, not {given}") from None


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
