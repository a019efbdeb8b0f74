"""Which cells does the error change?"""

from dataclasses import dataclass

from torch import Tensor

from ..engine.learner import Transition
from .parts import Changes, Update, View


def cells(view: View, rows: Tensor, transition: Transition) -> tuple[Tensor, ...]:
    """The cells of the actions that were taken, in these rows."""
    actions = (transition.action, transition.other_action)[: 2 if view.backup.joint else 1]
    return rows, *(action.expand_as(rows) for action in actions)


@dataclass
class OneCell(Update):
    """In each touched row, the cell of the action taken moves towards the target."""

    def changes(self, view: View, transition: Transition, target: Tensor) -> Changes:
        cell = cells(view, view.rows.index, transition)
        return Changes(cell, target - view.context["q"][cell], view.rows.weight)
