"""The step of a finite game: both players act, the game moves, and both learn."""

from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

import torch
from torch import Tensor

from ..errors import InputError
from ..games import MarkovGame
from ..games.sampling import Sampler
from ..solvers.compiling import Tensors
from . import masks
from .batch import LONGEST_EPISODE, Batch, Player, Unit, endless_episode
from .learner import Declared, Layout, Observation, Transition
from .memory import Register, SharedTable
from .streams import Stream

TALLIES = ("episodes", "wins", "losses", "returns")
SEATS = ("row", "col")
STRIDE_SECONDS = 0.25


def _layout(game: MarkovGame, envs: int, runs: int) -> Layout:
    declared = Declared(game.legal_row, game.legal_col, game.symmetries, game.reward_bounds)
    return Layout(*game.shape, envs, runs, game.start.device, declared=declared)


class Match(Batch):
    """`players` holds "row", "col" or both; an empty seat takes its one action."""

    def __init__(
        self,
        game: MarkovGame,
        players: dict[str, Player],
        seeds: list[int],
        envs: int = 1,
        unit: Unit = "steps",
    ) -> None:
        layouts = {seat: _layout(game.seen_from(seat), envs, len(seeds)) for seat in SEATS}
        super().__init__(players, layouts, seeds, unit)
        self.time_limit = game.time_limit
        self.stride = 25  # the most calls between two yields; it grows while they are quick
        if unit == "episodes" and not (
            game.time_limit or (game.done * game.probability)[game.legal].any()
        ):
            raise InputError("this game's episodes never end; give steps in place of episodes")

        sampler, layout = Sampler.of(game), self.layout
        before_time = torch.arange(-envs, 0, device=layout.device)[:, None]
        first = Stream(self.memory["key"].data, before_time).uniform("start")
        self.memory |= {f"game/{name}": SharedTable(t) for name, t in sampler._asdict().items()}
        for seat, mask in zip(SEATS, (game.legal_row, game.legal_col), strict=True):
            if mask is not None:
                self.memory[f"game/legal_{seat}"] = SharedTable(masks.packed(mask))
                self.memory[f"illegal_{seat}"] = layout.register(envs, dtype=torch.int64)
        self.memory["state"] = Register(sampler.start(first))
        self.memory["earned"] = layout.register(envs)  # in the episode under way
        # Wins, losses and returns are the row player's.
        self.memory |= {name: layout.register(envs, dtype=torch.int64) for name in TALLIES[:3]}
        self.memory["returns"] = layout.register(envs)
        if layout.other_actions == 1:  # alone, the best episode is of interest too
            self.memory["best"] = Register(layout.register(envs).data - torch.inf)
        if game.time_limit:
            self.memory["age"] = layout.register(envs, dtype=torch.int64)
        # Runs that can fall out of step each stop by themselves, at `goal`.
        self.in_step = not self.busy and unit == "steps"
        if not self.in_step:
            self.memory["goal"] = layout.register(dtype=torch.int64)

    def step(self, tensors: Tensors) -> None:
        memory: dict[str, Any] = self.bind(tensors, self._live(tensors))
        game = Sampler(*(tensors[f"game/{name}"] for name in Sampler._fields))
        stream = self.stream(tensors)
        seated = {seat: self.seat(seat, memory, stream) for seat in self.players}

        state = memory["state"].get()
        before = self._observations(tensors, state)
        actions = {
            seat: learner.act(context, before[seat]) for seat, (learner, context) in seated.items()
        }
        a, b = (actions.get(seat, torch.zeros_like(state)) for seat in SEATS)
        for seat, action in actions.items():
            if (name := f"game/legal_{seat}") in memory:
                memory[f"illegal_{seat}"].add(masks.is_illegal(memory[name], state, action))
        after, reward, terminated = game.step(state, a, b, stream.uniform("outcome"))

        truncated = torch.zeros_like(terminated)
        if self.time_limit:
            age = memory["age"].get() + 1
            truncated = age >= self.time_limit
            memory["age"].set(torch.where(terminated | truncated, 0, age))
        ended = terminated | truncated

        arrived = self._observations(tensors, after)
        for seat, (learner, context) in seated.items():
            own = (a, b, reward) if seat == "row" else (b, a, -reward)
            move = Transition(before[seat], *own, arrived[seat], terminated, truncated)
            learner.update(context, move)

        earned = memory["earned"].get() + reward
        memory["episodes"].add(ended)
        memory["wins"].add(terminated & (reward > 0))
        memory["losses"].add(terminated & (reward < 0))
        memory["returns"].add(torch.where(ended, earned, 0.0))
        if "best" in memory:
            best = memory["best"].get()
            memory["best"].set(torch.where(ended, torch.maximum(best, earned), best))
        memory["earned"].set(torch.where(ended, 0.0, earned))
        memory["state"].set(torch.where(ended, game.start(stream.uniform("start")), after))
        memory["clock"].add(self.layout.envs)

    def advancing(self, goal: int, repeat: Callable[[int], None]) -> Iterator[None]:
        tensors, idle = self.tensors, 0
        if not self.in_step:
            tensors["goal"].fill_(goal)
        while (missing := goal - self.reached()) > 0 or self._busy(tensors):
            before, started = self._progress(tensors).clone(), perf_counter()
            calls = -(-missing // self.layout.envs)
            calls = min(self.stride, calls if self.in_step else max(calls, 2 + idle // 2))
            repeat(calls)
            stuck = (before < goal) & (self._progress(tensors) == before)
            idle = idle + calls if stuck.any() else 0
            if idle > LONGEST_EPISODE:
                raise endless_episode()
            if calls == self.stride and perf_counter() - started < STRIDE_SECONDS:
                self.stride *= 2
            yield

    def check(self) -> None:
        super().check()  # which clears the counts of runs that diverged
        for seat in self.players:
            if (name := f"illegal_{seat}") in self.memory and self.memory[name].data.any():
                raise InputError(
                    f"the {seat} player took an illegal action; its policy and its explorer must "
                    "give no probability to those that `legal` leaves out"
                )

    def reached(self) -> int:
        return int(self._progress(self.tensors).min())

    def observed(self, seat: str, state: Tensor) -> Observation:
        return self._observations(self.tensors, state)[seat]

    def tally(self, seat: str) -> dict[str, Tensor]:
        episodes, wins, losses, returns = (self.memory[name].data.sum(0) for name in TALLIES)
        totals = (wins, losses, returns) if seat == "row" else (losses, wins, -returns)
        tally = dict(zip(TALLIES, (episodes, *totals), strict=True))
        if "best" in self.memory and seat == "row":
            tally["best"] = self.memory["best"].data.amax(0)
        return tally

    def _observations(self, tensors: Tensors, state: Tensor) -> dict[str, Observation]:
        """What each seat sees."""
        row, col = (
            masks.unpacked(SharedTable(tensors[name])[state], self.layouts[seat].actions)
            if (name := f"game/legal_{seat}") in tensors
            else None
            for seat in SEATS
        )
        return {"row": Observation(state, row, col), "col": Observation(state, col, row)}

    def _progress(self, tensors: Tensors) -> Tensor:
        return tensors["clock"] if self.unit == "steps" else tensors["episodes"].sum(0)

    def _busy(self, tensors: Tensors) -> bool:
        return any(tensors[name].any() for name in self.busy)

    def _live(self, tensors: Tensors) -> Tensor | None:
        if self.in_step:
            return None
        live = self._progress(tensors) < tensors["goal"]
        for name in self.busy:
            live = live & (tensors[name] == 0)
        return live
