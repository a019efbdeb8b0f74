"""What the paper could not draw: how exploitable each learner is as it trains."""

from matplotlib.figure import Figure

from ..publishing import draw_band
from .tables import Findings


def figures(findings: Findings) -> dict[str, Figure]:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for place, (name, result) in enumerate(findings.trained.items()):
        draw_band(axes, result.steps, result.curves["exploitability"], name, f"C{place}")
    axes.set(xlabel="step", ylabel="exploitability", ylim=(0, None))
    axes.set_title("Soccer: the mean over seeds, in its 95% interval")
    axes.legend()
    return {"exploitability": figure}
