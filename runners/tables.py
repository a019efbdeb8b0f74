"""Tables for the terminal."""

from typing import Any

import torch
from rich import box
from rich.console import Console
from rich.table import Table
from torch import Tensor

from .statistics import mean_interval
from .sweep import seeds_per_setting, setting_names

MAX_ROWS = 50


def console(**options: Any) -> Console:
    """Users' text is shown as it is, never read as markup."""
    return Console(markup=False, highlight=False, emoji=False, **options)


def new_table(title: str, *headers: str, caption: str | None = None) -> Table:
    table = Table(
        title=title,
        caption=caption,
        box=box.SIMPLE_HEAD,
        title_justify="left",
        caption_justify="left",
        title_style="bold",
        min_width=72,
        collapse_padding=True,
    )
    for place, header in enumerate(headers):
        table.add_column(header, justify="right" if place else "left", overflow="fold")
    return table


def plus_minus(samples: Tensor, style: str = ".4g") -> str:
    """The mean over seeds, and half the width of its 95% interval."""
    mean, low, _ = map(float, mean_interval(samples.double()))
    spread = mean - low
    style = ",.0f" if style == ".4g" and abs(mean) >= 1000 else style
    if not spread >= 0:
        return f"{mean:{style}}"
    return f"{mean:{style}} ± {spread:{'.2g' if style.endswith('g') else style}}"


def settings_table(runs: list[dict[str, Any]], metrics: list[str]) -> Table:
    """A row for each setting, with those of `metrics` that the runs have."""
    metrics = [name for name in metrics if name in runs[0]]
    seeds = seeds_per_setting(runs)
    names = setting_names(runs, ignore=metrics)
    more = len(names) - MAX_ROWS
    title = f"Mean ± 95% interval over {seeds} seeds" if seeds > 1 else "One seed"
    table = new_table(
        title, "setting", *metrics, caption=f"and {more:,} more" if more > 0 else None
    )
    for setting, name in enumerate(names[:MAX_ROWS]):
        group = runs[setting * seeds : (setting + 1) * seeds]
        samples = torch.tensor([[run[m] for m in metrics] for run in group], dtype=torch.float64)
        table.add_row(name.replace(",", ", ") or "as given", *map(plus_minus, samples.T))
    return table
