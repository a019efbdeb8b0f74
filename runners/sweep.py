"""From seeds and lists of settings to the runs of a batch."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, product
from math import prod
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


def setting_names(runs: Sequence[Mapping[str, Any]], ignore: Collection[str] = ()) -> list[str]:
    """For each setting, the values that set it apart; empty if there is only one."""
    settings = runs[:: seeds_per_setting(runs)]
    swept = [k for k in settings[0] if k not in ignore and len({s[k] for s in settings}) > 1]
    names = [",".join(f"{key}={setting[key]:g}" for key in swept) for setting in settings]
    if len(set(names)) < len(names):
        return [f"{number},{name}" for number, name in enumerate(names)]
    return names
