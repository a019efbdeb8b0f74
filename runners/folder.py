"""The run folder. Its tensors are read with `weights_only`, so loading one never runs code."""

import csv
import pickle
import tomllib
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w
import torch

from ..engine.learner import Box
from ..errors import InputError
from ..fuzzy import Partition
from ..games.storage import game_fields, game_from
from ..stepped_env import Spaces
from .result import Result

FORMAT = 1
CONFIG, TABLE, RESULT, BOARD = "config.toml", "results.csv", "result.pt", "tensorboard"


def check_free(folder: Path, names: Iterable[str] = (CONFIG, TABLE, RESULT, BOARD)) -> None:
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError(f"out must be a folder, and {path} is a file")
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder} already holds a run ({name}); choose another folder")


def create(folder: Path, config: Mapping[str, Any], route: str) -> None:
    about = {
        "format": FORMAT,
        "route": route,
        "none": [key for key, value in config.items() if value is None],  # TOML has no null
        "tabrl": version("tabrl"),
        "torch": torch.__version__,
    }
    text = tomli_w.dumps(storable({**config, "about": about}))
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / CONFIG).open("x", encoding="utf-8") as file:  # of two processes, one fails
        file.write(text)


def storable(value: Any) -> Any:
    """Plain data for TOML. An object is recorded only by its type."""
    if isinstance(value, Partition):
        return value.describe()
    if isinstance(value, Mapping):
        return {str(key): storable(item) for key, item in value.items() if item is not None}
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, str | Path):
        return str(value)
    return value if isinstance(value, int | float) else f"<{type(value).__qualname__}>"


def save(folder: Path, result: Result) -> None:
    contents = {
        "game": result.game and game_fields(result.game),
        "spaces": result.spaces
        and [*result.spaces[:-1], result.spaces.box and [*result.spaces.box]],
        "steps": result.steps,
        "seats": [
            {"seat": side.seat, "runs": side.runs, "curves": side.curves, "tables": side.tables}
            for side in (result, result.opponent)
            if side is not None
        ],
    }
    unfinished = folder / f"{RESULT}.part"
    torch.save(contents, unfinished)
    unfinished.replace(folder / RESULT)
    with (folder / TABLE).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(result.runs[0]))
        writer.writeheader()
        writer.writerows(result.runs)


def _spaces(fields: list[Any]) -> Spaces:
    *counts, box = fields
    return Spaces._make([*counts, box and Box(*box)])


def load(folder: str | Path) -> Result:
    """What `train(out=folder)` returned. Labels that are not numbers come back as text."""
    folder = Path(folder).expanduser()
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder} holds no run: it has no {CONFIG}")
    try:
        config = tomllib.loads((folder / CONFIG).read_text(encoding="utf-8-sig"))
        about = config.pop("about")
        written = int(about["format"])
        config |= dict.fromkeys(about.get("none", ()))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / CONFIG} is damaged: {error}") from error
    if written > FORMAT:
        raise InputError(f"{folder} has format {written}, which needs a newer tabrl")
    if not (folder / RESULT).is_file():
        raise InputError(f"the run in {folder} has not finished: it has no {RESULT}")
    try:
        contents = torch.load(folder / RESULT, weights_only=True)
        shared = {
            "game": contents["game"] and game_from(contents["game"]),
            "spaces": contents["spaces"] and _spaces(contents["spaces"]),
            "steps": contents["steps"],
        }
        result, *others = (
            Result(**side, **shared, route=about["route"], config=config)
            for side in contents["seats"]
        )
    except (
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        OSError,
        LookupError,
        TypeError,
    ) as error:
        raise InputError(f"{folder / RESULT} is damaged, or was not written by tabrl") from error
    for other in others:
        result.facing(other)
    return result
