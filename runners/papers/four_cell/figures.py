"""The paper's figures, over many seeds."""

from matplotlib.figure import Figure
from torch import Tensor

from ....games.four_cell import S2
from ...metrics import q_curve_names
from ...result import Result
from ..publishing import draw_band, draw_range
from .tables import GAME, Findings, won_in_windows


def figures(findings: Findings) -> dict[str, Figure]:
    optimal, trained = findings.planned["exact"].q[GAME.index(S2)], findings.trained
    return {
        "figure5_q_against_minimax": _q_curves(trained["MiniMax"], optimal, "Figure 5", "MiniMax"),
        "figure6_q_against_handmade": _q_curves(
            trained["HandMade"], optimal, "Figure 6", "HandMade"
        ),
        "figure7_against_simpleq": _win_rates(findings.challengers),
        "q_against_random": _q_curves(trained["Random"], optimal, "For comparison", "Random"),
        "open_problem": _exploitability(findings),
    }


def _q_curves(result: Result, optimal: Tensor, title: str, partner: str) -> Figure:
    """A panel for each of B's actions, since those that B avoids are the ones that go unlearned."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    names = q_curve_names(GAME, GAME.index(S2), optimal.shape)
    own, other = GAME.actions
    for b, axes in enumerate(panels):
        for a, action in enumerate(own):
            draw_band(axes, result.steps, result.curves[names[3 * a + b]], f"A: {action}", f"C{a}")
            axes.axhline(
                float(optimal[a, b]), color=f"C{a}", linestyle=(3 * a, (3, 6)), linewidth=1.4
            )
        axes.set(title=f"B: {other[b]}", xlabel="step")
    panels[0].set_ylabel("Q")
    panels[1].legend(loc="lower center", ncols=3, fontsize="small")
    figure.suptitle(
        f"{title}: Q in S2 against {partner}. Mean and 95% interval of {len(result.runs)} seeds; "
        "dashes mark the optimum"
    )
    return figure


def _win_rates(challengers: dict[str, Result]) -> Figure:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for place, (partner, result) in enumerate(challengers.items()):
        draw_band(
            axes, result.steps, won_in_windows(result), f"trained against {partner}", f"C{place}"
        )
    axes.axhline(50, color="grey", linestyle="--", linewidth=1)
    axes.set(xlabel="step", ylabel="% of decided games won")
    axes.set_title("Figure 7: frozen minimax-Q against a learning SimpleQ")
    axes.legend()
    return figure


def _exploitability(findings: Findings) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = figure.subplots(1, len(findings.safe), sharey=True)
    for axes, partner in zip(panels, findings.safe, strict=True):
        for place, results in enumerate((findings.trained, findings.safe)):
            result = results[partner]
            curves = result.curves["exploitability"]
            draw_range(axes, result.steps, curves, result.config["learner"], f"C{place}")
        axes.set(title=f"against {partner}", xlabel="step", yscale="log", ylim=(1e-5, 2))
    panels[0].set_ylabel("exploitability")
    figure.legend(handles=panels[0].lines, loc="outside lower center", ncols=2)
    figure.suptitle("The open problem: the median and range over seeds")
    return figure
