"""Tables for the terminal."""

import math
from typing import Any

import torch
from rich import box
from rich.console import Console
from rich.table import Table
from torch import Tensor

from .ranking import Ranking
from .statistics import mean_interval
from .sweep import seeds_per_setting, setting_names, swept_values

MAX_ROWS = 50
TOP = 5
FEW_SEEDS = 10
SURE = 0.945  # and so shown as 95%
RANKING_HEADERS = "setting", "IQM", "95% interval", "is best", "beats next"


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


def settings_table(runs: list[dict[str, Any]], metrics: list[str], most: int = MAX_ROWS) -> Table:
    """A row for each setting, with those of `metrics` that the runs have."""
    seeds = seeds_per_setting(runs)
    names = setting_names(swept_values(runs, ignore=metrics))
    metrics = [name for name in metrics if any(name in run for run in runs[::seeds])]
    more = len(names) - most
    title = f"Mean ± 95% interval over {seeds} seeds" if seeds > 1 else "One seed"
    table = new_table(
        title, "setting", *metrics, caption=f"and {more:,} more" if more > 0 else None
    )
    for setting, name in enumerate(names[:most]):
        group = runs[setting * seeds : (setting + 1) * seeds]
        samples = [[run.get(metric, math.nan) for run in group] for metric in metrics]
        cells = [plus_minus(torch.tensor(own, dtype=torch.float64)) for own in samples]
        table.add_row(name or "as given", *("" if cell == "nan" else cell for cell in cells))
    return table


def number(value: float) -> str:
    return "" if math.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def percent(share: float) -> str:
    """Resampling never shows that a thing is certain."""
    if math.isnan(share):
        return ""
    return "<1%" if share < 0.005 else ">99%" if share > 0.995 else f"{share:.0%}"


def ranking_rows(ranking: Ranking, most: int) -> list[list[str]]:
    """Under `RANKING_HEADERS`."""
    return [
        [
            f"{rank}. {place.setting.name}",
            number(place.iqm),
            "" if math.isnan(place.low) else f"{number(place.low)} to {number(place.high)}",
            percent(place.best),
            percent(place.beats_next),
        ]
        for rank, place in enumerate(ranking.places[:most], 1)
    ]


def ranking_title(ranking: Ranking) -> str:
    return f"Ranked by final {ranking.metric}, {'lowest' if ranking.sign > 0 else 'highest'} first"


def verdict(ranking: Ranking) -> str:
    """Which setting is best and how sure that is, in words."""
    first, settings = ranking.places[0], [place.setting for place in ranking.places]
    name, seeds = first.setting.name, min(len(setting.seeds) for setting in settings)
    if not math.isfinite(first.iqm):
        return f"No setting has a finite {ranking.metric}."
    if len(settings) == 1:
        return ""
    if first.iqm == ranking.places[1].iqm:
        text = f"{name} ties with {settings[1].name}."
    elif seeds == 1:
        text = f"{name} leads, but one seed cannot tell how sure that is."
    else:
        lead = "is best" if first.best >= SURE and seeds >= FEW_SEEDS else "leads, but not surely"
        text = f"{name} {lead}: it comes first in {percent(first.best)} of the resamples of seeds."
    if 1 < seeds < FEW_SEEDS:
        text += f" With only {seeds} seeds, that share and the intervals look surer than they are."
    gammas = {setting.batch.runs[setting.runs.start].get("gamma") for setting in settings}
    if len(gammas) > 1 and ranking.metric in ("exploitability", "q_error"):
        text += f" Each {ranking.metric} is for its own gamma; greedy_return compares them fairly."
    return text


def ranking_table(ranking: Ranking) -> Table:
    table = new_table(ranking_title(ranking), *RANKING_HEADERS, caption=verdict(ranking))
    for row in ranking_rows(ranking, TOP):
        table.add_row(*row)
    return table
