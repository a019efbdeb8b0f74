"""What each command of the command line does."""

import json
import math
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from ..errors import ConvergenceError, InputError, WorkerError
from ..solvers import UnsolvedGameError
from ..solvers.compiling import CompileError
from .folder import load
from .playing import evaluate
from .tables import console, settings_table
from .training import train

FAILURES = ConvergenceError, WorkerError, UnsolvedGameError, CompileError, OSError


def run(command: str, arguments: dict[str, Any]) -> int:
    try:
        {"train": _train, "evaluate": _evaluate, "reproduce": _reproduce}[command](arguments)
    except (InputError, *FAILURES) as error:
        print(f"tabrl: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def _new_folder(name: str) -> Path:
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    taken = len(list(Path("logs").glob(f"{stem}*")))
    return Path("logs", f"{stem}-{taken + 1}" if taken else stem)


def _print_json(runs: list[dict[str, Any]], **more: Any) -> None:
    """JSON has no NaN or infinity, so they become null."""
    runs = [{key: x if math.isfinite(x) else None for key, x in run.items()} for run in runs]
    print(json.dumps({"runs": runs, **more}))


def _train(arguments: dict[str, Any]) -> None:
    as_json = arguments.pop("json", False)
    out = arguments.setdefault("out", _new_folder("train"))
    result = train(**arguments)
    if as_json:
        _print_json(result.runs, out=str(out))
    else:
        console().print(settings_table(result.runs, [*result.curves]))
        console().print(f"Saved. To see the curves: tensorboard --logdir {out}", soft_wrap=True)


def _evaluate(arguments: dict[str, Any]) -> None:
    as_json = arguments.pop("json", False)
    runs = evaluate(load(arguments.pop("folder")), **arguments)
    if as_json:
        _print_json(runs)
    else:
        console().print(settings_table(runs, ["mean_return", "best_return"]))


def _reproduce(arguments: dict[str, Any]) -> None:
    from .papers.four_cell import reproduce

    paper = arguments.pop("paper")
    reproduce(Path(arguments.pop("out", None) or _new_folder(paper)).expanduser(), **arguments)
