"""Finite two-player zero-sum games as tensors. An MDP is one whose opponent has one action."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import torch
from pydantic import PositiveInt
from torch import Tensor

from ..checks import Seat, as_float64, checked, checked_distributions
from ..errors import InputError, unknown_name
from .board import Board
from .rules import MAX_OUTCOMES, Actions, Rules, action_labels, enumerate_rules
from .symmetry import Symmetry

TENSORS = ("next_state", "probability", "reward", "done", "start")
LARGEST_REWARD = 1e50  # so that products of values stay finite


@dataclass(eq=False)
class MarkovGame:
    """The first four tensors are `[states, row actions, column actions, outcomes]`.

    Rewards go to the row player. `done` marks outcomes that truly end an episode, while
    `time_limit` only cuts sampled episodes short. `states` and `actions` hold labels.
    """

    next_state: Tensor = field(repr=False)
    probability: Tensor = field(repr=False)
    reward: Tensor = field(repr=False)
    done: Tensor = field(repr=False)
    start: Tensor = field(repr=False)
    states: Sequence[Hashable] = field(default=(), repr=False)
    actions: Sequence[Sequence[Hashable]] = ()
    time_limit: int | None = None
    legal_row: Tensor | None = field(default=None, repr=False)  # bool [S, A]; None if all are
    legal_col: Tensor | None = field(default=None, repr=False)  # bool [S, B]
    symmetries: Sequence[Symmetry] = field(default=(), repr=False)
    reward_bounds: tuple[float, float] | None = None
    board: Board | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        probability = as_float64(self.probability)
        start, self.reward, self.next_state, done = (
            as_float64(values).to(probability.device)
            for values in (self.start, self.reward, self.next_state, self.done)
        )
        self.done = done.bool()
        if probability.ndim != 4 or 0 in probability.shape:
            raise InputError(
                "probability must be [states, a, b, outcomes] with no empty axis, "
                f"not {list(probability.shape)}"
            )
        states, a, b, _ = probability.shape
        for name in ("next_state", "reward", "done"):
            _check_shape(name, getattr(self, name), probability.shape)
        _check_shape("start", start, [states])
        self.probability = checked_distributions("transition", probability)
        self.start = checked_distributions("start", start)
        usable = self.reward.abs() <= LARGEST_REWARD
        if not usable.all():
            where = (~usable).nonzero()[0, :3].tolist()
            raise InputError(f"reward{where} must be finite, and within {LARGEST_REWARD:g} of 0")
        if ((self.next_state % 1 != 0) | (self.next_state < 0) | (self.next_state >= states)).any():
            raise InputError(f"next_state must hold whole numbers from 0 to {states - 1}")
        self.next_state = self.next_state.long()
        self.states = list(self.states) or list(range(states))
        self.actions = action_labels(self.actions or (a, b))
        if (len(self.states), *map(len, self.actions)) != (states, a, b):
            raise InputError(f"labels are needed for {states} states and {a} x {b} actions")
        self.time_limit = checked("time_limit", self.time_limit, PositiveInt | None)

    @classmethod
    def from_dense(cls, transition: Any, reward: Any, start: Any, terminal: Any = None) -> Self:
        """From `[S, A, B, S]` probabilities, `[S, A, B]` rewards and a `[S]` start distribution.

        Reaching a state marked in `terminal` ends the episode; its own rows are ignored.
        """
        transition, reward = as_float64(transition), as_float64(reward)
        shape = list(transition.shape)
        if len(shape) != 4 or shape[0] != shape[3] or 0 in shape:
            raise InputError(f"transition must be [S, A, B, S], with B = 1 for an MDP, not {shape}")
        device = transition.device
        reward = reward.to(device)
        terminal = as_float64([0] * shape[0] if terminal is None else terminal).to(device)
        _check_shape("reward", reward, shape[:3])
        _check_shape("terminal", terminal, shape[:1])
        terminal = terminal.bool()
        stay = torch.eye(shape[0], dtype=torch.float64, device=device)[:, None, None]
        transition = torch.where(terminal[:, None, None, None], stay, transition)
        transition = checked_distributions("transition", transition)
        probability, next_state = transition.topk(int((transition > 0).sum(-1).max()))
        reward = torch.where(terminal[:, None, None], 0.0, reward)[..., None].expand_as(probability)
        return cls(next_state, probability, reward, terminal[next_state], start)

    @classmethod
    def from_rules(
        cls, step: Rules, start: Any, actions: Actions, max_outcomes: int = MAX_OUTCOMES
    ) -> Self:
        """From `step(state, a, b)`, which yields `(probability, next state, reward, done)`.

        States are any hashable values. `start` is one, a list of equally likely ones, or a dict of
        probabilities. `actions` is a count or a list of labels, or a pair of them if the players
        differ. Only states that can be reached are kept.
        """
        return cls(**enumerate_rules(step, start, action_labels(actions), max_outcomes))

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of states, row actions and column actions."""
        states, a, b, _ = self.probability.shape
        return states, a, b

    def index(self, state: Any) -> int:
        """The number of a state, given its label or that as text.

        Its number will do too, unless the labels are themselves numbers.
        """
        state = state.item() if getattr(state, "ndim", None) == 0 else state
        for key in (state, str(state)):
            if isinstance(key, Hashable) and key in self._numbers:
                return self._numbers[key]
        numbered = any(isinstance(label, Integral) for label in self.states)
        if isinstance(state, int) and not numbered and 0 <= state < len(self.states):
            return state
        raise unknown_name("state", str(state), map(str, self.states[:50]))

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        labels = {label: number for number, label in enumerate(self.states)}
        return {**{str(label): number for label, number in labels.items()}, **labels}

    def to(self, device: torch.device | str) -> Self:
        if self.start.device == torch.device(device):
            return self
        return replace(self, **{name: getattr(self, name).to(device) for name in TENSORS})

    def seen_from(self, seat: str) -> Self:
        """The same game with `seat` as the row player, in its own rewards."""
        if checked("seat", seat, Seat) == "row":
            return self
        swapped = {name: getattr(self, name).transpose(1, 2) for name in TENSORS[:4]}
        swapped["reward"] = -swapped["reward"]
        return replace(self, **swapped, actions=self.actions[::-1])


def checked_game(game: Any) -> MarkovGame:
    if not isinstance(game, MarkovGame):
        raise InputError(f"exact answers need a MarkovGame, not {type(game).__name__}")
    return game


def _check_shape(name: str, tensor: Tensor, shape: Sequence[int]) -> None:
    if list(tensor.shape) != list(shape):
        raise InputError(f"{name} must have shape {list(shape)}, not {list(tensor.shape)}")
