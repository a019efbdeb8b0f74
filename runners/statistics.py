"""Summaries over seeds."""

from typing import NamedTuple

import torch
from torch import Tensor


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
