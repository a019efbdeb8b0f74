"""The arrays that a run began with. They are copied in, since their sources may change or go."""

from pathlib import Path
from typing import Any

from ..errors import InputError
from ..games.storage import game_fields, game_from
from ..learners.frozen import Frozen
from .experiment import Experiment
from .files import reading
from .folder import INPUTS
from .opponents import other_seat
from .options import FIXED


def inputs_of(batch: Experiment) -> dict[str, Any]:
    """As keywords of `train`."""
    inputs: dict[str, Any] = {"env": batch.game} if batch.game else {}
    other = batch.players.get(other_seat(batch.seat))
    if other and isinstance(other.learner, Frozen) and batch.config["opponent"] not in FIXED:
        inputs["opponent"] = other.learner.policies
    return inputs


def storable_inputs(batch: Experiment) -> dict[str, Any]:
    return {k: game_fields(x) if k == "env" else x for k, x in inputs_of(batch).items()}


def stored_inputs(folder: Path) -> list[dict[str, Any]]:
    if not (folder / INPUTS).exists():
        raise InputError(f"{folder} has lost {INPUTS}, so it can be loaded but cannot go on")
    with reading(folder / INPUTS) as batches:
        return [{k: game_from(x) if k == "env" else x for k, x in own.items()} for own in batches]
