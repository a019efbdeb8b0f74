"""Finding and replacing the fields of a learner and of its parts, by dotted path."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import fields, is_dataclass, replace
from functools import reduce
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from pydantic import FiniteFloat
from torch import Tensor

from ..errors import InputError

# A number to the user, and a [runs] tensor inside a step.
Numeric = float | Tensor

Owner = TypeVar("Owner")


class Setting(NamedTuple):
    value: Any
    kind: Any  # the type that a user's value must have
    numeric: bool  # whether it may differ between the runs of a batch


def settings_of(owner: Any, prefix: str = "") -> Iterator[tuple[str, Setting]]:
    if not is_dataclass(owner):
        return
    hints = get_type_hints(type(owner), include_extras=True)
    for field in fields(owner):
        value, hint = getattr(owner, field.name), hints[field.name]
        base, *limits = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        if is_dataclass(value):
            yield from settings_of(value, f"{prefix}{field.name}.")
        elif base in (float, Numeric, Tensor):
            kind = Annotated[FiniteFloat, *limits] if limits else FiniteFloat
            yield prefix + field.name, Setting(value, kind, numeric=True)
        else:
            yield prefix + field.name, Setting(value, hint, numeric=False)


def with_values(owner: Owner, values: Mapping[str, Any]) -> Owner:
    """A copy with the fields at these paths replaced."""
    owner = copy(owner)
    for path, value in values.items():
        name, _, rest = path.partition(".")
        new = with_values(getattr(owner, name), {rest: value}) if rest else value
        object.__setattr__(owner, name, new)  # also serves frozen dataclasses
    return owner


def refuse_derived(owner: Any, path: str, value: Any) -> None:
    """`with_values` skips `__post_init__`, so what that works out from a field would go stale."""
    *parents, name = path.split(".")
    holder = reduce(getattr, parents, owner)
    if not hasattr(holder, "__post_init__"):
        return
    rebuilt, copied = vars(replace(holder, **{name: value})), vars(holder) | {name: value}
    for stale in (key for key, x in rebuilt.items() if repr(x) != repr(copied.get(key))):
        raise InputError(
            f"{type(holder).__name__}.__post_init__ works out {stale} before {name} is set; "
            f"make {stale} a property"
        )
