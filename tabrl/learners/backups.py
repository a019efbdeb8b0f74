"""What is the next state worth?"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Transition
from ..engine.memory import Memory
from .parts import Backup, Sizes, View, of_action

NONE = -1  # in place of an action, when an episode begins


@dataclass
class Max(Backup):
    """Q-learning's backup: the best legal action."""

    def value(self, view: View) -> Tensor:
        return torch.where(view.legal, view.q, -torch.inf).amax(0)


@dataclass
class Expected(Backup):
    """Expected SARSA's backup: the mean over the exploring policy."""

    def value(self, view: View) -> Tensor:
        return (view.behaviour * view.q).sum(0)

    def follows(self, view: View) -> Tensor:
        return view.legal


@dataclass
class OnPolicy(Expected):
    """SARSA's backup: one action of the exploring policy, which is then the next to be taken."""

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        planned = sizes.layout.register(sizes.layout.envs, dtype=torch.int64)
        planned.data.fill_(NONE)
        return {"planned": planned}

    def value(self, view: View) -> Tensor:
        return of_action(view.q, view.next_action)

    def look_ahead(self, view: View, transition: Transition) -> None:
        ended = transition.terminated | transition.truncated
        view.context["planned"].set(torch.where(ended, NONE, view.next_action))

    def action(self, view: View) -> Tensor:
        planned = view.context["planned"].get()
        return torch.where(planned == NONE, super().action(view), planned)
