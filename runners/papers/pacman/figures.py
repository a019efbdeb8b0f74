"""Learning curves of the seven machines, and the fuzzy sets."""

from matplotlib.figure import Figure

from ....fuzzy.plotting import plot_sets
from ....learners.fuzzy_encoder import partitions_for
from ..publishing import draw_band
from . import paper
from .tables import Findings, by_machine

SHOWN = 0, 1, 2, 6  # the machines that the claims turn on


def figures(findings: Findings) -> dict[str, Figure]:
    spaces = findings.result.spaces
    assert spaces
    assert spaces.box
    return {
        "scores": _curves(findings, "mean_return", "score"),
        "untried": _curves(findings, "untried", "untried pairs"),
        "sets": plot_sets(partitions_for(spaces.box, None, "triangular"), spaces.box.names),
    }


def _curves(findings: Findings, curve: str, label: str) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = figure.subplots(1, len(paper.GAMMAS), sharey=True)
    curves = by_machine(findings.result.curves[curve])
    for place, axes in enumerate(panels):
        for n in SHOWN:
            draw_band(axes, findings.result.steps, curves[n, place], f"machine {n}", f"C{n}")
        if curve == "mean_return":
            for (name, scores), style in zip(findings.controls.items(), ("--", ":"), strict=True):
                axes.axhline(float(scores.mean()), color="black", linestyle=style, label=name)
        axes.set(title=f"gamma {paper.GAMMAS[place]}", xlabel="games")
    panels[0].set_ylabel(label)
    panels[0].legend(fontsize="small", ncols=2)
    figure.suptitle(f"Mean and 95% interval of {curves.shape[2]} seeds")
    return figure
