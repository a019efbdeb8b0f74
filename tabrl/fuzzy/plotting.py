"""A picture of fuzzy sets."""

from collections.abc import Sequence

import torch
from matplotlib.figure import Figure

from .partitions import Partition


@torch.no_grad()
def plot_sets(partitions: Sequence[Partition], names: Sequence[str] = (), run: int = 0) -> Figure:
    """A panel for each input. `run` picks one run of batched sets."""
    figure = Figure(figsize=(3.2 * len(partitions), 2.6), layout="constrained")
    panels = figure.subplots(1, len(partitions), sharey=True, squeeze=False)[0]
    for place, (axes, partition) in enumerate(zip(panels, partitions, strict=True)):
        own = dict(partition.named_buffers())
        own |= {name: p[run] if partition.batch else p for name, p in partition.named_parameters()}
        knots = partition.knots(own)
        margins = torch.linspace(-0.1, 1.1, 400, dtype=knots.dtype, device=knots.device)
        x = torch.cat([knots, knots[0] + (knots[-1] - knots[0]) * margins]).sort().values
        axes.plot(x.numpy(force=True), partition.memberships(x, own).numpy(force=True))
        axes.set_xlabel(names[place] if names else f"input {place}")
    panels[0].set_ylabel("membership")
    return figure
