"""Checks of users' numbers, shared by games, parts and experiments."""

from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from .errors import InputError

Probability = Annotated[FiniteFloat, Field(ge=0, le=1)]
Seat = Literal["row", "col"]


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
