"""A rule for every combination of the inputs' sets."""

from collections.abc import Iterable
from math import prod
from typing import Any, Literal

import torch
from torch import Tensor, nn

from ..arrays import as_float64
from ..checks import checked
from ..errors import InputError
from ..solvers.compiling import stored
from .partitions import Partition, State, check_finite

Combine = Literal["mean", "product", "minimum"]
Selection = Literal["strongest", "firing", "all"]

MAX_RULES = 10_000_000


class RuleBase(nn.Module):
    """A rule's strength combines its sets' memberships. The last input's set varies fastest."""

    def __init__(self, partitions: Iterable[Partition], combine: Combine = "product") -> None:
        super().__init__()
        partitions = list(partitions)
        self.partitions: Any = nn.ModuleList(partitions)
        self.combine = checked("combine", combine, Combine)
        self.rules = prod(map(len, partitions))
        if not 1 < self.rules <= MAX_RULES:
            raise InputError(
                f"a rule base has 2 to {MAX_RULES:,} rules, and {len(partitions):,} inputs "
                "with these sets are outside that"
            )

    def forward(self, inputs: Any) -> Tensor:
        """`[..., rules]` strengths, for `[..., inputs]`."""
        inputs = as_float64(inputs)
        if inputs.shape[-1:] != (len(self.partitions),):
            raise InputError(f"expected [..., {len(self.partitions)}], not {list(inputs.shape)}")
        check_finite(inputs)
        return self.select(inputs, self.state_dict(keep_vars=True), "all")[1]

    def widths(self, selection: Selection) -> list[int]:
        """How many of each input's sets take part in a selection."""
        if selection == "strongest":
            return [1] * len(self.partitions)
        # A mean is above 0 as soon as one membership is, so any rule can fire.
        sparse = selection == "firing" and self.combine != "mean"
        return [partition.overlap if sparse else len(partition) for partition in self.partitions]

    def select(self, inputs: Tensor, state: State, selection: Selection) -> tuple[Tensor, Tensor]:
        """The numbers and the strengths of some rules, each `[..., selected]`: a pure function."""
        join: Any = {"mean": torch.add, "product": torch.mul, "minimum": torch.minimum}
        rules = strengths = inputs  # until the first input replaces them
        for place, width in enumerate(self.widths(selection)):
            partition, own = self.partitions[place], own_state(state, place)
            memberships = stored(partition.memberships(inputs[..., place], own))
            sets, held = map(stored, _window(memberships, width))
            if place:
                sets = (rules[..., None] * len(partition) + sets[..., None, :]).flatten(-2)
                held = join[self.combine](strengths[..., None], held[..., None, :]).flatten(-2)
            rules, strengths = sets, held
        return rules, strengths / len(self.partitions) if self.combine == "mean" else strengths


def own_state(state: State, place: int) -> State:
    """One input's share of a rule base's state."""
    prefix = f"partitions.{place}."
    return {name.removeprefix(prefix): x for name, x in state.items() if name.startswith(prefix)}


def _window(memberships: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The strongest set, or `width` neighbouring sets among which are all that hold the input."""
    count = memberships.shape[-1]
    places = torch.arange(count, device=memberships.device)
    if width == count:
        return places.expand_as(memberships), memberships
    wanted = memberships == memberships.amax(-1, keepdim=True) if width == 1 else memberships > 0
    sets = torch.where(wanted, places, count).amin(-1, keepdim=True).clamp_max(count - width)
    sets = sets + places[:width]
    return sets, memberships.gather(-1, sets)
