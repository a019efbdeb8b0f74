"""Turning a game's rules, written as a Python function, into tensors."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import Enum
from itertools import product, repeat
from numbers import Integral
from typing import Any

import numpy as np
import torch

from ..arrays import SUM_TOLERANCE
from ..errors import InputError

Rules = Callable[[Any, Any, Any], Iterable[tuple[float, Any, float, bool]]]
Legal = Callable[[Any], tuple[Iterable[Any], Iterable[Any]]]
Actions = int | Sequence[Any]

MAX_OUTCOMES = 20_000_000  # over all states and actions; under 2 GB while the game is built


def check_size(states: int, moves: int, outcomes: int, limit: int = MAX_OUTCOMES) -> None:
    if states * moves * outcomes > limit:
        raise InputError(
            f"the game is too large: {states:,} states x {moves:,} pairs of actions x {outcomes:,} "
            f"outcomes pass max_outcomes={limit:,} already"
        )


def action_labels(actions: Actions) -> list[list[Hashable]]:
    """Each player's labels. A tuple of two counts or collections is a pair, as are two lists."""
    sides: Any = actions, actions
    if isinstance(actions, list | tuple) and len(actions) == 2:
        is_side = [_is_side(x) if isinstance(actions, tuple) else type(x) is list for x in actions]
        if all(is_side):
            sides = actions
        elif any(is_side):
            raise InputError(
                f"actions={actions!r} is unclear; write one list of labels, or a tuple with a list "
                "or a count for each player"
            )
    for side in sides:
        if not isinstance(side, Integral | Iterable) or isinstance(side, set | frozenset):
            raise InputError(f"actions must be a count or labels in order, not {side!r}")
    labels = [list(range(side) if isinstance(side, Integral) else side) for side in sides]
    if not all(labels):
        raise InputError(f"each player needs at least one action, not {actions!r}")
    return labels


def _is_side(given: Any) -> bool:
    return isinstance(given, Integral | Iterable) and not isinstance(given, str | Enum)


def _outcomes(step: Rules, *move: Any) -> list[tuple[float, Any, float, bool]]:
    """Those of one state and pair of actions that can happen."""
    given = step(*move)
    given = list(given) if isinstance(given, Iterable) else given
    try:
        found = [(float(p), after, float(r), bool(done)) for p, after, r, done in given if p != 0]
        hash(tuple(found))
    except (TypeError, ValueError):
        raise InputError(
            f"step{move} must yield (probability, hashable next state, reward, done), not {given}"
        ) from None
    chances = [outcome[0] for outcome in found]
    if not abs(sum(chances) - 1) <= SUM_TOLERANCE or min(chances) < 0:
        raise InputError(
            f"the probabilities of step{move} must be positive and sum to 1, but are {chances}"
        )
    return found


def _masks(legal: Legal, state: Any, actions: list[list[Hashable]]) -> list[list[bool]]:
    given = legal(state)
    try:
        row, col = map(set, given)
    except (TypeError, ValueError):
        raise InputError(
            f"legal({state!r}) must return (row actions, column actions), not {given!r}"
        ) from None
    for allowed, labels in zip((row, col), actions, strict=True):
        # True equals 1, so a mask would pass for the actions 0 and 1.
        is_mask = any(isinstance(x, bool | np.bool_) for x in allowed) and not any(
            isinstance(x, bool | np.bool_) for x in labels
        )
        if not allowed or is_mask or not allowed.issubset(labels):
            raise InputError(
                f"legal({state!r}) must give each player some of its actions, {actions[0]} and "
                f"{actions[1]}, not {given!r}"
            )
    return [[a in row for a in actions[0]], [b in col for b in actions[1]]]


def enumerate_rules(
    step: Rules, start: Any, actions: list[list[Hashable]], legal: Legal | None, max_outcomes: int
) -> dict[str, Any]:
    """The fields of a `MarkovGame`, by breadth-first search from the start."""
    if not isinstance(start, Mapping):
        starts = start if isinstance(start, list) else [start]
        for state in (x for x in starts if not isinstance(x, Hashable)):
            raise InputError(f"a state must be hashable, as a tuple is, unlike {state!r}")
        start = {state: starts.count(state) / len(starts) for state in starts}
    if not start:
        raise InputError("the game needs a start state")
    states = list(start)
    numbers = {state: number for number, state in enumerate(states)}
    outcomes, counts, widest = array("d"), array("q"), 1
    pairs = len(actions[0]) * len(actions[1])
    check_size(len(states), pairs, 1, max_outcomes)
    moves, masks = list(product(*actions)), []

    for number, state in enumerate(states):  # grows as states are found
        if legal:
            masks.append(_masks(legal, state, actions))
        allowed = map(all, product(*masks[-1])) if legal else repeat(True, pairs)
        for (a, b), playable in zip(moves, allowed, strict=True):
            found = _outcomes(step, state, a, b) if playable else []
            for probability, after, reward, done in found:
                if not done and after not in numbers:
                    numbers[after] = len(states)
                    states.append(after)
                outcomes.extend((probability, numbers.get(after, number), reward, done))
            counts.append(len(found))
            widest = max(widest, len(found))
        check_size(len(states), pairs, widest, max_outcomes)

    return {
        **padded_outcomes(outcomes, counts, (len(states), *map(len, actions))),
        "start": [start.get(state, 0.0) for state in states],
        "states": states,
        "actions": actions,
        **dict(zip(("legal_row", "legal_col"), zip(*masks, strict=True), strict=False)),
    }


def padded_outcomes(outcomes: Any, counts: Any, shape: tuple[int, ...]) -> dict[str, Any]:
    """A game's first four tensors, from all its outcomes in a row and how many each cell has."""
    counts = np.array(counts)
    table = np.zeros((len(counts), counts.max(), 4))
    table[np.arange(counts.max()) < counts[:, None]] = np.reshape(outcomes, (-1, 4))
    columns = torch.from_numpy(table).view(*shape, -1, 4).unbind(-1)
    return dict(zip(("probability", "next_state", "reward", "done"), columns, strict=True))
