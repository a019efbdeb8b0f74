"""What the paper could not draw: how exploitable each learner is as it trains."""

from matplotlib.figure import Figure

from ...result import Result
from ..publishing import draw_range


def figures(trained: dict[str, Result]) -> dict[str, Figure]:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for place, (name, result) in enumerate(trained.items()):
        draw_range(axes, result.steps, result.curves["exploitability"], name, f"C{place}")
    axes.set(xlabel="step", ylabel="exploitability", yscale="log")
    axes.set_title("Soccer: the median and range over seeds")
    figure.legend(loc="outside right center")
    return {"exploitability": figure}
