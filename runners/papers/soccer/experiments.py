"""Running the paper's experiments."""

from functools import partial
from pathlib import Path
from typing import Any

from ....games.soccer import soccer
from ....planning import best_response
from ...folder import check_free, load
from ...training import train
from ..lanes import run_lanes, shared_keywords
from ..measures import percent_won
from ..publishing import OUTPUTS, publish
from . import paper
from .figures import figures
from .hand_built import hand_built
from .tables import Won, tables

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
    won = dict(filter(None, run_lanes(lanes, progress)))
    trained = {name: load(out / TRAINED / name) for name in paper.COLUMNS}
    publish(out, tables(trained, won), figures(trained))


def _train(name: str, out: Path, shared: dict[str, Any]) -> None:
    learner, opponent, settings, _ = paper.COLUMNS[name]
    keywords: dict[str, Any] = shared | settings | {"metrics": ["exploitability", "win_rate"]}
    train("soccer", learner, opponent=opponent, out=out / TRAINED / name, **keywords)


def _challenge(name: str, out: Path, shared: dict[str, Any]) -> tuple[str, Won]:
    """Train a Q-learner against each frozen policy, as QR was trained; then play all the rivals."""
    game, trained = soccer(), load(out / TRAINED / name)
    keywords = shared | paper.SETTINGS
    keywords |= {"metrics": ["win_rate"], "out": out / CHALLENGERS / name}
    challenger = train("soccer", "q", opponent=out / TRAINED / name, seat="col", **keywords)
    rivals = {
        "random": game.random_policy("col"),
        "hand-built": hand_built(game),
        "challenger": challenger.policy,
        "best response": best_response(game, trained.policy, paper.GAMMA).policy,
    }
    against = partial(percent_won, soccer(draw=paper.DRAW), trained.policy)
    return name, {rival: against(policy) for rival, policy in rivals.items()}
