"""Rows for continuous observations: one for each fuzzy rule."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from math import isfinite, prod
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field
from torch import Tensor

from ..checks import checked
from ..engine.learner import Box, Context, Layout
from ..engine.memory import Memory, SharedTable, Table
from ..errors import InputError
from ..fuzzy.partitions import MAX_SETS, SHAPES, Partition
from ..fuzzy.rule_base import Combine, RuleBase, Selection, own_state
from .parts import Encoder, Rows, Sizes

Shape = Literal["triangular", "trapezoidal", "gaussian"]

DEFAULT_SETS = 5
MAX_TOUCHED = 4096
OUTSIDE = 0.02  # the share of an input's values that evenly used sets leave beyond each end
LARGEST_BOUND = 1e30  # some envs write the largest float32 for infinity


@dataclass
class Fuzzy(Encoder):
    """`sets` is a count to spread over each input's bounds, or has an entry for each input.

    `rules` says which rows an observation uses: the "strongest" alone; the strongest to act and
    "every" one to learn, each by its strength; or a "blend" of them all.
    """

    sets: Any = None
    shape: Shape = "triangular"
    combine: Combine = "mean"
    rules: Literal["strongest", "every", "blend"] = "strongest"

    def fitted(self, layout: Layout) -> Self:
        if layout.box is None:
            raise InputError("fuzzy sets need an env whose observations are a Box")
        fitted = copy(self)
        fitted.rule_base = RuleBase(partitions_for(layout.box, self.sets, self.shape), self.combine)
        if (touched := fitted.size(layout)[1]) > MAX_TOUCHED:
            raise InputError(
                f"an observation would touch {touched:,} rules, and the limit is {MAX_TOUCHED:,}"
            )
        return fitted

    @property
    def _selection(self) -> Selection:
        return "strongest" if self.rules == "strongest" else "firing"

    def size(self, layout: Layout) -> tuple[int, int]:
        self.rule_base: RuleBase
        return self.rule_base.rules, prod(self.rule_base.widths(self._selection))

    def parameters(self, layout: Layout) -> dict[str, Table]:
        """Each run's own copy of what places the sets."""
        return {
            name: Table(parameter.detach().reshape(1, -1).repeat(layout.runs, 1))
            for name, parameter in self.rule_base.named_parameters()
        }

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        buffers = {name: SharedTable(buffer) for name, buffer in self.rule_base.named_buffers()}
        return {**buffers, **self.parameters(sizes.layout)}

    def knots(self, context: Context) -> list[Tensor]:
        """For each input, where they are now: `[knots, runs]`."""
        own = {name: memory.data for name, memory in context.memory.items()}
        partitions = enumerate(self.rule_base.partitions)
        return [partition.knots(own_state(own, place)).T for place, partition in partitions]

    def knot_curves(self, context: Context) -> dict[str, Tensor]:
        """The same under names such as "sets/speed/2"."""
        assert context.layout.box
        names = context.layout.box.names or range(len(self.rule_base.partitions))
        return {
            f"sets/{name}/{number}": knot
            for name, knots in zip(names, self.knots(context), strict=True)
            for number, knot in enumerate(knots)
        }

    def misplacement(self, context: Context, state: Tensor) -> Tensor:
        """`[envs, runs]`: the quantile loss, least where each gap holds as many of the inputs."""
        losses = []
        for x, knots in zip(state, self.knots(context), strict=True):
            shares = torch.linspace(
                OUTSIDE, 1 - OUTSIDE, len(knots), dtype=x.dtype, device=x.device
            )
            beyond = (x - knots[:, None]) / (knots[-1] - knots[0]).detach()
            losses.append((beyond * (shares[:, None, None] - (beyond < 0).double())).sum(0))
        return sum(losses[1:], losses[0])

    def encode(self, context: Context, state: Tensor) -> Rows:
        own = {name: memory.data for name, memory in context.memory.items()}
        selected = self.rule_base.select(state.movedim(0, -1), own, self._selection)
        index, strength = (part.movedim(-1, 0) for part in selected)
        if self.rules == "blend":
            weight = strength / strength.sum(0)
            return Rows(index, weight, weight)
        strongest = Rows(index, strength, strength).strongest()
        return Rows(index, (index == strongest).double(), strength)


def partitions_for(box: Box, sets: Any, shape: str) -> list[Partition]:
    inputs = len(box.low)
    sets = (box.peaks or DEFAULT_SETS) if sets is None else sets
    sets = sets.tolist() if hasattr(sets, "tolist") else sets
    if not isinstance(sets, list | tuple):
        sets = [sets] * inputs
    if len(sets) != inputs:
        raise InputError(f"sets needs an entry for each of {inputs} inputs, not {len(sets)}")
    return [_partition(entry, shape, box, place) for place, entry in enumerate(sets)]


def learned_sets(
    encoder: Fuzzy, box: Box, tables: Mapping[str, Tensor], run: int = 0
) -> list[Partition]:
    """One run's sets as training left them, from a result's tables."""
    partitions = partitions_for(box, encoder.sets, encoder.shape)
    for place, partition in enumerate(partitions):
        own = own_state(tables, place)
        partition.load_state_dict({name: x[run] for name, x in own.items()}, strict=False)
    return partitions


def _partition(entry: Any, shape: str, box: Box, place: int) -> Partition:
    if isinstance(entry, Partition):
        if entry.batch:
            raise InputError("give sets without runs: the learner makes a copy for each run")
        entry = entry.describe()
    if isinstance(entry, Mapping):  # as a run folder stores a partition
        return SHAPES[checked("shape", entry.get("shape"), Shape)](entry.get("sets"))
    if isinstance(entry, Sequence) or hasattr(entry, "shape"):
        return SHAPES[shape](entry)
    count = checked("sets", entry, Annotated[int, Field(ge=2, le=MAX_SETS)])
    low, high = box.low[place], box.high[place]
    if not (isfinite(high - low) and high - low < LARGEST_BOUND):
        raise InputError(f"input {place} has no finite bounds to spread sets over; give its peaks")
    return SHAPES[shape].spread(low, high, count)
