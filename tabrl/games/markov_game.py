"""Finite two-player zero-sum games as tensors. An MDP is one whose opponent has one action."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import FiniteFloat, PositiveInt
from torch import Tensor

from ..arrays import SUM_TOLERANCE, as_float64, checked_distributions
from ..checks import Seat, checked
from ..errors import InputError, unknown_name
from .board import Board
from .rules import MAX_OUTCOMES, Actions, Legal, Rules, action_labels, enumerate_rules
from .symmetry import Symmetry, checked_symmetry

TENSORS = ("next_state", "probability", "reward", "done", "start")
LARGEST_REWARD = 1e50  # so that products of values stay finite

Bounds = tuple[FiniteFloat, FiniteFloat]


class StateNumber(int):
    """An observation, which must not be taken for a label where those are integers too."""


@dataclass(eq=False)
class MarkovGame:
    """The first four tensors are `[states, row actions, column actions, outcomes]`.

    Rewards go to the row player. `done` marks outcomes that truly end an episode, while
    `time_limit` only cuts sampled episodes short. `states` and `actions` hold labels.
    `symmetries` and `reward_bounds` are what a learner may know beforehand, and are checked.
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
        self.probability = as_float64(self.probability)
        device, shape = self.probability.device, self.probability.shape
        self.start, self.reward, self.next_state = (
            as_float64(values).to(device) for values in (self.start, self.reward, self.next_state)
        )
        self.done = as_float64(self.done).to(device).bool()
        if len(shape) != 4 or 0 in shape:
            raise InputError(
                f"probability must be [states, a, b, outcomes] with no empty axis, not {[*shape]}"
            )
        states, a, b, _ = shape
        for name in ("next_state", "reward", "done"):
            _check_shape(name, getattr(self, name), shape)
        _check_shape("start", self.start, [states])
        self.states = list(self.states) or list(range(states))
        self.actions = action_labels(self.actions or (a, b))
        if (len(self.states), *map(len, self.actions)) != (states, a, b):
            raise InputError(f"labels are needed for {states} states and {a} x {b} actions")
        self.legal_row = _checked_mask("legal_row", self.legal_row, (states, a), device)
        self.legal_col = _checked_mask("legal_col", self.legal_col, (states, b), device)
        self.time_limit = checked("time_limit", self.time_limit, PositiveInt | None)
        self._check_outcomes()
        self.start = checked_distributions("start", self.start)
        self._check_declarations()

    def _check_outcomes(self) -> None:
        states, _, _, outcomes = self.probability.shape
        bad_reward = ~(self.reward.abs() <= LARGEST_REWARD)
        bad_state = self.next_state != self.next_state.round().clamp(0, states - 1)
        if self.masked:  # an illegal move may hold anything; what is unusable becomes a plain end
            unusable = (bad_reward | bad_state | (self.probability < 0)).any(-1)
            unusable |= ~((self.probability.sum(-1) - 1).abs() <= SUM_TOLERANCE)
            blank = (unusable & ~self.legal)[..., None]
            self.probability = torch.where(blank, 1 / outcomes, self.probability)
            self.reward = torch.where(blank, 0, self.reward)
            self.next_state, self.done = torch.where(blank, 0, self.next_state), self.done | blank
            bad_reward, bad_state = bad_reward & ~blank, bad_state & ~blank
        self.probability = checked_distributions("transition", self.probability)
        if bad_reward.any():
            where = bad_reward.nonzero()[0, :3].tolist()
            raise InputError(f"reward{where} must be finite, and within {LARGEST_REWARD:g} of 0")
        if bad_state.any():
            raise InputError(f"next_state must hold whole numbers from 0 to {states - 1}")
        self.next_state = self.next_state.long()

    def _check_declarations(self) -> None:
        self.reward_bounds = checked("reward_bounds", self.reward_bounds, Bounds | None)
        if self.reward_bounds:
            (low, high), (least, most) = self.reward_bounds, self.reward_range()
            if least < low or most > high:
                raise InputError(
                    f"reward_bounds are {low:g} to {high:g}, but rewards run from {least} to "
                    f"{most}; game.replace(...) changes a game without keeping its bounds"
                )
        self.symmetries = [
            checked_symmetry(self, symmetry, f"symmetries[{place}]")
            for place, symmetry in enumerate(self.symmetries)
        ]

    @classmethod
    def from_dense(
        cls, transition: Any, reward: Any, start: Any, terminal: Any = None, **fields: Any
    ) -> Self:
        """From `[S, A, B, S]` probabilities, `[S, A, B]` rewards and a `[S]` start distribution.

        Reaching a state marked in `terminal` ends the episode; its own rows are ignored. `fields`
        are the class's others, such as `legal_row`.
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
        if not ((terminal == 0) | (terminal == 1)).all():
            raise InputError("terminal must be true or false for each state")
        terminal = terminal.bool()
        for name, size in (("legal_row", shape[1]), ("legal_col", shape[2])):
            if fields.get(name) is not None:
                mask = as_float64(fields[name]).to(device)
                _check_shape(name, mask, [shape[0], size])
                fields[name] = torch.where(terminal[:, None], 1, mask)

        over = terminal[:, None, None, None]
        possible = transition.count_nonzero(-1)[..., None].masked_fill(over, 1).max().clamp_min(1)
        # A gradient is wanted for the probabilities that are now 0, too.
        outcomes = shape[0] if transition.requires_grad else int(possible)
        probability, next_state = transition.topk(outcomes)
        lowest = transition.amin(-1, keepdim=True)  # a negative one must stay, to be refused
        probability = torch.where(lowest < 0, lowest, probability)
        first = torch.arange(outcomes, device=device) == 0
        probability = torch.where(over, first.double(), probability)
        itself = torch.arange(shape[0], device=device)[:, None, None, None]
        next_state = torch.where(over, itself, next_state)
        reward = torch.where(over, 0.0, reward[..., None]).expand_as(probability)
        return cls(
            next_state, probability, reward, terminal[next_state], start, **fields
        )._bounded()

    @classmethod
    def from_rules(
        cls,
        step: Rules,
        start: Any,
        actions: Actions,
        max_outcomes: int = MAX_OUTCOMES,
        *,
        legal: Legal | None = None,
        **fields: Any,
    ) -> Self:
        """From `step(state, a, b)`, which yields `(probability, next state, reward, done)`.

        States are any hashable values. `start` is one, a list of equally likely ones, or a dict of
        probabilities. `actions` is a count or a list of labels, or a pair of them if the players
        differ. `legal(state)` returns the actions open to each player, and `step` sees no others.
        Only states that can be reached are kept. `fields` are the class's others.
        """
        max_outcomes = checked("max_outcomes", max_outcomes, PositiveInt)
        found = enumerate_rules(step, start, action_labels(actions), legal, max_outcomes)
        return cls(**found, **fields)._bounded()

    def _bounded(self) -> Self:
        self.reward_bounds = self.reward_bounds or self.reward_range()
        return self

    def replace(self, **fields: Any) -> Self:
        """A copy with other fields, its own reward bounds, and no symmetries unless given."""
        return replace(self, **{"symmetries": (), "reward_bounds": None, **fields})._bounded()

    def save(self, path: str | Path) -> None:
        """Write an `.npz` file for `make_env`. Labels that are not numbers become text."""
        from .npz import save

        save(self, path)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of states, row actions and column actions."""
        states, a, b, _ = self.probability.shape
        return states, a, b

    def index(self, state: Any) -> int:
        """The number of a state, given its label or that as text.

        Its number will do too, unless the labels are themselves numbers.
        """
        if isinstance(state, StateNumber):
            return int(state)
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

    @property
    def masked(self) -> bool:
        """Whether any action is illegal anywhere."""
        return self.legal_row is not None or self.legal_col is not None

    def legal_actions(self, seat: str = "row") -> Tensor:
        """bool `[S, the seat's actions]`, whether or not the game has masks."""
        row = seat == "row" or checked("seat", seat, Seat) == "row"
        mask, (states, a, b) = self.legal_row if row else self.legal_col, self.shape
        return self.done.new_ones(states, a if row else b) if mask is None else mask

    @property
    def legal(self) -> Tensor:
        """bool `[S, A, B]`: the pairs of actions that can be played."""
        return self.legal_actions("row")[:, :, None] & self.legal_actions("col")[:, None]

    def random_policy(self, seat: str = "row") -> Tensor:
        """`[S, the seat's actions]`: each legal action equally often."""
        weights = self.legal_actions(seat).double()
        return weights / weights.sum(1, keepdim=True)

    def reward_range(self) -> tuple[float, float]:
        """The least and the most that one move can pay."""
        low, high = self.reward.detach()[(self.probability > 0) & self.legal[..., None]].aminmax()
        return float(low), float(high)

    def to(self, device: torch.device | str) -> Self:
        if self.start.device == torch.device(device):
            return self
        held = {name: getattr(self, name) for name in (*TENSORS, "legal_row", "legal_col")}
        return self._with(
            **{name: tensor.to(device) for name, tensor in held.items() if tensor is not None},
            symmetries=[symmetry.to(device) for symmetry in self.symmetries],
        )

    def seen_from(self, seat: str) -> Self:
        """The same game with `seat` as the row player, in its own rewards."""
        if checked("seat", seat, Seat) == "row":
            return self
        swapped = {name: getattr(self, name).transpose(1, 2) for name in TENSORS[:4]}
        swapped["reward"] = -swapped["reward"]
        return self._with(
            **swapped,
            actions=self.actions[::-1],
            legal_row=self.legal_col,
            legal_col=self.legal_row,
            symmetries=[symmetry.from_other_seat() for symmetry in self.symmetries],
            reward_bounds=self.reward_bounds and (-self.reward_bounds[1], -self.reward_bounds[0]),
            board=self.board and self.board.from_other_seat(),
        )

    def _with(self, **fields: Any) -> Self:
        """`dataclasses.replace` without the checks, which take seconds on a large game."""
        changed = copy(self)
        vars(changed).update(fields)
        return changed


def _check_shape(name: str, tensor: Tensor, shape: Sequence[int]) -> None:
    if list(tensor.shape) != list(shape):
        raise InputError(f"{name} must have shape {list(shape)}, not {list(tensor.shape)}")


def _checked_mask(
    name: str, given: Any, shape: tuple[int, int], device: torch.device
) -> Tensor | None:
    """None if it allows everything, which spares each step the look-up."""
    if given is None:
        return None
    mask = as_float64(given).to(device)
    _check_shape(name, mask, shape)
    if ((mask != 0) & (mask != 1)).any():
        raise InputError(f"{name} must hold only true and false, or 1 and 0")
    if not mask.any(1).all():
        raise InputError(f"{name} leaves no action in state {int(mask.sum(1).argmin())}")
    return None if mask.all() else mask.bool()
