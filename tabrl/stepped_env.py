"""Gymnasium envs and two-player PettingZoo parallel envs, which can only be stepped."""

from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isclose, prod
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from .engine.learner import Box, Layout
from .errors import InputError
from .games import MarkovGame

SEATS = ("row", "col")
MAX_JOINED_STATES = 20_000_000


class Spaces(NamedTuple):
    """An env's sizes. Tables count from 0, while the env's own numbers start at `first_...`."""

    actions: int
    first_action: int
    states: int = 0
    first_state: int = 0
    box: Box | None = None
    digits: tuple[tuple[int, int], ...] = ()  # of an observation in parts: each one's start and end
    other: "Spaces | None" = None  # the second player's

    @classmethod
    def of(cls, env: Any) -> "Spaces":
        if not hasattr(env, "possible_agents"):
            return cls._of_player(env.observation_space, env.action_space, env.unwrapped)
        if hasattr(env, "agent_iter"):
            raise InputError("a PettingZoo env must be parallel, not AEC; use its parallel_env")
        if len(env.possible_agents) != 2:
            raise InputError(f"a PettingZoo env needs 2 agents, not {len(env.possible_agents)}")
        row, col = (
            cls._of_player(env.observation_space(agent), env.action_space(agent))
            for agent in env.possible_agents
        )
        return row._replace(other=col)

    @classmethod
    def _of_player(cls, seen: Any, actions: Any, inner: Any = None) -> Self:
        from gymnasium import spaces

        if not isinstance(actions, spaces.Discrete):
            raise InputError(f"the env's actions must be Discrete, not {actions}")
        own = int(actions.n), int(actions.start)
        seen = _without_mask(seen)[0]
        if isinstance(seen, spaces.Discrete):
            return cls(*own, int(seen.n), int(seen.start))
        if not isinstance(seen, spaces.Box):
            digits = tuple(_digits(seen))
            states = prod(end - start for start, end in digits)
            if states > MAX_JOINED_STATES:
                raise InputError(f"the env has over {MAX_JOINED_STATES:,} distinct observations")
            return cls(*own, states, digits=digits)
        # An env's suggestions hold only while no wrapper has changed its observations.
        plain = inner if inner and inner.observation_space == seen else None
        peaks = [list(map(float, peaks)) for peaks in getattr(plain, "fuzzy_peaks", ())]
        names = list(getattr(plain, "inputs", ())) if peaks else []
        return cls(
            *own, box=Box(seen.low.ravel().tolist(), seen.high.ravel().tolist(), peaks, names)
        )

    @classmethod
    def of_game(cls, game: MarkovGame) -> Self:
        states, a, b = game.shape
        return cls(a, 0, states, other=cls(b, 0, states) if b > 1 else None)

    @property
    def seats(self) -> tuple[str, ...]:
        return SEATS if self.other else SEATS[:1]

    def seen_from(self, seat: str) -> "Spaces":
        if seat == "row" or not self.other:
            return self
        return self.other._replace(other=self._replace(other=None))

    def layout(self, envs: int, runs: int) -> Layout:
        sizes = self.states, self.actions, self.other.actions if self.other else 1
        return Layout(*sizes, envs, runs, torch.device("cpu"), self.box)

    def plain(self) -> list[Any]:
        """As lists and numbers, for a file."""
        return [*self[:4], self.box and [*self.box], self.digits, self.other and self.other.plain()]

    @classmethod
    def from_plain(cls, fields: Sequence[Any]) -> Self:
        spaces = cls(*fields)
        box, other = spaces.box and Box(*spaces.box), spaces.other and cls.from_plain(spaces.other)
        return spaces._replace(box=box, other=other)

    def legal(self, mask: Any) -> Any:
        """With no mask, or one that leaves nothing (as at an end), all actions are legal."""
        if mask is None or not np.count_nonzero(mask):
            return np.ones(self.actions, dtype=bool)
        if len(mask) != self.actions:
            raise InputError(f"an action mask must have {self.actions} entries, not {len(mask)}")
        return np.asarray(mask, dtype=bool)

    def read(self, observation: Any, mask: Any = None) -> tuple[Any, Any]:
        """The state and any action mask, which may come inside the observation."""
        observation, inside = _without_mask(observation)
        return self.state(observation), inside if mask is None else mask

    def state(self, observation: Any) -> Any:
        """A row of the table, or a flat array of inputs."""
        if self.box is None:
            return self._row(observation)
        inputs = np.asarray(observation, dtype=np.float64).ravel()
        if len(inputs) != len(self.box.low) or not np.isfinite(inputs).all():
            raise InputError(
                f"an observation must be {len(self.box.low)} finite numbers, not {inputs.tolist()}"
            )
        return inputs

    def _row(self, observation: Any) -> int:
        """Parts are read as the digits of one number."""
        digits = self.digits or [(self.first_state, self.first_state + self.states)]
        row = 0
        try:
            for number, (start, end) in zip(_numbers(observation), digits, strict=True):
                if number % 1 or not start <= number < end:
                    raise ValueError
                row = row * (end - start) + int(number) - start
        except (TypeError, ValueError):
            raise InputError(f"observation {observation} is outside the env's space") from None
        return row


def _without_mask(seen: Any) -> tuple[Any, Any]:
    """PettingZoo's way to put a mask in an observation, or in its space."""
    if isinstance(seen, Mapping) and set(seen) == {"observation", "action_mask"}:
        return seen["observation"], seen["action_mask"]
    return seen, None


def _digits(space: Any) -> Iterator[tuple[int, int]]:
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        for part in _parts(space):
            yield from _digits(part)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        for start, size in zip(np.ravel(space.start), np.ravel(sizes), strict=True):
            yield int(start), int(start) + int(size)
    elif isinstance(space, spaces.MultiBinary):
        yield from [(0, 2)] * prod(space.shape)
    else:
        raise InputError(f"the env's observations must be all discrete or one Box, not {space}")


def _numbers(observation: Any) -> list[Any]:
    if isinstance(observation, int):
        return [observation]
    if isinstance(observation, tuple | list | Mapping):
        return [number for part in _parts(observation) for number in _numbers(part)]
    return np.ravel(observation).tolist()


def _parts(whole: Any) -> Any:
    return [whole[key] for key in sorted(whole)] if isinstance(whole, Mapping) else whole


@dataclass(frozen=True)
class SteppedEnv:
    make: Callable[[], Any]
    spaces: Spaces

    def copies(self, count: int) -> list[Any]:
        made = [self.make() for _ in range(count)]
        if len({id(env.unwrapped) for env in made}) < count:
            raise InputError("the env's factory must make a new env at each call")
        return made


class Sight(NamedTuple):
    """What one player is shown."""

    observation: Any
    state: Any
    legal: Any


class Episode:
    """One episode of an env, in a table's numbers. It reads three optional keys of `info`.

    "action_mask" marks the legal actions. "cut" stops the bootstrap though play goes on. "score"
    is the true score so far, where the rewards are shaped for learning. Rewards and the score are
    the row player's: a PettingZoo env's first agent.
    """

    def __init__(self, env: Any, spaces: Spaces, *seed: int) -> None:
        self.env, self.spaces = env, {seat: spaces.seen_from(seat) for seat in spaces.seats}
        self.score, self.moves, self.over = 0.0, 0, False
        self.actions = array("i")  # so far, seat by seat, from which it can be replayed
        self.sights: dict[str, Sight] = {}
        self.info: dict[str, Any] = {}  # of the last move
        start = env.reset(seed=int(np.random.SeedSequence(seed).generate_state(1)[0]))
        if spaces.other:
            self._see_both(*start)
        else:
            self._see("row", *start)

    def step(self, *actions: int) -> tuple[float, bool, bool]:
        """The reward, whether no value lies beyond it, and whether time ran out."""
        move = self._step_alone if len(actions) == 1 else self._step_both
        reward, terminated, truncated, info = move(*actions)
        self.actions.extend(actions)
        self.info = info
        self.score = info.get("score", self.score + reward)
        self.moves, self.over = self.moves + 1, terminated or truncated
        return reward, terminated or info.get("cut", False), truncated

    def _step_alone(self, *actions: int) -> tuple[float, bool, bool, dict[str, Any]]:
        action = actions[0] + self.spaces["row"].first_action
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._see("row", observation, info)
        return reward, terminated, truncated, info

    def _step_both(self, *actions: int) -> tuple[float, bool, bool, dict[str, Any]]:
        """It is over as soon as either agent is out."""
        agents = self.env.possible_agents
        moves = zip(agents, actions, self.spaces.values(), strict=True)
        observations, rewards, terminated, truncated, infos = self.env.step(
            {agent: action + spaces.first_action for agent, action, spaces in moves}
        )
        own, other = (float(rewards.get(agent, 0)) for agent in agents)
        if not isclose(own, -other, rel_tol=1e-6, abs_tol=1e-12):
            raise InputError(f"the env is not zero-sum: a move paid {own} and {other}")
        self._see_both(observations, infos)
        ended = any(terminated.values())
        return own, ended, any(truncated.values()) or (len(self.env.agents) < 2 and not ended), {}

    def _see_both(self, observations: dict[Any, Any], infos: dict[Any, Any]) -> None:
        for seat, agent in zip(SEATS, self.env.possible_agents, strict=True):
            if agent in observations:
                self._see(seat, observations[agent], infos.get(agent, {}))
            elif seat not in self.sights:
                raise InputError(f"both agents must play from the start, but {agent} does not")

    def _see(self, seat: str, observation: Any, info: dict[str, Any]) -> None:
        spaces = self.spaces[seat]
        state, mask = spaces.read(observation, info.get("action_mask"))
        self.sights[seat] = Sight(observation, state, spaces.legal(mask))
