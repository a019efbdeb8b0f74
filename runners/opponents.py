"""Who sits in the other seat."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..checks import Seat
from ..engine.batch import Player
from ..errors import InputError, unknown_name
from ..games import MarkovGame
from ..learners.frozen import Frozen
from ..learners.named import LEARNERS
from ..naming import is_file_reference
from ..planning.evaluation import checked_policy
from ..stepped_env import SteppedEnv
from .folder import load
from .learner_setup import LearnerSetup
from .options import FIXED, OPPONENTS
from .plans import Plans
from .result import Result

PREFIX = "opponent."


def other_seat(seat: Seat) -> Seat:
    return "col" if seat == "row" else "row"


def check_stepped_seats(env: SteppedEnv, opponent: Any, seat: Seat, learns: bool) -> None:
    at_random = isinstance(opponent, str) and opponent == "random"
    if not env.spaces.other and (seat != "row" or not at_random):
        raise InputError("a Gymnasium env has one player, so it takes no opponent or seat")
    if not (at_random or learns):
        raise InputError("the opponent in a PettingZoo env must be 'random', 'self' or a learner")


def learning_opponent(
    given: Any, own: LearnerSetup, keywords: Mapping[str, Any]
) -> LearnerSetup | None:
    """None if `given` stands for a fixed policy."""
    if isinstance(given, Result | Tensor | np.ndarray | Path):
        return None
    if isinstance(given, list) and given and not isinstance(given[0], str):
        return None
    if not isinstance(given, str):
        return LearnerSetup.of(given, keywords, PREFIX)
    if given == "self":
        rival = LearnerSetup.of(own.learner, keywords, PREFIX)
        rival.names = {k: name for k, name in rival.names.items() if PREFIX + k in keywords}
    elif given in LEARNERS or is_file_reference(given):
        slots = LearnerSetup.of(given, {}).parts
        shared = {
            PREFIX + kind: keywords.get(kind) or own.parts[kind]
            for kind in ("explorer", "schedule")
            if kind in own.names and kind in slots
        }
        rival = LearnerSetup.of(given, {**shared, **keywords}, PREFIX)
    elif given in FIXED or Path(given).is_dir():
        return None
    else:
        raise unknown_name("opponent", given, OPPONENTS)
    rival.names["learner"] = given
    rival.inherit(own)
    return rival


def fixed_opponent(
    given: Any,
    game: MarkovGame,
    seat: Seat,
    records: list[dict[str, Any]],
    seeds: int,
    plans: Plans,
) -> Player:
    """The player of a fixed policy in `seat`."""
    seen = game.seen_from(seat)
    states, actions, _ = seen.shape
    which = [0] * len(records)
    if isinstance(given, str) and given == "random":
        policies = seen.random_policy()[None]
    elif isinstance(given, str) and given == "optimal":
        if "gamma" not in records[0]:
            raise InputError("the optimal opponent needs a learner with a gamma")
        gammas = {gamma: n for n, gamma in enumerate(dict.fromkeys(r["gamma"] for r in records))}
        policies = torch.stack([plans.of(seen, seat, gamma).row for gamma in gammas])
        which = [gammas[record["gamma"]] for record in records]
    else:
        policies = checked_policy(seen, _saved_policy(given, seat), "opponent")
        policies = policies.detach().reshape(-1, states, actions)
        if len(policies) not in (1, seeds, len(records)):
            raise InputError(
                f"the opponent has {len(policies)} policies, but needs one, one for each of the "
                f"{seeds} seeds, or one for each of the {len(records)} runs"
            )
        which = [run % len(policies) for run in range(len(records))]
    return Player(Frozen(policies.cpu()), {"which": [*which]} if len(policies) > 1 else {})


def _saved_policy(given: Any, seat: Seat) -> Any:
    result = load(given) if isinstance(given, str | Path) else given
    if not isinstance(result, Result):
        return result
    if len(result.batches) > 1:
        raise InputError("the opponent is a sweep over structure; give one of its result.batches")
    if result.seat != seat:
        raise InputError(
            f"the opponent learned in seat {result.seat!r}, so the learner needs seat={seat!r}"
        )
    return result.policy
