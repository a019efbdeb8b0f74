"""The five kinds of part that a temporal-difference learner is made of, and what they see."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple, Self

import torch
from pydantic import Field
from torch import Tensor

from ..engine.learner import Context, Layout, Observation, Transition
from ..engine.memory import Memory
from ..engine.settings import Numeric
from ..engine.streams import choose
from ..errors import InputError
from ..solvers.compiling import stored

Fraction = Annotated[Numeric, Field(ge=0, le=1)]
StepSize = Annotated[Numeric, Field(gt=0, le=1)]
Positive = Annotated[Numeric, Field(gt=0)]


class Rows(NamedTuple):
    """The distinct rows of a table that an observation touches, each `[touched, envs, runs]`."""

    index: Tensor  # type: ignore[assignment]
    weight: Tensor  # in reading the table; they sum to 1
    strength: Tensor  # in learning

    def strongest(self) -> Tensor:
        """`[envs, runs]`: the row of the largest weight, and of several the last."""
        return torch.where(self.weight == self.weight.amax(0), self.index, 0).amax(0)


class Changes(NamedTuple):
    """Cells of Q to move by `(alpha * weight + fixed_step) * error`.

    Tensors are `[changes, envs, runs]`.
    """

    cell: tuple[Tensor, ...]  # the row and the action, then the other's action if Q is joint
    error: Tensor
    weight: Tensor
    fixed_step: Tensor | None = None
    distinct: bool = False  # a promise that one env's cells never repeat, which saves a search


@dataclass(frozen=True)
class Sizes:
    """What a part needs in order to make its memory."""

    layout: Layout
    q: tuple[int, ...]  # [rows, actions], or [rows, actions, other actions] if Q is joint
    changes: int  # the cells that one transition changes
    q_init: Numeric
    more_axes: tuple[int, ...] = ()  # that a change's cell has beyond Q's


@dataclass
class View:
    """What a learner knows about one observation. Each quantity is computed on first use."""

    context: Context
    observation: Observation
    encoder: "Encoder"
    backup: "Backup"
    explorer: "Explorer"
    gamma: Numeric = 1.0

    @cached_property
    def rows(self) -> Rows:
        return self.encoder.encode(self.context, self.observation.state)

    def read(self, table: str) -> Tensor:
        """A table's entries here: its touched rows, weighted and summed."""
        return (self.context[table][self.rows.index] * self.rows.weight).sum(-3)

    @cached_property
    def q(self) -> Tensor:
        """`[actions, envs, runs]`, or `[actions, other actions, envs, runs]` if Q is joint."""
        return self.read("q")

    @cached_property
    def scores(self) -> Tensor:
        """`[actions, envs, runs]`: Q, and if it is joint, against the other's best legal reply."""
        if not self.backup.joint:
            return self.q
        replies = self.observation.other_legal
        return (self.q if replies is None else torch.where(replies, self.q, torch.inf)).amin(1)

    @cached_property
    def actions(self) -> Tensor:
        """`[actions, 1, 1]`: their numbers."""
        layout = self.context.layout
        return torch.arange(layout.actions, device=layout.device)[:, None, None]

    @cached_property
    def legal(self) -> Tensor:
        """bool `[actions, envs, runs]`."""
        if self.observation.legal is not None:
            return self.observation.legal
        row = self.rows.index[0]
        return row.new_ones(self.context.layout.actions, *row.shape, dtype=torch.bool)

    @cached_property
    def greedy(self) -> Tensor:
        """`[actions, envs, runs]`: the policy without exploration."""
        return self.backup.policy(self)

    @cached_property
    def behaviour(self) -> Tensor:
        """`[actions, envs, runs]`: the policy with exploration."""
        probabilities = self.explorer.probabilities(self)
        if probabilities.ndim != 3 or len(probabilities) != self.context.layout.actions:
            raise InputError(
                f"the explorer must give [actions, envs, runs], not {list(probabilities.shape)}"
            )
        return probabilities

    @cached_property
    def next_action(self) -> Tensor:
        """`[envs, runs]`: a draw from `behaviour`, for the observation that a move has led to."""
        return choose(self.behaviour, self.context.uniform("next action"))


def evenly(chosen: Tensor) -> Tensor:
    """Equal probabilities for the actions marked in bool `[actions, ...]`."""
    weights = chosen.double()
    return weights * stored(1 / weights.sum(0))


def of_action(values: Tensor, action: Tensor) -> Tensor:
    """From `[actions, envs, runs]`, each env's entry for its own action."""
    first, *rest = values
    for number, value in enumerate(rest, 1):  # compiled, it stays in vectors as `gather` does not
        first = torch.where(action == number, value, first)
    return first


def best_actions(scores: Tensor, legal: Tensor) -> Tensor:
    """Equal probabilities for the legal actions with the highest score."""
    scores = stored(torch.where(legal, scores, -torch.inf))
    return evenly(scores == stored(scores.amax(0)))


class Part:
    """A dataclass whose float fields are settings that can be swept."""

    kind: ClassVar[str]  # the keyword of `train` that replaces it

    @property
    def compiles(self) -> bool:
        return True

    def fitted(self, layout: Layout) -> Self:
        """A copy with whatever depends on the problem alone, prepared once. It may raise."""
        return self

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        """The part's own memory."""
        return {}

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        """Bring that memory up to date, after Q has been written."""

    def check(self, context: Context) -> None:
        """Raise if learning has gone wrong. It is called between steps, so it may branch."""


class Encoder(Part, ABC):
    """Which rows does an observation touch, and how strongly?"""

    kind = "encoder"

    @abstractmethod
    def size(self, layout: Layout) -> tuple[int, int]:
        """The rows of the table, and how many of them one observation touches."""

    @abstractmethod
    def encode(self, context: Context, state: Tensor) -> Rows: ...


class Explorer(Part, ABC):
    """Which action?"""

    kind = "explorer"

    @abstractmethod
    def probabilities(self, view: View) -> Tensor:
        """`[actions, envs, runs]`."""


class Backup(Part, ABC):
    """What is the next state worth?"""

    kind = "backup"
    joint: ClassVar[bool] = False  # whether Q has an axis for the other player's action

    @abstractmethod
    def value(self, view: View) -> Tensor:
        """`[envs, runs]`."""

    def policy(self, view: View) -> Tensor:
        """`[actions, envs, runs]`. By default the best actions; of a joint Q, at their worst."""
        return best_actions(view.scores, view.legal)

    def follows(self, view: View) -> Tensor:
        """bool `[actions, envs, runs]`: the actions of the policy whose value it backs up."""
        return best_actions(view.scores, view.legal) > 0

    def action(self, view: View) -> Tensor:
        """`[envs, runs]`: the actions to take. A backup may have drawn them in `look_ahead`."""
        return choose(view.behaviour, view.context.uniform("action"))

    def look_ahead(self, view: View, transition: Transition) -> None:
        """See where the move led, before Q is written."""


class Schedule(Part, ABC):
    """How large is this step?"""

    kind = "schedule"

    @abstractmethod
    def step_size(self, context: Context, changes: Changes) -> Tensor:
        """Broadcasts to `[changes, envs, runs]`."""


class Update(Part, ABC):
    """Which cells does the error change?"""

    kind = "update"
    table: ClassVar[str] = "q"  # where its changes are made
    more_axes: ClassVar[tuple[int, ...]] = ()  # that this table has beyond Q's

    def suits(self, backup: Backup) -> bool:
        return True

    def next_value(self, view: View) -> Tensor:
        """`[envs, runs]`. An update with tables of its own may read it from them."""
        return view.backup.value(view)

    def size(self, layout: Layout, touched: int) -> int:
        """How many cells one transition changes, when its observation touches this many rows."""
        return touched

    @abstractmethod
    def changes(self, view: View, transition: Transition, target: Tensor) -> Changes: ...
