"""What each command of the command line does."""

import json
import math
import sys
from contextlib import redirect_stdout
from datetime import datetime
from importlib import import_module
from itertools import chain, count
from pathlib import Path
from typing import Any

from pydantic import NonNegativeInt

from ..checks import checked
from ..errors import ConvergenceError, InputError, WorkerError
from ..solvers import UnsolvedGameError
from ..solvers.compiling import CompileError
from .folder import load
from .options import Count
from .playing import evaluate
from .scoring import pacman_controls, scores
from .tables import console, settings_table
from .training import train

FAILURES = ConvergenceError, WorkerError, UnsolvedGameError, CompileError, OSError


def run(command: str, arguments: dict[str, Any]) -> int:
    try:
        COMMANDS[command](arguments)
    except (InputError, *FAILURES) as error:
        print(f"tabrl: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def _unused(folder: Path, stem: str, suffix: str = "") -> Path:
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(path for name in names if not (path := folder / f"{name}{suffix}").exists())


def _new_folder(name: str) -> Path:
    return _unused(Path("logs"), f"{name}-{datetime.now():%Y%m%d-%H%M%S}")


def _print_json(runs: list[dict[str, Any]], **more: Any) -> None:
    """JSON has no NaN or infinity, so they become null."""
    runs = [{key: x if math.isfinite(x) else None for key, x in run.items()} for run in runs]
    print(json.dumps({"runs": runs, **more}))


def _train(arguments: dict[str, Any]) -> None:
    as_json = arguments.pop("json", False)
    out = arguments.setdefault("out", _new_folder("train"))
    with redirect_stdout(sys.stderr):  # what users' code prints must not land in the JSON
        result = train(**arguments)
    if as_json:
        _print_json(result.runs, out=str(out))
    else:
        console().print(settings_table(result.runs, [*result.curves]))
        console().print(f"Saved. To see the curves: tensorboard --logdir {out}", soft_wrap=True)


def _evaluate(arguments: dict[str, Any]) -> None:
    as_json, result = arguments.pop("json", False), load(arguments.pop("folder"))
    keywords: dict[str, Any] = {"episodes": 100, "seed": 0, "progress": True} | arguments
    episodes = checked("episodes", keywords["episodes"], Count)
    games = checked("controls", keywords.pop("controls", min(episodes, 10)), NonNegativeInt)
    with redirect_stdout(sys.stderr):
        runs, controls = evaluate(result, **keywords), {}
    if games and result.config["env"] == "ms-pacman":
        players = pacman_controls(["random", "hunt"])
        seed, env = int(keywords["seed"]), result.stepped_env()
        played = scores(env, [*players.values()], games, seed, keywords["progress"]).summaries()
        controls = {
            name: {"episodes": games, **own} for name, own in zip(players, played, strict=True)
        }
    if as_json:
        _print_json(runs, **{"controls": controls} if controls else {})
        return
    console().print(
        settings_table(runs, ["mean_return", "std_return", "best_return", "unfinished"])
    )
    for name, control in controls.items():
        mean, best = control["mean_return"], control["best_return"]
        console().print(f"Control {name}, {games} games: mean {mean:,.0f}, best {best:,.0f}")


def _watch(arguments: dict[str, Any]) -> None:
    from .clips import clip

    folder = Path(arguments.pop("folder"))
    out = Path(arguments.pop("out", None) or _unused(folder, "clip", ".gif"))
    if out.exists():
        raise InputError(f"{out} exists; choose another file")
    out.write_bytes(clip(load(folder), **arguments))
    print(f"Saved {out}")


def _reproduce(arguments: dict[str, Any]) -> None:
    paper = arguments.pop("paper")
    module = import_module(f".papers.{paper.replace('-', '_')}", __package__)
    module.reproduce(
        Path(arguments.pop("out", None) or _new_folder(paper)).expanduser(), **arguments
    )


COMMANDS = {"train": _train, "evaluate": _evaluate, "watch": _watch, "reproduce": _reproduce}
