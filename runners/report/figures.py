"""The figures that compare settings."""

from math import isfinite
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from ..ranking import Ranking, Setting
from ..statistics import bootstrap_mean, resamples
from ..sweep import shown
from ..tables import number

CURVES_SHOWN = 8
POINTS_SHOWN = 200
PLACES_SHOWN = 20
HEAT_MAP_SIDE = 40
ERRORS = "exploitability", "q_error"


def plain(text: str) -> str:
    """Matplotlib reads text between dollars as a formula."""
    return text.replace("$", r"\$")


def _spans_decades(metric: str, values: Any) -> bool:
    finite = np.asarray(values)[np.isfinite(values)]
    return metric in ERRORS and len(finite) > 0 and finite.max() > 20 * finite.min() > 1e-9


def curves_figure(settings: list[Setting], metric: str) -> Figure:
    """A setting keeps its colour from figure to figure."""
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    axes, means = figure.subplots(), []
    for place, setting in enumerate(settings[:CURVES_SHOWN]):
        if metric not in setting.batch.curves:
            continue
        points = len(setting.batch.steps)
        kept = np.unique(np.linspace(0, points - 1, POINTS_SHOWN).round().astype(int))
        steps, curves = setting.batch.steps[kept], setting.batch.curves[metric][setting.runs]
        mean, low, high = bootstrap_mean(curves[:, kept], resamples(setting.seeds))
        label = plain(fill(f"{place + 1}. {setting.name}", 34, max_lines=4))
        marker = "o" if points == 1 else ""
        axes.plot(steps, mean, marker=marker, label=label, color=f"C{place}", linewidth=1.4)
        axes.fill_between(steps, low, high, color=f"C{place}", alpha=0.2, linewidth=0)
        means += mean.tolist()
    units = {"steps" if "steps" in s.batch.config else "episodes" for s in settings[:CURVES_SHOWN]}
    axes.set(xlabel=" or ".join(sorted(units)), ylabel=plain(metric))
    axes.set_yscale("log" if _spans_decades(metric, means) else "linear")
    if len(settings) > 1:
        figure.legend(loc="outside right upper", fontsize="small", frameon=False)
    return figure


def ranking_figure(ranking: Ranking) -> Figure:
    places = ranking.places[:PLACES_SHOWN]
    figure = Figure(figsize=(8, 0.8 + 0.25 * len(places)), layout="constrained")
    axes, rows = figure.subplots(), range(len(places))
    iqm, low, high = np.array([[p.iqm, p.low, p.high] for p in places]).T
    axes.hlines(
        rows, np.ma.masked_invalid(low), np.ma.masked_invalid(high), linewidth=5, alpha=0.35
    )
    axes.plot(np.ma.masked_invalid(iqm), rows, "o", markersize=4)
    names = [plain(fill(place.setting.name, 70, max_lines=1)) for place in places]
    axes.set_yticks(rows, names, fontsize="small")
    axes.set(xlabel=f"final {plain(ranking.metric)}", ylim=(len(places) - 0.5, -0.5))
    axes.set_xscale("log" if _spans_decades(ranking.metric, iqm) else "linear")
    return figure


def heat_map(ranking: Ranking) -> Figure | None:
    """None unless the settings fill most of a grid over two keywords."""
    places = ranking.places
    keys = [*dict.fromkeys(key for place in places for key in place.setting.values)]
    if len(keys) != 2:
        return None
    points = [tuple(place.setting.values.get(key, "") for key in keys) for place in places]
    rows, columns = (
        sorted({*own}, key=lambda x: (isinstance(x, str), x)) for own in zip(*points, strict=True)
    )
    if 2 * len(places) <= len(rows) * len(columns) or max(len(rows), len(columns)) > HEAT_MAP_SIDE:
        return None
    grid = np.full((len(rows), len(columns)), np.nan)
    for (row, column), place in zip(points, places, strict=True):
        grid[rows.index(row), columns.index(column)] = place.iqm

    figure = Figure(figsize=(8, min(8, 1.6 + 0.45 * len(rows))), layout="constrained")
    axes = figure.subplots()
    scale = LogNorm() if _spans_decades(ranking.metric, grid) else Normalize()
    colours = "viridis_r" if ranking.sign > 0 else "viridis"
    image = axes.imshow(np.ma.masked_invalid(grid), colours, scale, aspect="auto", origin="lower")
    axes.set_yticks(range(len(rows)), [plain(shown(x)) for x in rows])
    turn = 0 if sum(len(shown(x)) + 2 for x in columns) < 70 else 60
    axes.set_xticks(range(len(columns)), [plain(shown(x)) for x in columns], rotation=turn)
    axes.set(ylabel=plain(keys[0]), xlabel=plain(keys[1]))
    for (row, column), value in np.ndenumerate(grid) if max(grid.shape) <= 10 else ():
        bright = not isfinite(value) or (scale(value) > 0.5) == (ranking.sign < 0)
        colour = "black" if bright else "white"
        axes.text(column, row, number(value), ha="center", va="center", color=colour, size="small")
    figure.colorbar(image, label=f"final {plain(ranking.metric)}")
    return figure
