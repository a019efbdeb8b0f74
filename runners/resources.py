"""Fitting an experiment to the machine."""

from itertools import pairwise

import psutil
import torch
from joblib import cpu_count

from ..engine.batch import Batch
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
    runs, layout, on_cpu = len(experiment.records), one_run.layout, experiment.device.type == "cpu"
    tables = sum(m.data.nbytes for m in one_run.memory.values() if m.batch_axis is not None)
    envs = 0 if experiment.game else ENV_BYTES * layout.envs
    # Collisions between a run's envs are found pairwise; compiled, a block of runs at a time.
    at_once = min(runs, BLOCK) if on_cpu and experiment.route != "eager" else runs
    state = runs * (COPIES * tables + envs) + at_once * 12 * layout.envs**2
    curves = 4 + len(experiment.q_curves) * layout.actions * layout.other_actions
    points = runs * len(experiment.players) * curves * len(experiment.points)

    limits = [("cpu", state + 16 * points, psutil.virtual_memory().available)]
    if not on_cpu:
        free, _ = torch.cuda.mem_get_info(experiment.device)
        limits.append(("cuda", state, free + torch.cuda.memory_reserved(experiment.device)))
    for place, need, have in limits:
        if need > have:
            raise InputError(
                f"{runs:,} runs need about {need / 1e9:,.1f} GB of {place} memory, and there are "
                f"{have / 1e9:,.1f} GB"
            )


def shares(experiment: Experiment, workers: int | str, calls: int) -> list[slice]:
    """The runs of each worker process, for a job of about this many calls of the step."""
    runs = len(experiment.records)
    if isinstance(workers, str):
        moves = runs * calls * experiment.num_envs
        worthwhile = min(runs // RUNS_PER_WORKER, moves // MOVES_PER_WORKER)
        worthwhile = worthwhile if experiment.game else moves // STEPPED_MOVES_PER_WORKER
        workers = min(cpu_count(), worthwhile) if experiment.device.type == "cpu" else 1
    workers = max(1, min(workers, runs))
    return [slice(*ends) for ends in pairwise(runs * n // workers for n in range(workers + 1))]
