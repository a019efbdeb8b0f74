"""Fuzzy Q-learning that also moves its sets."""

from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

from ..engine.learner import Context, Layout, Transition
from ..engine.memory import Memory, Table
from ..errors import InputError
from .explorers import EpsilonGreedy
from .fuzzy_encoder import Fuzzy
from .gradient import GradientLearner, NonNegative
from .parts import Encoder, Explorer, Fraction, Schedule, Update, of_action
from .schedules import Constant
from .td import ScaledTD, td_target
from .updates import Blended


@dataclass
class AdaptiveFuzzyQ(GradientLearner, ScaledTD):
    """The table learns by its TD update, and the sets descend the same squared error.

    `residual` is the share of the target's gradient that they follow too: with none, they chase the
    target and can drift far off. The error says nothing about a set that no input reaches, so
    `coverage` also draws the sets to where the inputs are. With `lr = 0` they stay as they are.
    """

    encoder: Encoder = field(default_factory=lambda: Fuzzy(combine="product", rules="blend"))
    explorer: Explorer = field(default_factory=lambda: EpsilonGreedy(0.05))
    schedule: Schedule = field(default_factory=lambda: Constant(0.2))
    update_rule: Update = field(default_factory=Blended)
    gamma: Fraction = 0.99
    lr: NonNegative = 0.003
    lr_decay: NonNegative = 0.001
    residual: Fraction = 1.0
    coverage: NonNegative = 50.0

    @property
    def compiles(self) -> bool:
        return super().compiles and all(part.compiles for part in self.parts)

    @property
    def _fuzzy(self) -> Fuzzy:
        if not isinstance(self.encoder, Fuzzy) or self.encoder.rules != "blend":
            raise InputError("adaptive-fuzzy-q needs the fuzzy encoder with rules='blend'")
        return self.encoder

    def fitted(self, layout: Layout) -> Self:
        return ScaledTD.fitted(super().fitted(layout), layout)

    def parameters(self, layout: Layout) -> dict[str, Table]:
        return self._fuzzy.parameters(layout)

    def init(self, layout: Layout) -> dict[str, Memory]:
        return ScaledTD.init(self, layout) | super().init(layout)

    def loss(self, context: Context, transition: Transition) -> Tensor:
        later = self.update_rule.next_value(self.view(context, transition.after))
        later = later.detach() + self.residual * (later - later.detach())
        discount = torch.where(transition.terminated, 0.0, self.gamma)
        target = td_target(self.reward_scale * transition.reward, discount, later)
        q = of_action(self.view(context, transition.before).scores, transition.action)
        misplaced = self._fuzzy.misplacement(context, transition.before.state)
        # Weighted by the mean error, so that `coverage` does not depend on the rewards' unit.
        pull = self.coverage * context["loss"].get() * (misplaced - misplaced.detach())
        return (target - q).square() / 2 + pull

    def update(self, context: Context, transition: Transition) -> None:
        ScaledTD.update(self, context, transition)
        super().update(context, transition)

    def curves(self, context: Context) -> dict[str, Tensor]:
        own = ScaledTD.curves(self, context) | super().curves(context)
        return own | self._fuzzy.knot_curves(context)

    def check(self, context: Context) -> None:
        ScaledTD.check(self, context)
        super().check(context)
