"""A batch of runs: their players, their memory, and how to reach both from inside a step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from ..errors import ConvergenceError, InputError
from ..solvers.compiling import Tensors
from .learner import Context, Layout, Learner, Observation
from .memory import Memory, Register
from .settings import with_values
from .streams import Stream, keys

Unit = Literal["steps", "episodes"]

LONGEST_EPISODE = 1_000_000  # moves, after which a count of episodes is given up
CACHED_CELLS = 2**17  # of a policy, worked out at once


def endless_episode() -> ConvergenceError:
    return ConvergenceError(
        f"an episode has not ended in {LONGEST_EPISODE:,} moves; give the env a time limit"
    )


class Player(NamedTuple):
    learner: Learner
    settings: dict[str, list[float]]  # by path, a value for each run


class Seated(NamedTuple):
    """A learner whose settings are tensors, with its context for one step."""

    learner: Learner
    context: Context


class Batch(ABC):
    """All state is in `tensors`, under names such as "row/q", and `step` advances it in place."""

    def __init__(
        self, players: dict[str, Player], layouts: dict[str, Layout], seeds: list[int], unit: Unit
    ) -> None:
        self.layouts, self.unit = layouts, unit
        self.players = {
            seat: Player(learner.fitted(layouts[seat]), settings)
            for seat, (learner, settings) in players.items()
        }
        self.layout = layout = next(iter(layouts.values()))
        self.memory: dict[str, Memory] = {
            "key": Register(keys(torch.tensor(seeds, device=layout.device))),
            "clock": layout.register(dtype=torch.int64),
        }
        self.seeds = seeds
        self.memory |= self._untrained()
        self.busy = [f"{seat}/busy" for seat in players if f"{seat}/busy" in self.memory]
        self.diverged = torch.zeros(len(seeds), dtype=torch.bool, device=layout.device)

    def _untrained(self) -> dict[str, Memory]:
        memory: dict[str, Memory] = {}
        for seat, (learner, settings) in self.players.items():
            layout = replace(self.layouts[seat], seeds=tuple(self.seeds))
            values = torch.tensor([*settings.values()], dtype=torch.float64, device=layout.device)
            if settings:
                memory[f"{seat}/settings"] = Register(values)
            learner = with_values(learner, dict(zip(settings, values, strict=True)))
            for name, own in learner.init(layout).items():
                if not isinstance(own, Memory):
                    raise InputError(f"init must make {name!r} by layout.table or layout.register")
                memory[f"{seat}/{name}"] = own
        return memory

    @property
    def tensors(self) -> Tensors:
        return {name: memory.data for name, memory in self.memory.items()}

    @abstractmethod
    def step(self, tensors: Tensors) -> None:
        """One move of every run. It may use no tensor of the batch but those passed in."""

    @abstractmethod
    def advancing(self, goal: int, repeat: Callable[[int], None]) -> Iterator[None]:
        """Bring every run to `goal` steps or episodes. `repeat(n)` must call `step` n times.

        It yields often, at moments when `state` may be saved.
        """

    def advance(self, goal: int, repeat: Callable[[int], None]) -> None:
        for _ in self.advancing(goal, repeat):
            pass

    @abstractmethod
    def reached(self) -> int:
        """The steps or episodes of the run that is furthest behind."""

    def state(self) -> dict[str, Any]:
        """All that a fresh batch needs to go on from here. The tensors are not copies."""
        changing = {name: m.data for name, m in self.memory.items() if m.batch_axis is not None}
        return {"tensors": changing, "diverged": self.diverged}

    def restore(self, state: dict[str, Any]) -> None:
        for name, tensor in state["tensors"].items():
            self.memory[name].data.copy_(tensor)
        self.diverged.copy_(state["diverged"])

    @abstractmethod
    def tally(self, seat: str) -> dict[str, Tensor]:
        """Each run's totals so far, from one seat's side: "episodes", "returns" and others."""

    def close(self) -> None:  # noqa: B027
        """Release what the envs hold."""

    def bind(self, tensors: Tensors, live: Tensor | None) -> dict[str, Memory]:
        return {name: type(memory)(tensors[name], live) for name, memory in self.memory.items()}

    def stream(self, tensors: Tensors) -> Stream:
        each_env = torch.arange(self.layout.envs, device=self.layout.device)[:, None]
        return Stream(tensors["key"], tensors["clock"] + each_env)

    def seat(self, seat: str, memory: dict[str, Memory], stream: Stream) -> Seated:
        learner, settings = self.players[seat]
        prefix = f"{seat}/"
        own = {
            name.removeprefix(prefix): m for name, m in memory.items() if name.startswith(prefix)
        }
        if settings:
            learner = with_values(
                learner, dict(zip(settings, own.pop("settings").data, strict=True))
            )
        clock = memory["clock"].data
        layout = replace(self.layouts[seat], runs=clock.shape[0])
        return Seated(learner, Context(layout, own, clock, stream, seat))

    def between_steps(self, seat: str) -> Seated:
        return self.seat(seat, self.memory, self.stream(self.tensors))

    def policy(self, seat: str, observation: Observation) -> Tensor:
        """`[runs, observations, actions]`, for observations laid out as `[..., count, runs]`."""
        learner, context = self.between_steps(seat)
        return learner.policy(context, observation).permute(2, 1, 0).contiguous()

    @abstractmethod
    def observed(self, seat: str, state: Tensor) -> Observation:
        """How the seat sees states `[count, runs]`, with their legal actions."""

    def tabular_policy(self, seat: str) -> Tensor:
        """`[runs, states, actions]`."""
        layout = self.layouts[seat]
        states = torch.arange(layout.states, device=layout.device)[:, None]
        size = max(1, CACHED_CELLS // (layout.runs * layout.actions))
        seen = (self.observed(seat, some.expand(-1, layout.runs)) for some in states.split(size))
        return torch.cat([self.policy(seat, observation) for observation in seen], 1)

    def tables(self, seat: str) -> dict[str, Tensor]:
        """A player's tables and its policy, on the CPU, with the runs first."""
        learner, context = self.between_steps(seat)
        tables = {name: m.data for name, m in context.memory.items() if m.batch_axis == 0}
        tables |= learner.tables(context)
        tables["policy"] = self.tabular_policy(seat)
        return {name: table.cpu() for name, table in tables.items()}

    def check(self) -> None:
        """A run that diverged is marked and starts afresh, so that its NaNs stop no other."""
        seated = [self.between_steps(seat) for seat in self.players]
        broken = torch.stack([learner.diverged(context) for learner, context in seated]).any(0)
        if broken.any():
            self.diverged |= broken
            for name, fresh in self._untrained().items():
                if (axis := fresh.batch_axis) is not None:
                    own = self.memory[name].data.movedim(axis, 0)
                    own[broken] = fresh.data.movedim(axis, 0)[broken]
        for learner, context in seated:
            learner.check(context)
