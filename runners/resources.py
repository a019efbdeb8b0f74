"""Fitting an experiment to the machine."""

from itertools import pairwise

import psutil
import torch
from joblib import cpu_count

from ..engine.batch import TYPICAL_EPISODE, Batch
from ..errors import InputError
from ..solvers.compiling import BLOCK
from .experiment import Experiment

# Tables are copied when they are judged and returned.
COPIES = 4
ENV_BYTES = 1_000_000  # a guess at one stepped env
# A worker takes seconds to start, and a call has a fixed cost that a small batch does not repay.
MOVES_PER_WORKER = 100_000_000
RUNS_PER_WORKER = 128
STEPPED_MOVES_PER_WORKER = 2000


def check_memory(experiment: Experiment, one_run: Batch) -> None:
    """Refuse an experiment that cannot fit, before any of its tables is made."""
    runs = len(experiment.records)
    per_run = sum(m.data.nbytes for m in one_run.memory.values() if m.batch_axis is not None)
    rows, cols = one_run.layout.actions, one_run.layout.other_actions
    curves = len(experiment.players) * (4 + len(experiment.q_curves) * rows * cols)
    per_run += 0 if experiment.game else ENV_BYTES * experiment.num_envs // COPIES
    # Collisions between a run's envs are found pairwise; compiled, a block of runs at a time.
    in_blocks = experiment.route != "eager" and experiment.device.type == "cpu"
    tables = runs * COPIES * per_run + 12 * experiment.num_envs**2 * (
        min(runs, BLOCK) if in_blocks else runs
    )
    needs = {"cpu": tables + runs * 16 * curves * len(experiment.points)}
    free = {"cpu": psutil.virtual_memory().available}
    if experiment.device.type == "cuda":
        needs["cuda"] = tables
        free["cuda"] = torch.cuda.mem_get_info(experiment.device)[0] + torch.cuda.memory_reserved(
            experiment.device
        )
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
        moves = (
            runs * experiment.points[-1] * (1 if experiment.unit == "steps" else TYPICAL_EPISODE)
        )
        worthwhile = min(runs // RUNS_PER_WORKER, moves // MOVES_PER_WORKER)
        worthwhile = worthwhile if experiment.game else moves // STEPPED_MOVES_PER_WORKER
        workers = min(cpu_count(), worthwhile) if experiment.device.type == "cpu" else 1
    workers = max(1, min(workers, runs))
    return [slice(*ends) for ends in pairwise(runs * n // workers for n in range(workers + 1))]
