"""Running the paper's experiments."""

from functools import partial
from pathlib import Path
from typing import Any

from ...folder import check_free, load
from ...training import train
from ..lanes import run_lanes, shared_keywords
from ..publishing import OUTPUTS, publish
from . import paper
from .figures import figures
from .tables import Findings, tables

TRAINED, CHALLENGERS = FOLDERS = "trained", "challengers"
POINTS = 10
# Of about equal length. Steps are built one at a time, so a lane trains while the other builds.
LANES = ("safe", "MR"), ("QR", "MM", "QQ")


def reproduce(
    out: Path,
    seeds: int = 16,
    steps: int = paper.STEPS,
    device: str = "auto",
    progress: bool = True,
) -> None:
    """Redo the paper's table into the folder `out`, and print it."""
    shared = shared_keywords(seeds, steps, device)
    shared["eval_every"] = -(-shared["steps"] // POINTS)
    check_free(out, [*FOLDERS, *OUTPUTS])
    lanes = [
        [partial(stage, name, out, shared) for name in lane for stage in (_train, _challenge)]
        for lane in LANES
    ]
    run_lanes(lanes, progress)
    findings = Findings(
        *({name: load(out / folder / name) for name in paper.COLUMNS} for folder in FOLDERS)
    )
    publish(out, tables(findings), figures(findings))


def _train(name: str, out: Path, shared: dict[str, Any]) -> None:
    learner, opponent, settings, _ = paper.COLUMNS[name]
    keywords = shared | settings | {"metrics": ["exploitability", "win_rate"]}
    train("soccer", learner, opponent=opponent, out=out / TRAINED / name, **keywords)


def _challenge(name: str, out: Path, shared: dict[str, Any]) -> None:
    """A Q-learner for each frozen policy, trained as QR was."""
    keywords = shared | paper.SETTINGS | {"metrics": ["win_rate"], "out": out / CHALLENGERS / name}
    train("soccer", "q", opponent=out / TRAINED / name, seat="col", **keywords)
