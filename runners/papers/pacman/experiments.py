"""Running the paper's seven machines and the controls."""

from pathlib import Path

from ....checks import checked
from ...board import EventFile
from ...clips import clip
from ...folder import check_free
from ...options import Count
from ...scoring import pacman_controls, runs_of, scores
from ...sweep import seed_list
from ...training import train
from ..publishing import FIGURES, OUTPUTS, SUMMARY, publish
from . import paper
from .figures import figures
from .tables import Findings, tables

POINTS = 10
WATCHED_RULES = [0, 18, 20]  # a ghost near or far, with pills near; then the power pill far too


def reproduce(out: Path, seeds: int = 4, episodes: int = 30, progress: bool = True) -> None:
    """Redo Table 1 into the folder `out`, and print which of the paper's claims hold."""
    named, episodes = seed_list(seeds), checked("episodes", episodes, Count)
    check_free(out, ["machines", *OUTPUTS])
    result = train(
        "ms-pacman",
        "ucb-fuzzy-q",
        settings=[dict(zip(m._fields[:-1], m[:-1], strict=True)) for m in paper.MACHINES],
        gamma=paper.GAMMAS,
        alpha=paper.ALPHA,
        q_init=paper.Q_INIT,
        seeds=named,
        episodes=episodes,
        eval_every=-(-episodes // POINTS),
        q_curves=WATCHED_RULES,
        metrics=["mean_return", "best_return", "untried"],
        out=out / "machines",
        progress=progress,
    )
    env, controls = result.stepped_env(), pacman_controls(["random", "always-pill"])
    frozen = scores(env, runs_of(result, env), -(-episodes // POINTS), 0, progress).returns
    played = scores(env, [*controls.values()], 2 * episodes, 0, progress).returns
    findings = Findings(result, frozen, dict(zip(controls, played.T, strict=True)))

    proposed = 2 * len(paper.GAMMAS) * len(named)  # the first run of machine 2
    film = clip(result, run=proposed, seconds=20)
    EventFile(out / SUMMARY).image("figures/machine2_playing", film)
    (out / FIGURES).mkdir()
    (out / FIGURES / "machine2_playing.gif").write_bytes(film)
    publish(out, tables(findings), figures(findings))
