"""How large is this step?"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Context, Transition
from ..engine.memory import Memory
from ..engine.settings import Numeric
from .collisions import cell_total
from .parts import Changes, Fraction, Positive, Schedule, Sizes, StepSize, View


def ramp(context: Context, first: Numeric, last: Numeric, steps: Numeric) -> Tensor:
    """`[runs]`: a straight line from `first` to `last` over `steps`, and `last` from then on."""
    return first + (last - first) * (context.clock.double() / steps).clamp_max(1)


@dataclass
class Constant(Schedule):
    alpha: StepSize = 0.1

    def step_size(self, context: Context, changes: Changes) -> Tensor:
        return torch.as_tensor(self.alpha)


@dataclass
class Decay(Schedule):
    """`alpha * decay ** steps`. The defaults are Littman's: from 1 to 0.01 in a million steps."""

    alpha: StepSize = 1.0
    decay: StepSize = 0.9999954

    def step_size(self, context: Context, changes: Changes) -> Tensor:
        return self.alpha * self.decay ** context.clock.double()


@dataclass
class Linear(Schedule):
    """From `alpha` to `final_alpha` in `alpha_steps` steps."""

    alpha: StepSize = 0.5
    final_alpha: Fraction = 0.01
    alpha_steps: Positive = 500_000

    def step_size(self, context: Context, changes: Changes) -> Tensor:
        return ramp(context, self.alpha, self.final_alpha, self.alpha_steps)


class Counting(Schedule):
    """A schedule that goes by how often each cell has been updated."""

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        return {"updates": sizes.layout.table(*sizes.q, *sizes.more_axes, dtype=torch.int64)}

    def nth(self, context: Context, changes: Changes) -> Tensor:
        return (context["updates"][changes.cell] + 1).double()

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        view.context["updates"][changes.cell] += cell_total(changes, (changes.weight > 0).long())


@dataclass
class ByVisits(Counting):
    """`alpha * n ** -power` on a cell's nth update."""

    alpha: StepSize = 1.0
    power: Fraction = 0.7

    def step_size(self, context: Context, changes: Changes) -> Tensor:
        return self.alpha * self.nth(context, changes) ** -self.power


@dataclass
class Settling(Counting):
    """`min(alpha, settle / n)` on a cell's nth update: constant at first, then averaging noise."""

    alpha: StepSize = 0.1
    settle: Positive = 20

    def step_size(self, context: Context, changes: Changes) -> Tensor:
        return (self.settle / self.nth(context, changes)).clamp_max(self.alpha)
