"""The one temporal-difference update, which every built-in learner shares."""

from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

from ..engine.learner import Context, Layout, Learner, Observation, Transition, check_probabilities
from ..engine.memory import Memory
from ..engine.settings import Numeric, with_values
from ..errors import InputError
from .backups import Max
from .collisions import merged_change
from .encoders import Identity
from .explorers import EpsilonGreedy
from .parts import (
    Backup,
    Encoder,
    Explorer,
    Fraction,
    Part,
    Positive,
    Schedule,
    Sizes,
    Update,
    View,
)
from .schedules import Constant
from .updates import OneCell


def td_target(reward: Tensor, discount: Tensor, next_value: Tensor) -> Tensor:
    """The one-step return. `discount` is 0 where the episode truly ended."""
    return reward + discount * next_value


@dataclass
class TD(Learner):
    encoder: Encoder = field(default_factory=Identity)
    explorer: Explorer = field(default_factory=EpsilonGreedy)
    backup: Backup = field(default_factory=Max)
    schedule: Schedule = field(default_factory=Constant)
    update_rule: Update = field(default_factory=OneCell)
    gamma: Fraction = 0.9
    q_init: Numeric = 0.0

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.encoder, self.explorer, self.backup, self.schedule, self.update_rule

    @property
    def compiles(self) -> bool:
        return all(part.compiles for part in self.parts)

    def fitted(self, layout: Layout) -> Self:
        if not self.update_rule.suits(self.backup):
            update, backup = type(self.update_rule).__name__, type(self.backup).__name__
            raise InputError(f"the {update} update does not go with the {backup} backup")
        parts = {name: part for name, part in vars(self).items() if isinstance(part, Part)}
        return with_values(self, {name: part.fitted(layout) for name, part in parts.items()})

    def init(self, layout: Layout) -> dict[str, Memory]:
        rows, touched = self.encoder.size(layout)
        shape = (rows, layout.actions, layout.other_actions)[: 3 if self.backup.joint else 2]
        changes = self.update_rule.size(layout, touched)
        sizes = Sizes(layout, shape, changes, self.q_init, self.update_rule.more_axes)
        memory: dict[str, Memory] = {"q": layout.table(*shape, fill=self.q_init)}
        for part in self.parts:
            own = part.init(sizes)
            if shared := own.keys() & memory.keys():
                raise ValueError(f"the {part.kind} reuses another part's memory names: {shared}")
            memory |= own
        return memory

    def view(self, context: Context, observation: Observation) -> View:
        return View(context, observation, self.encoder, self.backup, self.explorer, self.gamma)

    def policy(self, context: Context, observation: Observation) -> Tensor:
        return self.view(context, observation).greedy

    def act(self, context: Context, observation: Observation) -> Tensor:
        return self.backup.action(self.view(context, observation))

    def update(self, context: Context, transition: Transition) -> None:
        before, after = self.view(context, transition.before), self.view(context, transition.after)
        discount = torch.where(transition.terminated, 0.0, self.gamma)
        next_value = self.update_rule.next_value(after)
        if not isinstance(next_value, Tensor):
            raise InputError("the backup must give a tensor; use amax(0) in place of max(0)")
        if next_value.shape != discount.shape:  # `view.q.max()` would mix the runs unnoticed
            raise InputError(f"the backup must give [envs, runs], not {list(next_value.shape)}")
        self.backup.look_ahead(after, transition)
        target = td_target(transition.reward, discount, next_value)
        changes = self.update_rule.changes(before, transition, target)
        step = self.schedule.step_size(context, changes) * changes.weight
        if changes.fixed_step is not None:
            step = (step + changes.fixed_step).clamp_max(1)
        context[self.update_rule.table][changes.cell] += merged_change(changes, step)
        for part in self.parts:
            part.observe(before, transition, changes)

    def check(self, context: Context) -> None:
        for part in self.parts:
            part.check(context)
        check_probabilities("the explorer's", context, lambda x: self.view(context, x).behaviour)


@dataclass
class ScaledTD(TD):
    """Learns from rewards times `reward_scale`, which sets their size beside Q's start and UCB."""

    reward_scale: Positive = 1.0

    def update(self, context: Context, transition: Transition) -> None:
        super().update(context, transition._replace(reward=self.reward_scale * transition.reward))
