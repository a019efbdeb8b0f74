"""From seeds and lists of settings to the runs of a batch."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, product
from math import prod
from numbers import Real
from typing import Annotated, Any

from pydantic import Field

from ..checks import checked
from ..errors import InputError

MAX_RUNS = 2**20

Seed = Annotated[int, Field(ge=0, lt=2**63)]


def seed_list(seeds: Any) -> list[int]:
    """A count, which means 0 and upwards, or the seeds themselves."""
    seeds = list(islice(seeds, MAX_RUNS + 1)) if isinstance(seeds, Iterator | set) else plain(seeds)
    if not isinstance(seeds, list | tuple):
        return list(range(checked("seeds", seeds, Annotated[int, Field(ge=1, le=MAX_RUNS)])))
    named = checked("seeds", seeds, Annotated[list[Seed], Field(min_length=1)])
    if len(set(named)) < len(named):
        raise InputError("seeds must differ, since a repeated seed only repeats its run")
    return named


def plain(value: Any) -> Any:
    """Arrays, tensors and ranges as the lists or numbers that they hold."""
    if isinstance(value, range):
        if len(value) > MAX_RUNS:
            raise InputError(f"{value} is more than the limit of {MAX_RUNS:,} runs")
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def whole(value: Any) -> Any:
    """An env's option in a form that does not sweep."""
    numbers = isinstance(value, list) and all(isinstance(item, Real) for item in value)
    return tuple(value) if numbers else value


def combinations(
    grid: Mapping[str, list[float]], listed: Sequence[Mapping[str, float]], seeds: int
) -> list[dict[str, float]]:
    """Each listed combination with each point of the grid, whose last keyword varies fastest."""
    runs = len(listed) * prod(map(len, grid.values())) * seeds
    if runs > MAX_RUNS:
        raise InputError(f"this sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}")
    return [
        {**dict(zip(grid, point, strict=True)), **combination}
        for combination in listed
        for point in product(*grid.values())
    ]


def seeds_per_setting(runs: Sequence[Mapping[str, Any]]) -> int:
    return len({run["seed"] for run in runs})


def swept_values(
    runs: Sequence[Mapping[str, Any]], ignore: Collection[str] = ()
) -> list[dict[str, Any]]:
    """For each setting, the values that set it apart.

    Those that follow from another are left out: a learner's defaults, and an opponent's copies.
    """
    settings = runs[:: seeds_per_setting(runs)]
    kinds = defaultdict(list)
    for setting in settings:
        kinds[*((k, x) for k, x in setting.items() if isinstance(x, str))].append(setting)
    swept = []
    for key in dict.fromkeys(key for setting in settings for key in setting if key not in ignore):
        having = [setting for setting in settings if key in setting]
        groups = [settings] if isinstance(having[0][key], str) else kinds.values()
        original = key.removeprefix("opponent.")
        copied = original != key and all(s[key] == s.get(original) for s in having)
        if not copied and any(len({s.get(key) for s in group}) > 1 for group in groups):
            swept.append(key)
    return [{key: setting[key] for key in swept if key in setting} for setting in settings]


def shown(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def setting_names(values: Sequence[Mapping[str, Any]], separator: str = ", ") -> list[str]:
    """Distinct names for `swept_values`; empty if there is only one setting."""
    names = [separator.join(f"{key}={shown(x)}" for key, x in own.items()) for own in values]
    if len(set(names)) < len(names):
        return [f"{n}{separator}{name}" if name else f"{n}" for n, name in enumerate(names)]
    return names
