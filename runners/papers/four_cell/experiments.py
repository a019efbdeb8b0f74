"""Running the paper's experiments."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import torch
from joblib import cpu_count

from ....checks import checked
from ....games.four_cell import S2, four_cell
from ....planning import Plan, plan
from ....solvers import Solver
from ...board import EventFile
from ...configuring import choose_device
from ...folder import check_free, load
from ...metrics import q_curve_names
from ...options import Count
from ...progress import progress_bar
from ...sweep import seed_list
from ...training import train
from ...workers import side_by_side
from ..publishing import OUTPUTS, publish
from . import paper
from .figures import figures
from .tables import Findings, tables

# The run through the LP layer, which costs milliseconds a step: short, with larger steps.
SHORT: dict[str, Any] = {"steps": 1500, "seeds": 4, "alpha": 0.3, "epsilon": 1.0}
SOLVERS: tuple[Solver, ...] = "exact", "cvxpylayers"
FOLDERS = "experiment1", "experiment2", "solvers"


def reproduce(
    out: Path,
    seeds: int = 32,
    steps: int = paper.STEPS,
    device: str = "auto",
    progress: bool = True,
) -> None:
    """Redo the whole paper into the folder `out`, and print its tables."""
    size = {"seeds": seed_list(seeds), "steps": checked("steps", steps, Count)}
    size["device"] = str(choose_device(device))
    check_free(out, [*FOLDERS, *OUTPUTS])

    # Two lanes of about equal length, which start by compiling different steps.
    lanes = [
        [partial(_against, name, out, size) for name in ("Random", "HandMade")],
        [partial(_against, "MiniMax", out, size), partial(_through_each_solver, out, size)],
    ]
    jobs = lanes if cpu_count() > 1 else [lanes[0] + lanes[1]]
    with progress_bar(progress) as bar:
        description = "Training (the first time, also compiling)"
        task = bar.add_task(description, total=2 * len(paper.PARTNERS) + len(SOLVERS))
        with closing(side_by_side([partial(_in_turn, job) for job in jobs])) as finished:
            planned: dict[str, Plan] = {}
            for _, plans in finished:
                planned |= plans
                bar.advance(task)

    findings = Findings(
        planned,
        trained={name: load(out / "experiment1" / name) for name in paper.PARTNERS},
        challengers={name: load(out / "experiment2" / name) for name in paper.PARTNERS},
        short={solver: load(out / "solvers" / solver) for solver in SOLVERS},
    )
    _mark_optimal_q(out, planned["exact"], size["steps"])
    publish(out, tables(findings), figures(findings))


def _in_turn(stages: list[Any]) -> Iterator[dict[str, Plan]]:
    for stage in stages:
        yield from stage()


def _train(learner: str, **keywords: Any) -> None:
    shared: dict[str, Any] = {"env.draw": paper.DRAW, "gamma": paper.GAMMA, "q_init": paper.Q_INIT}
    train("four-cell", learner, progress=False, **(shared | keywords))


def _against(name: str, out: Path, size: dict[str, Any]) -> Iterator[dict[str, Plan]]:
    """Experiment 1 with one partner, then experiment 2's SimpleQ against each frozen policy."""
    partner, trained = paper.PARTNERS[name], out / "experiment1" / name
    _train(
        "minimax-q",
        opponent=partner.opponent,
        alpha=paper.ALPHA,
        epsilon=partner.epsilon,
        eval_every=paper.Q_EVERY,
        q_curves=[S2],
        out=trained,
        **size,
    )
    yield {}
    _train(
        "q",
        opponent=trained,
        seat="col",
        eval_every=-(-size["steps"] // 100),
        metrics=["win_rate", "mean_return"],
        out=out / "experiment2" / name,
        **paper.SIMPLE_Q,
        **size,
    )
    yield {}


def _through_each_solver(out: Path, size: dict[str, Any]) -> Iterator[dict[str, Plan]]:
    for solver in SOLVERS:
        short = SHORT | {"steps": min(SHORT["steps"], size["steps"]), "device": size["device"]}
        _train("minimax-q", solver=solver, out=out / "solvers" / solver, **short)
        yield {solver: plan(four_cell(paper.DRAW), paper.GAMMA, solver)}


def _mark_optimal_q(out: Path, best: Plan, steps: int) -> None:
    """A TensorBoard run of flat lines, which appear in the same charts as the Q curves."""
    game = four_cell(paper.DRAW)
    state = game.index(S2)
    tags = [f"learner_{name}" for name in q_curve_names(game, state, game.shape[1:])]
    points = torch.linspace(0, steps, 100).long().tolist()
    lines = best.q[state].view(-1, 1).expand(-1, len(points))
    EventFile(out / "experiment1" / "optimal").scalars(points, dict(zip(tags, lines, strict=True)))
