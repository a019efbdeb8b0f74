"""Fuzzy sets that cover one input. The first and the last reach on to infinity."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from ..arrays import as_float64
from ..errors import InputError
from ..solvers.compiling import stored

MAX_SETS = 1000

State = Mapping[str, Tensor]  # parameters and buffers, by name


def check_finite(inputs: Tensor) -> None:
    if not inputs.isfinite().all():
        raise InputError(f"fuzzy inputs must be finite, not {inputs[~inputs.isfinite()][0].item()}")


class Partition(nn.Module, ABC):
    """Sets placed by ordered knots.

    Training moves the knots together (`shift`) and scales the gaps between them (`stretch`), so
    they stay in order and no gap can open between sets. Both start at 0 and have no unit. With
    `runs`, each run has its own parameters, and inputs are `[..., runs]`.
    """

    shape: ClassVar[str]
    overlap: int  # the most sets that hold one input
    initial: Tensor

    @abstractmethod
    def __init__(self, sets: Any, runs: int | None = None) -> None:
        super().__init__()
        self.batch = () if runs is None else (runs,)

    def _place(self, sets: Tensor, knots: Tensor) -> None:
        self.count = len(sets)
        self.register_buffer("initial", knots)
        self.shift = nn.Parameter(knots.new_zeros(*self.batch, 1))
        self.stretch = nn.Parameter(knots.new_zeros(*self.batch, len(knots) - 1))

    @classmethod
    def spread(cls, low: float, high: float, count: int, runs: int | None = None) -> Self:
        """Evenly spaced sets, from one bound to the other."""
        return cls(torch.linspace(low, high, count, dtype=torch.float64), runs)

    def __len__(self) -> int:
        return self.count

    @property
    def state(self) -> State:
        return dict(self.state_dict(keep_vars=True))

    def knots(self, state: State | None = None) -> Tensor:
        """`[knots]` or `[runs, knots]`, in increasing order."""
        state = self.state if state is None else state
        initial = state["initial"]
        growth = (initial[1:] - initial[:-1]) * state["stretch"].expm1()
        # [knot, gap]: gaps grow outwards from the middle knot, so an outer one moves only its own.
        before = (initial[1:] <= initial[:, None]).to(initial.dtype)
        moved = ((before - before[len(initial) // 2]) * growth[..., None, :]).sum(-1)
        return stored(initial + (initial[-1] - initial[0]) * state["shift"] + moved)

    def forward(self, inputs: Any) -> Tensor:
        """`[..., sets]`: how strongly each input belongs to each set."""
        inputs = as_float64(inputs)
        check_finite(inputs)
        return self.memberships(inputs, self.state)

    @abstractmethod
    def memberships(self, inputs: Tensor, state: State) -> Tensor:
        """`forward` as a pure function, without its check."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The "shape" and the "sets" that would build it as it is now, as plain data."""


def _checked_sets(sets: Any, width: int, form: str) -> Tensor:
    """`[sets]` of peaks, or `[sets, width]`."""
    sets = as_float64(sets).detach()
    if sets.shape[1:] not in ((), (width,)) or not sets.ndim or not 2 <= len(sets) <= MAX_SETS:
        raise InputError(f"give 2 to {MAX_SETS} sets, each a peak or {form}, not {sets.tolist()}")
    if not sets.isfinite().all() or (sets.ndim == 1 and (sets.diff() <= 0).any()):
        raise InputError(f"sets must be finite and increasing, not {sets.tolist()}")
    return sets


class Trapezoidal(Partition):
    """Each set is (left foot, left top, right top, right foot).

    Given peaks, each set is flat for a quarter of the way to its neighbours' peaks.
    """

    shape = "trapezoidal"
    corners: Tensor

    def __init__(self, sets: Any, runs: int | None = None) -> None:
        sets, corners = self._corners(sets)
        if (corners.diff(dim=0) < 0).any() or (corners.diff(dim=1) < 0).any():
            raise InputError(f"sets and their corners must be in order, not {sets.tolist()}")
        for (*_, top, end), (begin, next_top, *_) in pairwise(corners.tolist()):
            if end < begin or (top < end == begin < next_top):
                raise InputError(f"the sets leave a gap: none covers {end:g} to {begin:g}")
        knots, places = corners.unique(return_inverse=True)
        super().__init__(sets, runs)
        self._place(sets, knots)
        self.register_buffer("corners", places)
        probes = torch.cat([knots, (knots[1:] + knots[:-1]) / 2]).view(-1, *[1] * len(self.batch))
        self.overlap = int((self.memberships(probes, self.state) > 0).sum(-1).max())

    @staticmethod
    def _corners(sets: Any) -> tuple[Tensor, Tensor]:
        sets = _checked_sets(sets, 4, "its four corners")
        if sets.ndim == 2:
            return sets, sets
        flat = sets.diff() / 4
        slopes = torch.stack([sets[:-1] + flat, sets[1:] - flat], 1)
        rises = torch.cat([sets[:1].expand(1, 2), slopes])
        falls = torch.cat([slopes, sets[-1:].expand(1, 2)])
        return sets, torch.cat([rises, falls], 1)

    def memberships(self, inputs: Tensor, state: State) -> Tensor:
        begin, top_left, top_right, end = self.knots(state)[..., state["corners"]].unbind(-1)
        x = inputs[..., None].clamp(top_left[..., :1], top_right[..., -1:])
        return torch.minimum(_slope(x - begin, top_left - begin), _slope(end - x, end - top_right))

    def describe(self) -> dict[str, Any]:
        return {"shape": "trapezoidal", "sets": self.knots()[..., self.corners].tolist()}


def _slope(distance: Tensor, width: Tensor) -> Tensor:
    """From 0 to 1 over `width`, or at once if that is 0."""
    sloped = width > 0
    rise = (distance / torch.where(sloped, width, 1.0)).clamp(0, 1)
    return torch.where(sloped, rise, (distance >= 0).to(rise.dtype))


class Triangular(Trapezoidal):
    """Each set is (left foot, peak, right foot). Given peaks, its feet are the next peaks."""

    shape = "triangular"

    @staticmethod
    def _corners(sets: Any) -> tuple[Tensor, Tensor]:
        sets = corners = _checked_sets(sets, 3, "(left, peak, right)")
        if sets.ndim == 1:
            corners = torch.cat([sets[:1], sets, sets[-1:]]).unfold(0, 3, 1)
        return sets, corners[:, [0, 1, 1, 2]]


class Gaussian(Partition):
    """Each set is (centre, standard deviation). Given centres, even neighbours cross at one half.

    Training can also scale the deviations (`widen`).
    """

    shape = "gaussian"
    deviations: Tensor

    def __init__(self, sets: Any, runs: int | None = None) -> None:
        sets = _checked_sets(sets, 2, "(centre, deviation)")
        if sets.ndim == 1:
            centres, gaps = sets, sets.diff()
            widest = torch.maximum(torch.cat([gaps[:1], gaps]), torch.cat([gaps, gaps[-1:]]))
            deviations = widest / (8 * torch.tensor(2.0, dtype=sets.dtype).log()).sqrt()
        else:
            centres, deviations = sets.T.contiguous()
        if (centres.diff() <= 0).any() or (deviations <= 0).any():
            raise InputError(f"centres must increase and deviations be positive: {sets.tolist()}")
        # Five deviations from both neighbours, an input's memberships are below 4e-6.
        apart = centres.diff() > 5 * (deviations[1:] + deviations[:-1])
        if apart.any():
            left, right = centres[int(apart.nonzero()[0]) :][:2].tolist()
            raise InputError(f"the sets leave a gap between the centres {left:g} and {right:g}")
        super().__init__(sets, runs)
        self._place(sets, centres)
        self.register_buffer("deviations", deviations)
        self.widen = nn.Parameter(centres.new_zeros(*self.batch, len(centres)))
        self.overlap = len(centres)

    def memberships(self, inputs: Tensor, state: State) -> Tensor:
        centres = self.knots(state)
        x = inputs[..., None].clamp(centres[..., :1], centres[..., -1:])
        distance = (x - centres) / (state["deviations"] * state["widen"].exp())
        return (-distance.square().clamp_max(70) / 2).exp()  # never 0, even in a product

    def describe(self) -> dict[str, Any]:
        sets = torch.stack([self.knots(), self.deviations * self.widen.exp()], -1)
        return {"shape": self.shape, "sets": sets.tolist()}


SHAPES: dict[str, type[Partition]] = {k.shape: k for k in (Triangular, Trapezoidal, Gaussian)}
