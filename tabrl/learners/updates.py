"""Which cells does the error change?"""

from dataclasses import dataclass
from typing import Annotated, Self

import torch
from pydantic import Field
from torch import Tensor

from ..engine.learner import Layout, Transition
from ..engine.memory import Memory
from ..errors import InputError
from ..solvers.compiling import stored
from .backups import Max
from .parts import Backup, Changes, Fraction, Sizes, Update, View, best_actions, of_action

LONGEST_TRACE = 1024  # over all of a run's envs, whose collisions are found pairwise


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
        taken = (view.actions == transition.action).double()
        error = target - (view.q * taken).sum(0)
        rows, strength = view.rows.index[:, None], view.rows.strength[:, None]
        parts = rows, view.actions, error, strength * taken, strength * self.shared_alpha
        row, action, error, weight, shared = (
            p.flatten(0, 1) for p in torch.broadcast_tensors(*parts)
        )
        return Changes((row, action), error, weight, shared, distinct=True)


@dataclass
class TwoTables(Update):
    """Van Hasselt's double Q. A coin picks the table to change, and Q is the mean of the two.

    That table chooses the next action and the other one values it, so noise is not maximised.
    """

    table, more_axes = "q_pair", (2,)

    def suits(self, backup: Backup) -> bool:
        return type(backup) is Max

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        return {self.table: sizes.layout.table(*sizes.q, *self.more_axes, fill=sizes.q_init)}

    def next_value(self, view: View) -> Tensor:
        first, second = view.read(self.table).unbind(1)
        heads = self._heads(view)
        own, other = torch.where(heads, second, first), torch.where(heads, first, second)
        return (best_actions(own, view.legal) * other).sum(0)

    def changes(self, view: View, transition: Transition, target: Tensor) -> Changes:
        rows = view.rows.index
        cell = *cells(view, rows, transition), self._heads(view).long().expand_as(rows)
        error = target - view.context[self.table][cell]
        return Changes(cell, error, view.rows.strength, distinct=True)

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        cell = changes.cell[:-1]
        first, second = view.context[self.table][cell]
        view.context["q"][cell] = (first + second) / 2

    def _heads(self, view: View) -> Tensor:
        return view.context.uniform("table") < 0.5


@dataclass
class Traces(Update):
    """Replacing traces: the error also moves earlier cells, by `gamma * trace_decay` a step.

    Each env lists its latest `trace_length` distinct cells, newest first, so a step's cost does
    not depend on the states. The traces are cut when an episode ends, and by an action that the
    backup does not follow: with the max backup that is Watkins's Q(lambda).
    """

    trace_decay: Fraction = 0.7
    trace_length: Annotated[int, Field(ge=1, le=LONGEST_TRACE)] = 8

    def suits(self, backup: Backup) -> bool:
        return not backup.joint

    def size(self, layout: Layout, touched: int) -> int:
        if touched > 1:
            raise InputError("traces need one row for each observation, as rules='strongest' gives")
        if self.trace_length * layout.envs > LONGEST_TRACE:
            raise InputError(f"trace_length times num_envs may be at most {LONGEST_TRACE:,}")
        return self.trace_length

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        layout = sizes.layout
        length = min(self.trace_length, sizes.q[0] * sizes.q[1])
        listed = layout.register(length, layout.envs, dtype=torch.int64)
        first = torch.arange(length, device=layout.device)[:, None, None]  # distinct
        listed.data += _cell_number(layout, first // layout.actions, first % layout.actions)
        return {"trace_cells": listed, "traces": layout.register(length, layout.envs)}

    def changes(self, view: View, transition: Transition, target: Tensor) -> Changes:
        context, bits = view.context, _bits(view.context.layout)
        listed, traces = context["trace_cells"].get(), context["traces"].get()
        newest = stored(_cell_number(context.layout, view.rows.index, transition.action))
        followed = of_action(view.backup.follows(view), transition.action)
        traces = traces * stored(followed.double())

        # The newest cell goes first, and takes the place of its older entry or else of the last.
        places = torch.arange(len(listed), device=target.device)[:, None, None]
        moved = places <= stored(torch.where(listed == newest, places, len(listed)).amin(0))
        listed, traces = (
            stored(torch.where(moved, torch.cat([new, old[:-1]]), old))
            for new, old in ((newest, listed), (view.rows.strength, traces))
        )
        error = stored(target - of_action(view.q, transition.action)).expand_as(traces)
        return Changes((listed >> bits, listed & 2**bits - 1), error, traces, distinct=True)

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        context, (row, action) = view.context, changes.cell
        ended = transition.terminated | transition.truncated
        fading = stored(torch.where(ended, 0, view.gamma * self.trace_decay))
        context["trace_cells"].set(_cell_number(context.layout, row, action))
        context["traces"].set(changes.weight * fading)


def _cell_number(layout: Layout, row: Tensor, action: Tensor) -> Tensor:
    return (row << _bits(layout)) + action


def _bits(layout: Layout) -> int:
    """Of an action, in a cell's number. Compiled, a shift stays in vectors as division does not."""
    return (layout.actions - 1).bit_length()
