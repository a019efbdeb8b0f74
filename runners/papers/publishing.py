"""Showing a reproduction's tables and figures: on the terminal, as files, and in TensorBoard."""

from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path
from textwrap import indent

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.table import Table
from torch import Tensor

from ..board import EventFile
from ..pictures import png
from ..statistics import mean_interval
from ..tables import console

TABLES, FIGURES, SUMMARY = OUTPUTS = "tables.txt", "figures", "summary"


def draw_band(axes: Axes, steps: Tensor, curves: Tensor, label: str, colour: str) -> None:
    """The mean of `[seeds, points]`, in its 95% interval."""
    mean, low, high = mean_interval(curves)
    axes.plot(steps, mean, label=label, color=colour, linewidth=1.4)
    axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)


def draw_range(axes: Axes, steps: Tensor, curves: Tensor, label: str, colour: str) -> None:
    """The median of `[seeds, points]`, between the lowest and the highest."""
    axes.plot(steps, curves.quantile(0.5, 0), label=label, color=colour, linewidth=1.4)
    axes.fill_between(steps, *curves.aminmax(dim=0), color=colour, alpha=0.2, linewidth=0)


def publish(out: Path, tables: Sequence[Table], figures: Mapping[str, Figure]) -> None:
    page = StringIO()
    for screen in (console(), console(file=page, width=100)):
        for table in tables:
            screen.print(table, "")
    text = "\n".join(line.rstrip() for line in page.getvalue().splitlines())
    (out / TABLES).write_text(text, encoding="utf-8")

    events = EventFile(out / SUMMARY)
    events.text("tables", indent(text, "    "))
    (out / FIGURES).mkdir(exist_ok=True)
    for name, figure in figures.items():
        picture = png(figure)
        (out / FIGURES / f"{name}.png").write_bytes(picture)
        events.image(f"figures/{name}", picture)
    where = f"Tables and figures are in {out}. To see the curves: tensorboard --logdir {out}"
    console().print(where, soft_wrap=True)
