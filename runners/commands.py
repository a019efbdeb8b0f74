"""What each command of the command line does."""

import json
import math
import shlex
import sys
from collections.abc import Callable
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
from .combined import batch_of
from .folder import CONFIG, REPORT, load
from .options import Count
from .playing import evaluate
from .ranking import rank
from .reporting import report
from .result import Result
from .resuming import resume
from .scoring import pacman_controls, scores
from .solving import solution
from .sweep_file import sweep_keywords
from .tables import TOP, console, ranking_table, settings_table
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
    runs = [
        {key: x if isinstance(x, str) or math.isfinite(x) else None for key, x in run.items()}
        for run in runs
    ]
    print(json.dumps({"runs": runs, **more}))


def _train(arguments: dict[str, Any]) -> None:
    out = arguments.setdefault("out", _new_folder("train"))
    _conduct(train, arguments, Path(out))


def _run(arguments: dict[str, Any]) -> None:
    _train(sweep_keywords(Path(arguments.pop("file")).expanduser(), arguments))


def _resume(arguments: dict[str, Any]) -> None:
    _conduct(resume, arguments, Path(arguments["folder"]))


def _conduct(function: Callable[..., Result], arguments: dict[str, Any], out: Path) -> None:
    as_json = arguments.pop("json", False)
    try:
        with redirect_stdout(sys.stderr):  # what users' code prints must not land in the JSON
            result = function(**arguments)
    except KeyboardInterrupt as stop:
        if (out / CONFIG).exists():
            stop.add_note(f"to go on: tabrl resume {shlex.quote(str(out))}")
        raise
    if as_json:
        _print_json(result.runs, out=str(out))
        return
    ranking = rank(result)
    if not ranking or len(ranking.places) <= 2 * TOP:
        console().print(settings_table(result.runs, result.metrics))
    report_at = f"Report: {out / REPORT}. " if result.config["report"] else ""
    board = f"tensorboard --logdir {shlex.quote(str(out))}"
    console().print(f"{report_at}To see the curves: {board}\n", soft_wrap=True)
    if ranking:
        console().print(ranking_table(ranking))


def _report(arguments: dict[str, Any]) -> None:
    folders = arguments.pop("folders")
    out = arguments.setdefault("out", folders[0] if len(folders) == 1 else _new_folder("report"))
    ranking = report(*folders, **arguments)
    console().print(f"Report: {Path(out, REPORT)}\n", soft_wrap=True)
    if ranking:
        console().print(ranking_table(ranking))


def _solve(arguments: dict[str, Any]) -> None:
    as_json = arguments.pop("json", False)
    with redirect_stdout(sys.stderr):
        data, table = solution(**arguments)
    if as_json:
        print(json.dumps(data))
    else:
        console().print(table)


def _evaluate(arguments: dict[str, Any]) -> None:
    as_json, result = arguments.pop("json", False), load(arguments.pop("folder"))
    keywords: dict[str, Any] = {"episodes": 100, "seed": 0, "progress": True} | arguments
    episodes = checked("episodes", keywords["episodes"], Count)
    games = checked("controls", keywords.pop("controls", min(episodes, 10)), NonNegativeInt)
    with redirect_stdout(sys.stderr):
        runs, controls = evaluate(result, **keywords), {}
    if games and result.config.get("env") == "ms-pacman":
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
    batch, run = batch_of(load(folder), arguments.pop("run", 0))
    out.write_bytes(clip(batch, run, **arguments))
    print(f"Saved {out}")


def _reproduce(arguments: dict[str, Any]) -> None:
    paper = arguments.pop("paper")
    module = import_module(f".papers.{paper.replace('-', '_')}", __package__)
    module.reproduce(
        Path(arguments.pop("out", None) or _new_folder(paper)).expanduser(), **arguments
    )


COMMANDS = {
    "train": _train,
    "run": _run,
    "resume": _resume,
    "report": _report,
    "solve": _solve,
    "evaluate": _evaluate,
    "watch": _watch,
    "reproduce": _reproduce,
}
