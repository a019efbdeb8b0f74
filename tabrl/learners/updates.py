"""Which cells does the error change?"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from ..engine.learner import Layout, Transition
from ..errors import InputError
from .parts import Changes, Fraction, Update, View


def cells(view: View, rows: Tensor, transition: Transition) -> tuple[Tensor, ...]:
    """The cells of the actions that were taken, in these rows."""
    actions = (transition.action, transition.other_action)[: 2 if view.backup.joint else 1]
    return rows, *(action.expand_as(rows) for action in actions)


@dataclass
class OneCell(Update):
    """In each touched row, the cell of the action taken moves towards the target."""

    def changes(self, view: View, transition: Transition, target: Tensor) -> Changes:
        cell = cells(view, view.rows.index, transition)
        return Changes(cell, target - view.context["q"][cell], view.rows.strength, distinct=True)


@dataclass
class Blended(Update):
    """The touched rows share the error of their blend, as in gradient descent.

    With `shared_alpha`, all the actions of those rows also move by that step. It learns what a
    state is worth faster, and leaves the differences between actions to `alpha`.
    """

    shared_alpha: Fraction = 0.0

    def fitted(self, layout: Layout) -> Self:
        if layout.other_actions > 1:
            raise InputError("the blended update is for envs with one player")
        return self

    def size(self, layout: Layout, touched: int) -> int:
        return touched * layout.actions

    def changes(self, view: View, transition: Transition, target: Tensor) -> Changes:
        actions = torch.arange(len(view.q), device=target.device)[:, None, None]
        taken = (actions == transition.action).double()
        error = target - (view.q * taken).sum(0)
        rows, strength = view.rows.index[:, None], view.rows.strength[:, None]
        parts = rows, actions, error, strength * taken, strength * self.shared_alpha
        row, action, error, weight, shared = (
            p.flatten(0, 1) for p in torch.broadcast_tensors(*parts)
        )
        return Changes((row, action), error, weight, shared, distinct=True)
