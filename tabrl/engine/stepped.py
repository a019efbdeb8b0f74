"""The step for envs outside torch: they move in Python, then the learners learn and act."""

import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..solvers.compiling import Tensors
from ..stepped_env import Episode, SteppedEnv
from .batch import LONGEST_EPISODE, Batch, Player, Unit, endless_episode
from .learner import Layout, Observation, Transition
from .memory import Register
from .streams import choose

OTHER = {"row": "col", "col": "row"}
TALLIES = ("episodes", "returns", "wins", "losses", "best", "worst")  # the row player's


def alone(layout: Layout, state: Tensor, legal: Tensor) -> Observation:
    """An observation in which nothing is known of the other player's mask."""
    other = legal.new_ones(layout.other_actions, *legal.shape[1:])
    return Observation(state, legal, other if layout.other_actions > 1 else None)


class Stepped(Batch):
    """Observations come in as "after", where the last move led, and "now", after any reset.

    A seat with no player takes random legal actions.
    """

    def __init__(
        self,
        env: SteppedEnv,
        players: dict[str, Player],
        seeds: list[int],
        envs: int = 1,
        unit: Unit = "steps",
    ) -> None:
        self.env, self.seeds, self.seats = env, seeds, env.spaces.seats
        runs = len(seeds)
        layouts = {seat: env.spaces.seen_from(seat).layout(envs, runs) for seat in self.seats}
        super().__init__(players, layouts, seeds, unit)
        self.last_legal = {}
        for seat, layout in layouts.items():
            for moment in ("before", "after", "now"):
                self.memory[f"{moment}.{seat}"] = (
                    layout.register(len(layout.box.low), envs)
                    if layout.box
                    else layout.register(envs, dtype=torch.int64)
                )
                legal = layout.register(layout.actions, envs).data + 1
                self.memory[f"{moment}.{seat}.legal"] = Register(legal)
            self.memory[f"action.{seat}"] = layout.register(envs, dtype=torch.int64)
            self.last_legal[seat] = np.ones((runs, layout.states, layout.actions), dtype=bool)
        self.memory["outcome"] = self.layout.register(3, envs)  # reward, terminated, truncated
        self.memory["moved"] = self.layout.register()
        self.arrays = {name: tensor.detach().numpy() for name, tensor in self.tensors.items()}
        self.episodes: list[list[Episode]] = []  # by run and env; made when first needed
        self.begun = np.zeros((runs, envs), dtype=int)
        self.totals = {name: np.zeros(runs) for name in TALLIES}
        self.totals["best"][:], self.totals["worst"][:] = -np.inf, np.inf

    def step(self, tensors: Tensors) -> None:
        due = tensors["moved"] > 0
        memory: dict[str, Any] = self.bind(tensors, due)
        for name in self.busy:
            due = due | (tensors[name] != 0)
        reward, terminated, truncated = tensors["outcome"]
        for seat in self.players:
            learner, context = self.seat(seat, memory, self.stream(tensors))
            own = tensors[f"action.{seat}"]
            other = tensors.get(f"action.{OTHER[seat]}", torch.zeros_like(own))
            before, after = (_seen(tensors, moment, seat) for moment in ("before", "after"))
            paid = reward if seat == "row" else -reward
            move = Transition(before, own, other, paid, after, terminated > 0, truncated > 0)
            learner.update(context, move)
        memory["clock"].add(self.layout.envs)
        for name in self.busy:  # a run acts only once its update is finished
            due = due & (tensors[name] == 0)
        self._act(tensors, self.bind(tensors, due))

    def _act(self, tensors: Tensors, memory: dict[str, Any]) -> None:
        stream = self.stream(tensors)
        for seat in self.seats:
            now = _seen(tensors, "now", seat)
            if seat in self.players:
                learner, context = self.seat(seat, memory, stream)
                action = learner.act(context, now)
            else:
                action = choose(tensors[f"now.{seat}.legal"], stream.uniform(f"{seat}/action"))
            memory[f"action.{seat}"].set(action)
            for name in (seat, f"{seat}.legal"):
                memory[f"before.{name}"].set(tensors[f"now.{name}"])

    def advancing(self, goal: int, repeat: Callable[[int], None]) -> Iterator[None]:
        if not self.episodes:
            self._begin_all()
            self._act(self.tensors, self.memory)
        moved = self.arrays["moved"]
        while behind := [run for run, reached in enumerate(self._progress()) if reached < goal]:
            moved[:] = 0
            actions = [self.arrays[f"action.{seat}"].T.tolist() for seat in self.seats]
            for run in behind:
                moved[run] = 1
                for env, own in enumerate(zip(*[seat[run] for seat in actions], strict=True)):
                    self._move(run, env, own)
            repeat(1)
            while any(self.arrays[name].any() for name in self.busy):
                moved[:] = 0
                repeat(1)
            yield

    def reached(self) -> int:
        return int(min(self._progress()))

    def _progress(self) -> list[float]:
        return (self.arrays["clock"] if self.unit == "steps" else self.totals["episodes"]).tolist()

    def state(self) -> dict[str, Any]:
        """An env cannot be saved, so the actions of its episode under way stand for it."""
        return super().state() | {
            "records": [torch.from_numpy(array) for array in self._records()],
            "actions": [[torch.tensor(e.actions) for e in own] for own in self.episodes],
        }

    def _records(self) -> list[np.ndarray]:
        return [self.begun, *self.last_legal.values(), *self.totals.values()]

    def restore(self, state: dict[str, Any]) -> None:
        for array, saved in zip(self._records(), state["records"], strict=True):
            array[:] = saved.numpy()
        self.begun -= 1
        self._begin_all()
        for run, env in np.ndindex(self.begun.shape):
            episode = self.episodes[run][env]
            for actions in state["actions"][run][env].view(-1, len(self.seats)).tolist():
                if not episode.over:
                    episode.step(*actions)
            if episode.over:
                self.episodes[run][env] = self._begin(episode.env, run, env)
            self._show("now", self.episodes[run][env], run, env)
        replayed = {name: x.clone() for name, x in self.tensors.items() if name.startswith("now.")}
        super().restore(state)
        for seat, saved in zip(self.seats, state["records"][1:], strict=False):
            self.last_legal[seat][:] = saved.numpy()
        if not all(tensor.equal(self.tensors[name]) for name, tensor in replayed.items()):
            logging.getLogger("tabrl").warning(
                "The env did not repeat its episodes from their seeds and actions, so this will "
                "differ from an unbroken run."
            )
            super().restore(state | {"tensors": replayed})
            self._act(self.tensors, self.memory)

    def tally(self, seat: str) -> dict[str, Tensor]:
        episodes, returns, wins, losses, best, worst = map(torch.tensor, self.totals.values())
        own = (returns, best, wins, losses) if seat == "row" else (-returns, -worst, losses, wins)
        names = ("returns", "best", "wins", "losses")
        return {"episodes": episodes, **dict(zip(names, own, strict=True))}

    def observed(self, seat: str, state: Tensor) -> Observation:
        """Under each state's last mask."""
        masks = torch.from_numpy(self.last_legal[seat])[torch.arange(self.layout.runs), state]
        return alone(self.layouts[seat], state, masks.movedim(-1, 0))

    def tabular_policy(self, seat: str) -> Tensor:
        """For continuous observations, the best actions in each row of Q."""
        layout = self.layouts[seat]
        if layout.box is None:
            return super().tabular_policy(seat)
        q = self.tensors.get(f"{seat}/q", torch.empty(layout.runs, 0, layout.actions))
        q = q.amin(3) if q.ndim == 4 else q
        best = (q == q.amax(2, keepdim=True)).double()
        return best / best.sum(2, keepdim=True)

    def close(self) -> None:
        for episodes in self.episodes:
            for episode in episodes:
                episode.env.close()

    def _begin_all(self) -> None:
        runs, envs = range(self.layout.runs), range(self.layout.envs)
        made = self.env.copies(len(runs) * len(envs))
        self.episodes = [[self._begin(made.pop(), run, env) for env in envs] for run in runs]

    def _begin(self, made: Any, run: int, env: int) -> Episode:
        """Each episode has its own seed, so that it can be replayed from its actions alone."""
        episode = Episode(made, self.env.spaces, 0, env, self.begun[run, env], self.seeds[run])
        self.begun[run, env] += 1
        self._show("now", episode, run, env)
        return episode

    def _show(self, moment: str, episode: Episode, run: int, env: int) -> None:
        for seat, (_, state, legal) in episode.sights.items():
            self.arrays[f"{moment}.{seat}"][..., env, run] = state
            self.arrays[f"{moment}.{seat}.legal"][:, env, run] = legal
            if self.layouts[seat].states:
                self.last_legal[seat][run, state] = legal

    def _move(self, run: int, env: int, actions: tuple[int, ...]) -> None:
        episode = self.episodes[run][env]
        reward, terminated, _ = self.arrays["outcome"][:, env, run] = episode.step(*actions)
        self._show("after", episode, run, env)
        if episode.over:
            self._count(run, episode.score, reward * terminated)
            self.episodes[run][env] = self._begin(episode.env, run, env)
        elif self.unit == "episodes" and episode.moves > LONGEST_EPISODE:
            raise endless_episode()
        else:
            self._show("now", episode, run, env)

    def _count(self, run: int, score: float, verdict: float) -> None:
        episodes, returns, wins, losses, best, worst = self.totals.values()
        episodes[run] += 1
        returns[run] += score
        wins[run] += verdict > 0
        losses[run] += verdict < 0
        best[run], worst[run] = max(best[run], score), min(worst[run], score)


def _seen(tensors: Tensors, moment: str, seat: str) -> Observation:
    own, other = (tensors.get(f"{moment}.{side}.legal") for side in (seat, OTHER[seat]))
    masks = (None if mask is None else mask > 0 for mask in (own, other))
    return Observation(tensors[f"{moment}.{seat}"], *masks)
