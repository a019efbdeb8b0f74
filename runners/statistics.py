"""Summaries over seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

RESAMPLES = 2000
RESAMPLED_ENTRIES = 4_000_000  # past this, there are fewer resamples


class Interval(NamedTuple):
    mean: Tensor
    low: Tensor
    high: Tensor


def mean_interval(samples: Tensor) -> Interval:
    """The mean over the first axis, with Student's 95% interval. NaNs are left out.

    With fewer than two samples the interval is NaN.
    """
    from scipy.special import stdtrit  # slow to import, and not needed before the first results

    count = (~samples.isnan()).sum(0).double()
    mean = samples.nanmean(0)
    variance = (samples - mean).square().nansum(0) / (count - 1)
    half = torch.as_tensor(stdtrit((count - 1).numpy(), 0.975)) * (variance / count).sqrt()
    return Interval(mean, mean - half, mean + half)


def resamples(seeds: Sequence[int]) -> Tensor:
    """`[RESAMPLES, seeds]`: how often each seed is drawn, with replacement.

    Settings with the same seeds get the same draws, since their runs share their luck.
    """
    dice = np.random.default_rng([len(seeds), *seeds[:4]])
    count = min(RESAMPLES, max(200, RESAMPLED_ENTRIES // len(seeds)))
    return torch.from_numpy(dice.multinomial(len(seeds), [1 / len(seeds)] * len(seeds), count))


def interquartile_mean(samples: Tensor, counts: Tensor) -> Tensor:
    """`[resamples]`: the mean of the middle half of `[seeds]`, each taken `counts` times."""
    ordered, order = samples.sort()
    size, cut = len(samples), len(samples) // 4
    ends = counts[:, order].cumsum(1).clamp(cut, size - cut)
    kept = ends.diff(prepend=ends.new_full((len(ends), 1), cut))
    return torch.where(kept > 0, kept * ordered, 0.0).sum(1) / (size - 2 * cut)


def percentiles(resampled: Tensor) -> tuple[Tensor, Tensor]:
    """The ends of the middle 95% along the first axis."""
    ordered, tail = resampled.sort(0).values, len(resampled) // 40
    return ordered[tail], ordered[-1 - tail]


def bootstrap_mean(samples: Tensor, counts: Tensor) -> Interval:
    """The mean of `[seeds, points]`, with its 95% interval. NaN and infinity are left out."""
    known, weights = samples.isfinite(), counts.double()
    values = torch.where(known, samples, 0.0)
    mean = values.sum(0) / known.sum(0)
    resampled = (weights @ values) / (weights @ known.double())
    return Interval(mean, *percentiles(torch.where(resampled.isnan(), mean, resampled)))


def chance_lower(first: Tensor, second: Tensor) -> float:
    """That a sample of `first` is below one of `second`, with ties counting half."""
    ordered = first.sort().values
    below = sum(torch.searchsorted(ordered, second.contiguous(), right=r) for r in (False, True))
    return float(torch.as_tensor(below).sum()) / (2 * len(first) * len(second))
