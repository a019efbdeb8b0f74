"""A result on disk: `result.pt` for tabrl, and `results.csv` for spreadsheets."""

import csv
from collections.abc import Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from ..games.storage import game_fields, game_from
from ..stepped_env import Spaces
from .files import reading, save_tensors, write
from .result import Result

FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def save_batches(path: Path, result: Result) -> None:
    save_tensors(path, {"batches": [_contents(batch) for batch in result.batches]})


def _contents(result: Result) -> dict[str, Any]:
    return {
        "game": result.game and game_fields(result.game),
        "spaces": result.spaces and result.spaces.plain(),
        "steps": result.steps,
        "seats": [
            {"seat": side.seat, "runs": side.runs, "curves": side.curves, "tables": side.tables}
            for side in (result, result.opponent)
            if side is not None
        ],
    }


def read_batches(path: Path, configs: list[dict[str, Any]], routes: Sequence[str]) -> list[Result]:
    with reading(path, "; resume writes it again from the checkpoints") as contents:
        batches = contents.get("batches", [contents])  # format 1 held a single one
        return [_result(*batch) for batch in zip(batches, configs, routes, strict=True)]


def _result(contents: dict[str, Any], config: dict[str, Any], route: str) -> Result:
    shared = {
        "game": contents["game"] and game_from(contents["game"]),
        "spaces": contents["spaces"] and Spaces.from_plain(contents["spaces"]),
        "steps": contents["steps"],
        # While a run is being extended, its config is ahead of its result.
        "config": config
        | {"steps" if "steps" in config else "episodes": int(contents["steps"][-1])},
    }
    result, *others = (Result(**side, **shared, route=route) for side in contents["seats"])
    for other in others:
        result.facing(other)
    return result


def save_table(path: Path, result: Result) -> None:
    metrics = result.metrics
    keys = dict.fromkeys(key for batch in result.batches for key in batch.runs[0])
    columns = [*(key for key in keys if key not in metrics), *metrics]
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, columns))
    writer.writerows([_as_text(run.get(key, "")) for key in columns] for run in result.runs)
    write(path, text.getvalue().encode())


def _as_text(value: Any) -> Any:
    """A spreadsheet must not take a user's text for a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
