"""Gymnasium environments, which can only be stepped."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from .engine.learner import Box
from .errors import InputError


class Spaces(NamedTuple):
    """An env's sizes. Tables count from 0, while the env's own numbers start at `first_...`."""

    actions: int
    first_action: int
    states: int = 0
    first_state: int = 0
    box: Box | None = None

    @classmethod
    def of(cls, env: Any) -> Self:
        from gymnasium import spaces

        seen, actions = env.observation_space, env.action_space
        if not isinstance(actions, spaces.Discrete):
            raise InputError(f"the env's actions must be Discrete, not {actions}")
        own = int(actions.n), int(actions.start)
        if isinstance(seen, spaces.Discrete):
            return cls(*own, int(seen.n), int(seen.start))
        if not isinstance(seen, spaces.Box):
            raise InputError(f"the env's observations must be Discrete or a Box, not {seen}")
        # An env's suggestions hold only while no wrapper has changed its observations.
        plain = env.unwrapped if env.unwrapped.observation_space == seen else None
        peaks = [list(map(float, peaks)) for peaks in getattr(plain, "fuzzy_peaks", ())]
        names = list(getattr(plain, "inputs", ())) if peaks else []
        return cls(
            *own, box=Box(seen.low.ravel().tolist(), seen.high.ravel().tolist(), peaks, names)
        )

    def legal(self, mask: Any) -> Any:
        """With no mask, or one that leaves nothing (as at an end), all actions are legal."""
        if mask is None or not np.count_nonzero(mask):
            return np.ones(self.actions, dtype=bool)
        if len(mask) != self.actions:
            raise InputError(f"an action mask must have {self.actions} entries, not {len(mask)}")
        return np.asarray(mask, dtype=bool)

    def state(self, observation: Any) -> Any:
        """A row of the table, or a flat array of inputs."""
        if self.box is None:
            if observation % 1 or not 0 <= observation - self.first_state < self.states:
                raise InputError(f"observation {observation} is outside the env's space")
            return int(observation) - self.first_state
        inputs = np.asarray(observation, dtype=np.float64).ravel()
        if len(inputs) != len(self.box.low) or not np.isfinite(inputs).all():
            raise InputError(
                f"an observation must be {len(self.box.low)} finite numbers, not {inputs.tolist()}"
            )
        return inputs


@dataclass(frozen=True)
class SteppedEnv:
    make: Callable[[], Any]
    spaces: Spaces

    def copies(self, count: int) -> list[Any]:
        made = [self.make() for _ in range(count)]
        if len({id(env.unwrapped) for env in made}) < count:
            raise InputError("the env's factory must make a new env at each call")
        return made


class Episode:
    """One episode of an env, in a table's numbers. It reads three optional keys of `info`.

    "action_mask" marks the legal actions. "cut" stops the bootstrap though play goes on. "score"
    is the true score so far, where the rewards are shaped for learning.
    """

    def __init__(self, env: Any, spaces: Spaces, *seed: int) -> None:
        self.env, self.spaces = env, spaces
        self.score, self.moves, self.over = 0.0, 0, False
        self.actions = array("i")  # so far, from which it can be replayed
        self._see(*env.reset(seed=int(np.random.SeedSequence(seed).generate_state(1)[0])))

    def step(self, action: int) -> tuple[float, bool, bool]:
        """The reward, whether no value lies beyond it, and whether time ran out."""
        observation, reward, terminated, truncated, info = self.env.step(
            action + self.spaces.first_action
        )
        self.actions.append(action)
        self.score = info.get("score", self.score + reward)
        self.moves, self.over = self.moves + 1, terminated or truncated
        self._see(observation, info)
        return reward, terminated or info.get("cut", False), truncated

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        self.observation, self.state = observation, self.spaces.state(observation)
        self.legal = self.spaces.legal(info.get("action_mask"))
