"""`train`: one experiment, from keywords to a result."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ..checks import Seat, checked
from ..engine.routes import Route
from ..errors import InputError
from . import folder
from .conducting import conduct
from .result import Result
from .resuming import continued
from .study import Study


def train(
    env: Any = None,
    learner: Any = "minimax-q",
    *,
    preset: str | None = None,
    opponent: Any = "random",
    seat: Seat = "row",
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | Iterable[int] = 1,
    settings: Sequence[Mapping[str, Any]] | None = None,
    batches: Sequence[Mapping[str, Any]] | None = None,
    samples: int | None = None,
    sample_seed: int = 0,
    num_envs: int | None = None,
    eval_every: int | None = None,
    eval_episodes: int | None = None,
    metrics: Sequence[str] | None = None,
    q_curves: Sequence[Any] = (),
    rank_by: str | None = None,
    device: str | torch.device = "auto",
    route: Route = "auto",
    workers: int | str = "auto",
    cluster: str | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    checkpoint_every: float = 60,
    board_settings: int = 32,
    board_seeds: int = 0,
    report: bool = True,
    progress: bool = True,
    **keywords: Any,
) -> Result:
    """Train every seed with every combination of settings.

    `keywords` are the learner's settings (`alpha=0.01`), its parts (`schedule="decay"`), and, with
    a dot, those of the env, of a learning opponent and of the cluster. A list is swept. Nothing is
    written without `out`. docs/training.md describes each keyword.
    """
    named = {
        k: x for k, x in locals().items() if k not in ("out", "resume", "progress", "keywords")
    }
    if out == "":  # as from an unset shell variable
        raise InputError("out is empty; write '.' for the current folder")
    out, resume = checked("out", out, Path | None), checked("resume", resume, bool)
    if out is None and (resume or cluster):
        raise InputError(f"{'resume' if resume else 'cluster'} needs a folder: give out")
    out = out and out.expanduser()
    study = Study.of(named | keywords)
    if out and resume and (out / folder.CONFIG).exists():
        return continued(study, out, progress)
    if out:
        folder.check_free(out)
    return conduct(study, out, progress)
