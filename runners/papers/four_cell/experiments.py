"""Running the paper's experiments."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import torch

from ....games.four_cell import S2, four_cell
from ....planning import Plan, plan
from ....solvers import Solver
from ...board import EventFile
from ...folder import check_free, load
from ...metrics import q_curve_names
from ...training import train
from ..lanes import run_lanes, shared_keywords
from ..publishing import OUTPUTS, publish
from . import paper
from .figures import figures
from .tables import Findings, tables

# The run through the LP layer, which costs milliseconds a step: short, with larger steps.
SHORT: dict[str, Any] = {"steps": 1500, "seeds": 4, "alpha": 0.3, "epsilon": 1.0}
SOLVERS: tuple[Solver, ...] = "exact", "cvxpylayers"
FOLDERS = "experiment1", "experiment2", "safe", "solvers"


def reproduce(
    out: Path,
    seeds: int = 32,
    steps: int = paper.STEPS,
    device: str = "auto",
    progress: bool = True,
) -> None:
    """Redo the whole paper into the folder `out`, and print its tables."""
    shared = shared_keywords(seeds, steps, device)
    shared |= {"env.draw": paper.DRAW, "gamma": paper.GAMMA}
    check_free(out, [*FOLDERS, *OUTPUTS])

    # Two lanes of about equal length. The first waits on a short run, so that the second builds
    # the largest step while memory is free.
    lanes: list[list[Any]] = [
        [*product((_train_safely, _train, _challenge), partners)]
        for partners in (["Random", "HandMade"], ["MiniMax"])
    ]
    lanes[0].insert(0, (_through_solver, "exact"))
    lanes[1].append((_through_solver, "cvxpylayers"))
    stages = [[partial(stage, name, out, shared) for stage, name in lane] for lane in lanes]
    planned = dict(filter(None, run_lanes(stages, progress)))

    findings = Findings(
        planned,
        trained={name: load(out / "experiment1" / name) for name in paper.PARTNERS},
        challengers={name: load(out / "experiment2" / name) for name in paper.PARTNERS},
        safe={name: load(out / "safe" / name) for name in paper.PARTNERS},
        short={solver: load(out / "solvers" / solver) for solver in SOLVERS},
    )
    _mark_optimal_q(out, planned["exact"], shared["steps"])
    publish(out, tables(findings), figures(findings))


def _train(name: str, out: Path, shared: dict[str, Any]) -> None:
    """Experiment 1 with one partner."""
    train(
        "four-cell",
        "minimax-q",
        opponent=paper.PARTNERS[name].opponent,
        alpha=paper.ALPHA,
        epsilon=paper.PARTNERS[name].epsilon,
        q_init=paper.Q_INIT,
        eval_every=paper.Q_EVERY,
        q_curves=[S2],
        out=out / "experiment1" / name,
        **shared,
    )


def _challenge(name: str, out: Path, shared: dict[str, Any]) -> None:
    """Experiment 2: SimpleQ against each frozen policy."""
    train(
        "four-cell",
        "q",
        opponent=out / "experiment1" / name,
        seat="col",
        eval_every=-(-shared["steps"] // 100),
        metrics=["win_rate", "mean_return"],
        out=out / "experiment2" / name,
        **(paper.SIMPLE_Q | shared),
    )


def _train_safely(name: str, out: Path, shared: dict[str, Any]) -> None:
    train(
        "four-cell",
        "safe-minimax-q",
        opponent=paper.PARTNERS[name].opponent,
        metrics=["exploitability"],
        out=out / "safe" / name,
        **shared,
    )


def _through_solver(solver: Solver, out: Path, shared: dict[str, Any]) -> tuple[Solver, Plan]:
    short = shared | SHORT
    short["steps"] = min(SHORT["steps"], shared["steps"])
    train("four-cell", solver=solver, q_init=paper.Q_INIT, out=out / "solvers" / solver, **short)
    return solver, plan(four_cell(paper.DRAW), paper.GAMMA, solver)


def _mark_optimal_q(out: Path, best: Plan, steps: int) -> None:
    """A TensorBoard run of flat lines, which appear in the same charts as the Q curves."""
    game = four_cell(paper.DRAW)
    state = game.index(S2)
    tags = [f"learner_{name}" for name in q_curve_names(game, state, game.shape[1:])]
    points = torch.linspace(0, steps, 100).long().tolist()
    lines = best.q[state].view(-1, 1).expand(-1, len(points))
    EventFile(out / "experiment1" / "optimal").scalars(points, dict(zip(tags, lines, strict=True)))
