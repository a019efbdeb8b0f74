"""`train`: one experiment, from keywords to a result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from ..checks import Seat, checked
from ..engine.routes import Route, choose_route
from . import folder
from .configuring import configure
from .experiment import Experiment
from .gathering import Gatherer
from .metrics import check_curves
from .options import Options
from .presets import with_preset
from .progress import progress_bar
from .reporting import reports
from .resources import check_memory, shares
from .result import Result
from .workers import side_by_side


def train(
    env: Any,
    learner: Any = "minimax-q",
    *,
    preset: str | None = None,
    opponent: Any = "random",
    seat: Seat = "row",
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | Iterable[int] = 1,
    settings: Sequence[Mapping[str, float]] | None = None,
    num_envs: int = 1,
    eval_every: int | None = None,
    metrics: Sequence[str] | None = None,
    q_curves: Sequence[Any] = (),
    device: str | torch.device = "auto",
    route: Route = "auto",
    workers: int | str = "auto",
    out: str | Path | None = None,
    progress: bool = True,
    **keywords: Any,
) -> Result:
    """Train a batch of runs: every seed with every combination of settings.

    `keywords` are the learner's settings (`alpha=0.01`), its parts (`schedule="decay"`), and, with
    a dot, those of the env and of a learning opponent. A list of numbers is swept. Nothing is
    written without `out`. docs/training.md describes each keyword.
    """
    given = {name: value for name, value in locals().items() if name in Options.model_fields}
    options = checked("", given, Options)
    if preset is not None:
        keywords = with_preset(preset, options, keywords)
    experiment = configure(env, learner, opponent, seeds, device, options, keywords)
    path = None if out is None else Path(out).expanduser()
    if path:
        folder.check_free(path)

    bar = progress_bar(progress)
    task = bar.add_task("Compiling, once", total=None)
    with ExitStack() as stack:
        show_bar = cache(lambda: stack.enter_context(bar))  # not before the input has passed
        experiment, parts = _fitted(experiment, options.workers, on_compile=show_bar)
        board = None
        if path:
            from .board import Board  # TensorBoard takes a while to import

            folder.create(path, experiment.config, experiment.route)
            board = Board(path / folder.BOARD, experiment.records)

        gatherer = Gatherer(experiment, parts)
        description = f"Training a batch of {len(experiment.records):,} ({experiment.route})"
        bar.update(task, description=description, total=experiment.points[-1] * len(parts))
        jobs = [partial(reports, experiment.part(runs)) for runs in parts]
        show_bar()
        for share, report in stack.enter_context(closing(side_by_side(jobs))):
            gatherer.add(share, report)
            bar.update(task, completed=sum(gatherer.reached))
            if board and report.curves:
                board.log(*gatherer.fresh())

    result = gatherer.result()
    if path:
        folder.save(path, result)
    if board and not experiment.game:
        from .pictures import log_pictures

        log_pictures(board, result)
    return result


@torch.no_grad()
def _fitted(
    experiment: Experiment, workers: int | str, on_compile: Callable[[], object]
) -> tuple[Experiment, list[slice]]:
    """From a trial of one run: the experiment with its route settled, and the workers' shares."""
    one_run = experiment.part(slice(1)).batch()
    check_curves(experiment, one_run)
    check_memory(experiment, one_run)
    calls = one_run.expected_calls(experiment.points[-1])
    route = choose_route(one_run, experiment.route, calls, len(experiment.records), on_compile)
    return replace(experiment, route=route), shares(experiment, workers, calls)
