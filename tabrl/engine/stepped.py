"""The step for envs outside torch: they move in Python, then the learner learns and acts."""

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

SEAT = "row"


class Stepped(Batch):
    """Observations come in as "after", where the last move led, and "now", after any reset."""

    def __init__(
        self, env: SteppedEnv, player: Player, seeds: list[int], envs: int = 1, unit: Unit = "steps"
    ) -> None:
        spaces, cpu = env.spaces, torch.device("cpu")
        layout = Layout(spaces.states, spaces.actions, 1, envs, len(seeds), cpu, spaces.box)
        super().__init__({SEAT: player}, {SEAT: layout}, seeds, unit)
        self.env, self.seeds = env, seeds
        for moment in ("before", "after", "now"):
            self.memory[moment] = (
                layout.register(len(spaces.box.low), envs)
                if spaces.box
                else layout.register(envs, dtype=torch.int64)
            )
            self.memory[f"{moment}_legal"] = Register(
                layout.register(spaces.actions, envs).data + 1
            )
        self.memory["action"] = layout.register(envs, dtype=torch.int64)
        self.memory["outcome"] = layout.register(3, envs)  # reward, terminated, truncated
        self.memory["moved"] = layout.register()
        self.arrays = {name: tensor.numpy() for name, tensor in self.tensors.items()}
        self.episodes: list[list[Episode]] = []  # by run and env; made when first needed
        self.begun = np.zeros((len(seeds), envs), dtype=int)
        self.last_legal = np.ones((len(seeds), spaces.states, spaces.actions), dtype=bool)
        self.finished = [0] * len(seeds)
        self.returns, self.best = [0.0] * len(seeds), [-np.inf] * len(seeds)

    def step(self, tensors: Tensors) -> None:
        memory: dict[str, Any] = self.bind(tensors, tensors["moved"] > 0)
        learner, context = self.seat(SEAT, memory, self.stream(tensors))
        reward, terminated, truncated = tensors["outcome"]
        action, before, after = tensors["action"], _seen(tensors, "before"), _seen(tensors, "after")
        move = (
            before,
            action,
            torch.zeros_like(action),
            reward,
            after,
            terminated > 0,
            truncated > 0,
        )
        learner.update(context, Transition(*move))
        memory["clock"].add(self.layout.envs)
        self._act(tensors, memory)

    def _act(self, tensors: Tensors, memory: dict[str, Any]) -> None:
        learner, context = self.seat(SEAT, memory, self.stream(tensors))
        memory["action"].set(learner.act(context, _seen(tensors, "now")))
        memory["before"].set(tensors["now"])
        memory["before_legal"].set(tensors["now_legal"])

    def advancing(self, goal: int, repeat: Callable[[int], None]) -> Iterator[None]:
        if not self.episodes:
            self._begin_all()
            self._act(self.tensors, self.memory)
        moved = self.arrays["moved"]
        while behind := [run for run, reached in enumerate(self._progress()) if reached < goal]:
            moved[:] = 0
            actions = self.arrays["action"].tolist()
            for run in behind:
                moved[run] = 1
                for env, own in enumerate(actions):
                    self._move(run, env, own[run])
            repeat(1)
            yield

    def reached(self) -> int:
        return min(self._progress())

    def _progress(self) -> list[int]:
        return self.arrays["clock"].tolist() if self.unit == "steps" else self.finished

    def state(self) -> dict[str, Any]:
        """An env cannot be saved, so the actions of its episode under way stand for it."""
        return super().state() | {
            "begun": torch.from_numpy(self.begun),
            "last_legal": torch.from_numpy(self.last_legal),
            "tally": self.tally(SEAT),
            "actions": [[torch.tensor(e.actions) for e in own] for own in self.episodes],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.begun[:] = state["begun"].numpy() - 1
        self._begin_all()
        for run, env in np.ndindex(self.begun.shape):
            episode = self.episodes[run][env]
            for action in state["actions"][run][env].tolist():
                if not episode.over:
                    episode.step(action)
            if episode.over:
                self.episodes[run][env] = self._begin(episode.env, run, env)
            self._show("now", self.episodes[run][env], run, env)
        replayed = {name: self.tensors[name].clone() for name in ("now", "now_legal")}
        super().restore(state)
        self.last_legal[:] = state["last_legal"].numpy()
        self.finished = state["tally"]["episodes"].long().tolist()
        self.returns, self.best = (state["tally"][name].tolist() for name in ("returns", "best"))
        if not replayed["now"].equal(self.tensors["now"]):
            logging.getLogger("tabrl").warning(
                "The env did not repeat its episodes from their seeds and actions, so this will "
                "differ from an unbroken run."
            )
            super().restore({"tensors": replayed})
            self._act(self.tensors, self.memory)

    def tally(self, seat: str) -> dict[str, Tensor]:
        totals = {"episodes": self.finished, "returns": self.returns, "best": self.best}
        return {name: torch.tensor(total, dtype=torch.float64) for name, total in totals.items()}

    def observed(self, seat: str, state: Tensor) -> Observation:
        """Under each state's last mask."""
        masks = torch.from_numpy(self.last_legal)[torch.arange(self.layout.runs), state]
        return Observation(state, masks.movedim(-1, 0))

    def tabular_policy(self, seat: str) -> Tensor:
        """For continuous observations, the best actions in each row of Q."""
        if self.layout.box is None:
            return super().tabular_policy(seat)
        q = self.tensors.get(f"{seat}/q", torch.empty(self.layout.runs, 0, self.layout.actions))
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

    def _begin(self, gym_env: Any, run: int, env: int) -> Episode:
        """Each episode has its own seed, so that it can be replayed from its actions alone."""
        episode = Episode(gym_env, self.env.spaces, 0, env, self.begun[run, env], self.seeds[run])
        self.begun[run, env] += 1
        self._show("now", episode, run, env)
        return episode

    def _show(self, moment: str, episode: Episode, run: int, env: int) -> None:
        self.arrays[moment][..., env, run] = episode.state
        self.arrays[f"{moment}_legal"][:, env, run] = episode.legal
        if self.layout.states:
            self.last_legal[run, episode.state] = episode.legal

    def _move(self, run: int, env: int, action: int) -> None:
        episode = self.episodes[run][env]
        self.arrays["outcome"][:, env, run] = episode.step(action)
        self._show("after", episode, run, env)
        if episode.over:
            self.finished[run] += 1
            self.returns[run] += episode.score
            self.best[run] = max(self.best[run], episode.score)
            self.episodes[run][env] = self._begin(episode.env, run, env)
        elif self.unit == "episodes" and episode.moves > LONGEST_EPISODE:
            raise endless_episode()
        else:
            self._show("now", episode, run, env)


def _seen(tensors: Tensors, moment: str) -> Observation:
    return Observation(tensors[moment], tensors[f"{moment}_legal"] > 0)
