"""Which setting is best, and how sure that is."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..errors import InputError, unknown_name
from .result import Result
from .statistics import chance_lower, interquartile_mean, percentiles, resamples
from .sweep import seeds_per_setting, setting_names, swept_values

PREFERRED = "exploitability", "greedy_return", "mean_return"
HIGHER_IS_BETTER = "greedy_return", "mean_return", "best_return", "win_rate"


@dataclass(eq=False)
class Setting:
    """The runs of one batch that differ only in their seeds."""

    name: str
    values: dict[str, Any]  # that set it apart
    batch: Result
    runs: slice

    @property
    def seeds(self) -> tuple[int, ...]:
        return tuple(run["seed"] for run in self.batch.runs[self.runs])

    def finals(self, metric: str) -> Tensor:
        values = [run.get(metric, torch.nan) for run in self.batch.runs[self.runs]]
        return torch.tensor(values, dtype=torch.float64)


class Place(NamedTuple):
    """With one seed nothing is known of the spread, so the last four are NaN."""

    setting: Setting
    iqm: float  # the interquartile mean over seeds
    low: float  # of its 95% bootstrap interval
    high: float
    best: float  # the share of the resamples in which it comes first
    beats_next: float  # the chance that one of its runs beats one of the next setting's


class Ranking(NamedTuple):
    metric: str
    sign: int  # 1 if lower is better, else -1
    places: list[Place]  # the best first

    def costs(self, setting: Setting) -> Tensor:
        """Lower is better, and a run with no value is the worst."""
        finals = setting.finals(self.metric)
        if self.metric == "exploitability":  # the planner's round-off is no evidence
            finals = finals.round(decimals=10)
        return torch.where(finals.isnan(), torch.inf, self.sign * finals)

    def beats(self, one: Setting, other: Setting) -> float:
        return chance_lower(self.costs(one), self.costs(other))


def settings_of(results: Mapping[str, Result]) -> list[Setting]:
    """Of experiments by name. A lone experiment's name is left out."""
    found = []
    for title, result in results.items():
        seeds = seeds_per_setting(result.runs)
        own = {"experiment": title} if len(results) > 1 else {}
        values = [own | swept for swept in swept_values(result.runs, ignore=result.metrics)]
        places = [
            (batch, slice(first, first + seeds))
            for batch in result.batches
            for first in range(0, len(batch.runs), seeds)
        ]
        for name, swept, place in zip(setting_names(values), values, places, strict=True):
            found.append(Setting(name.removeprefix("experiment=") or "as given", swept, *place))
    return found


def rank(results: Result | Mapping[str, Result], by: str | None = None) -> Ranking | None:
    """The settings of a result, or of several by name. None if they share nothing to rank by.

    `by` is a final metric. A minus sign before it turns the order round.
    """
    results = {"": results} if isinstance(results, Result) else results
    if not isinstance(results, Mapping):
        raise InputError("rank needs a result, such as tabrl.load(folder)")
    batches = [batch for result in results.values() for batch in result.batches]
    shared = [name for name in batches[0].metrics if all(name in b.metrics for b in batches)]
    asked = {batch.config.get("rank_by") for batch in batches}
    by = by or (asked.pop() if len(asked) == 1 else None)
    by = by or next((name for name in (*PREFERRED, *shared) if name in shared), None)
    if by is None:
        return None
    metric = by.removeprefix("-")
    if metric == "greedy_return" and metric not in shared:
        raise InputError(
            "greedy_return was not measured; `tabrl resume DIR --rank-by greedy_return` adds it"
        )
    if metric not in shared:
        raise unknown_name("rank_by", metric, shared)
    ranking = Ranking(metric, -1 if (metric in HIGHER_IS_BETTER) == (by == metric) else 1, [])
    return ranking._replace(places=_places(ranking, settings_of(results)))


def _places(ranking: Ranking, settings: list[Setting]) -> list[Place]:
    counts_of = cache(resamples)
    draws = min(len(counts_of(seeds)) for seeds in {setting.seeds for setting in settings})
    measured, contenders = [], {}
    lowest = torch.full((draws,), torch.inf, dtype=torch.float64)
    for setting in settings:
        costs, counts = ranking.costs(setting), counts_of(setting.seeds)[:draws]
        resampled = interquartile_mean(costs, counts)
        iqm = float(interquartile_mean(costs, torch.ones_like(counts[:1])))
        # Adding 0 turns -0 into 0.
        ends = sorted(ranking.sign * float(end) + 0.0 for end in percentiles(resampled))
        measured.append((iqm, setting, ends if len(costs) > 1 else [torch.nan] * 2))
        if (resampled <= lowest).any():  # no other can ever come first
            contenders[setting], lowest = resampled, lowest.minimum(resampled)

    firsts = (torch.stack([*contenders.values()]) == lowest).double()
    best = dict(zip(contenders, (firsts / firsts.sum(0)).mean(1).tolist(), strict=True))
    measured.sort(key=lambda entry: entry[0])
    in_order = [setting for _, setting, _ in measured]
    beats = [ranking.beats(*pair) for pair in pairwise(in_order)]
    known = len(settings) > 1 and all(len(setting.seeds) > 1 for setting in settings)
    places = []
    for (iqm, setting, (low, high)), chance in zip(measured, [*beats, torch.nan], strict=True):
        share, chance = (best.get(setting, 0.0), chance) if known else (torch.nan, torch.nan)
        places.append(Place(setting, ranking.sign * iqm + 0.0, low, high, share, chance))
    return places
