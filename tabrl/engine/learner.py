"""What the engine asks of a learner, and what it hands to one.

Inside a step, tensors have the runs on their last axis and the environments before it, and each
numeric setting of a learner or part is a `[runs]` tensor.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..errors import ConvergenceError
from ..games.symmetry import Symmetry
from ..solvers.compiling import stored
from .memory import Memory, Register, Table
from .streams import Stream, choose


class Observation(NamedTuple):
    state: Tensor  # [envs, runs] state numbers, or [features, envs, runs]
    legal: Tensor | None = None  # bool [actions, envs, runs]; None if all are
    other_legal: Tensor | None = None  # the same for the other player


class Transition(NamedTuple):
    """One move, from the learner's side. Tensors are `[envs, runs]`."""

    before: Observation
    action: Tensor
    other_action: Tensor
    reward: Tensor
    after: Observation  # where the move led, even if the episode then restarts
    terminated: Tensor  # a true end, with no value beyond it
    truncated: Tensor  # a time limit, which still bootstraps


class Box(NamedTuple):
    """Continuous observations: their bounds, and the env's own peaks and names if it has any."""

    low: list[float]
    high: list[float]
    peaks: list[list[float]]
    names: list[str]


class Declared(NamedTuple):
    """What a game tells a learner before play, from that learner's seat as the row player."""

    legal: Tensor | None = None  # bool [states, actions]
    other_legal: Tensor | None = None  # bool [states, other actions]
    symmetries: Sequence[Symmetry] = ()
    reward_bounds: tuple[float, float] | None = None


@dataclass(frozen=True)
class Layout:
    """The sizes of a problem, and makers of memory that fits them."""

    states: int
    actions: int
    other_actions: int
    envs: int
    runs: int
    device: torch.device
    box: Box | None = None  # in place of states
    declared: Declared = field(default_factory=Declared)
    seeds: tuple[int, ...] = ()  # of the runs; only `init` is told them

    def table(
        self, *shape: int, fill: Tensor | float = 0, dtype: torch.dtype = torch.float64
    ) -> Table:
        """`[runs, *shape]`. `fill` is a number, or one for each run."""
        fill = torch.as_tensor(fill, dtype=dtype, device=self.device).view(-1, *[1] * len(shape))
        return Table(_empty((self.runs, *shape), fill).copy_(fill))

    def register(self, *shape: int, dtype: torch.dtype = torch.float64) -> Register:
        """`[*shape, runs]`, all zero."""
        return Register(torch.zeros(*shape, self.runs, dtype=dtype, device=self.device))


def _empty(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """NumPy asks the system for huge pages, in which scattered reads are faster."""
    if not like.is_cpu:
        return like.new_empty(shape)
    return torch.from_numpy(np.empty(shape, like.detach().numpy().dtype))


@dataclass
class Context:
    """One seat's memory, clock and random numbers during one step."""

    layout: Layout
    memory: dict[str, Memory]
    clock: Tensor  # [runs], the transitions made so far
    stream: Stream
    seat: str

    def __getitem__(self, name: str) -> Any:
        """The `Table` or `Register` that `init` returned under this name."""
        return self.memory[name]

    def working(self) -> "Context":
        """In which busy runs can write too. Runs that only wait for others still cannot."""
        if (live := self["busy"].live) is None:
            return self
        working = stored(torch.where(stored(live.double()) > 0, 1, self["busy"].get())) > 0
        return replace(self, memory={name: m.masked(working) for name, m in self.memory.items()})

    def uniform(self, purpose: str, *shape: int) -> Tensor:
        """`[*shape, envs, runs]` in [0, 1), independent of other purposes, steps, seats, runs."""
        if shape:
            first, *rest = shape
            return torch.stack([self.uniform(f"{purpose}/{n}", *rest) for n in range(first)])
        return self.stream.uniform(f"{self.seat}/{purpose}")

    def normal(self, purpose: str, *shape: int) -> Tensor:
        """The same, from the standard normal distribution."""
        return 2**0.5 * torch.erfinv(2 * self.uniform(purpose, *shape) - (1 - 2.0**-52))


class Learner(ABC):
    """A dataclass whose float fields are settings that can be swept.

    A learner that cannot always finish an update in one call keeps a `[runs]` register named
    "busy". A busy run makes no move and ignores writes, except through `context.working()`.
    """

    default_envs: ClassVar[int] = 1  # `num_envs` on a finite game, unless the user gives it

    @property
    def compiles(self) -> bool:
        """False if a step calls code outside torch, which then runs eagerly without a warning."""
        return True

    def fitted(self, layout: Layout) -> Self:
        """A copy with whatever depends on the problem alone, prepared once. It may raise."""
        return self

    @abstractmethod
    def init(self, layout: Layout) -> dict[str, Memory]:
        """All that the learner remembers. A table named "q" becomes `result.q`."""

    @abstractmethod
    def policy(self, context: Context, observation: Observation) -> Tensor:
        """`[actions, envs, runs]`: how it would play, leaving out exploration."""

    def act(self, context: Context, observation: Observation) -> Tensor:
        """`[envs, runs]`: the actions to take while learning."""
        return choose(self.policy(context, observation), context.uniform("action"))

    @abstractmethod
    def update(self, context: Context, transition: Transition) -> None:
        """Learn from one transition in each environment."""

    def tables(self, context: Context) -> dict[str, Tensor]:
        """Results that it does not store as they are, each `[runs, ...]`: a network's "q"."""
        return {}

    def curves(self, context: Context) -> dict[str, Tensor]:
        """Its own measures to log, each `[runs]`. It is called between steps, and may not write."""
        return {}

    def diverged(self, context: Context) -> Tensor:
        """bool `[runs]`: those whose numbers are no longer finite. Their results become NaN."""
        if "q" not in context.memory:
            return torch.zeros_like(context.clock, dtype=torch.bool)
        return ~context["q"].data.flatten(1).sum(1).isfinite()  # a sum needs no copy of the table

    def check(self, context: Context) -> None:
        """Raise if learning has gone wrong. It is called between steps, so it may branch."""
        check_probabilities("the policy's", context, lambda seen: self.policy(context, seen))


def check_probabilities(whose: str, context: Context, of: Callable[[Observation], Tensor]) -> None:
    """NaN would pass for action 0, and logits for weights, so a sample is looked at."""
    first = Observation(torch.zeros_like(context.clock)[None])
    if context.layout.states and not (of(first) >= 0).all():
        raise ConvergenceError(f"{whose} probabilities are negative or NaN")
