"""Fitting an experiment to the machine."""

from itertools import pairwise

import psutil
import torch
from joblib import cpu_count

from ..engine.batch import Batch
from ..errors import InputError
from .experiment import Experiment

# Tables are copied when they are judged and returned.
COPIES = 4
# A worker takes seconds to start, and a call has a fixed cost that a small batch does not repay.
MOVES_PER_WORKER = 100_000_000
RUNS_PER_WORKER = 128


def check_memory(experiment: Experiment, one_run: Batch) -> None:
    """Refuse an experiment that cannot fit, before any of its tables is made."""
    runs = len(experiment.records)
    per_run = sum(m.data.nbytes for m in one_run.memory.values() if m.batch_axis is not None)
    _, rows, cols = experiment.env.shape
    curves = len(experiment.players) * (4 + len(experiment.q_curves) * rows * cols)
    needs = {"cpu": runs * (COPIES * per_run + 16 * curves * len(experiment.points))}
    free = {"cpu": psutil.virtual_memory().available}
    if experiment.device.type == "cuda":
        needs["cuda"] = runs * COPIES * per_run
        free["cuda"] = torch.cuda.get_device_properties(experiment.device).total_memory
    for place, need in needs.items():
        if need > free[place]:
            raise InputError(
                f"{runs:,} runs need about {need / 1e9:,.1f} GB of {place} memory, and there are "
                f"{free[place] / 1e9:,.1f} GB"
            )


def shares(experiment: Experiment, workers: int | str) -> list[slice]:
    """The runs of each worker process."""
    runs = len(experiment.records)
    if isinstance(workers, str):
        moves = runs * experiment.points[-1]
        worthwhile = min(runs // RUNS_PER_WORKER, moves // MOVES_PER_WORKER)
        workers = min(cpu_count(), worthwhile) if experiment.device.type == "cpu" else 1
    workers = max(1, min(workers, runs))
    return [slice(*ends) for ends in pairwise(runs * n // workers for n in range(workers + 1))]
