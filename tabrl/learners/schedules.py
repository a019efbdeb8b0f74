"""How large is this step?"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Context, Transition
from ..engine.memory import Memory
from .collisions import cell_total
from .parts import Changes, Fraction, Schedule, Sizes, StepSize, View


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
class ByVisits(Schedule):
    """`alpha * n ** -power` on a cell's nth update."""

    alpha: StepSize = 1.0
    power: Fraction = 0.7

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        return {"updates": sizes.layout.table(*sizes.q, dtype=torch.int64)}

    def step_size(self, context: Context, changes: Changes) -> Tensor:
        return self.alpha * (context["updates"][changes.cell] + 1).double() ** -self.power

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        view.context["updates"][changes.cell] += cell_total(changes, (changes.weight > 0).long())
