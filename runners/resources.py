"""Fitting an experiment to the machine: how many processes, and which runs go together."""

import shutil
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import NamedTuple

import psutil
import torch
from joblib import cpu_count

from ..engine.batch import Batch
from ..errors import InputError
from .experiment import Experiment
from .options import StudyOptions
from .playing import MAX_EPISODES

COPIES = 4  # of a shard's tables, while they are judged, saved and sent
ENV_BYTES = 1_000_000  # a guess at one stepped env
RECORD_BYTES = 1000
WORKER_BYTES = 400_000_000
USABLE = 0.8  # of the free memory
# A worker takes seconds to start, and a call has a fixed cost that a small batch does not repay.
MOVES_PER_WORKER = 100_000_000
RUNS_PER_WORKER = {"cpu": 128, "cuda": 16_384}
STEPPED_MOVES_PER_WORKER = 2000
CLUSTER_JOBS = 64  # at most, unless `workers` asks for more


class Piece(NamedTuple):
    """The runs of a shard."""

    batch: int
    first: int
    stop: int

    @property
    def runs(self) -> slice:
        return slice(self.first, self.stop)


class Footprint(NamedTuple):
    """Bytes for each run."""

    training: int
    result: int


def indexed(device: torch.device, worker: int = 0) -> torch.device:
    """A GPU with no number stands for them all, and workers take them in turn."""
    if device != torch.device("cuda"):
        return device
    return torch.device("cuda", (torch.cuda.current_device() + worker) % torch.cuda.device_count())


def footprint(experiment: Experiment, one_run: Batch) -> Footprint:
    layout, players = one_run.layout, len(experiment.players)
    state = sum(m.data.nbytes for m in one_run.memory.values() if m.batch_axis is not None)
    tables = state + players * 8 * layout.states * max(layout.actions, layout.other_actions)
    envs = 0 if experiment.game else ENV_BYTES * layout.envs
    collisions = 12 * layout.envs**2  # they are found pairwise
    names = 4 + len(experiment.q_curves) * layout.actions * layout.other_actions
    curves = 8 * players * names * len(experiment.points)
    return Footprint(COPIES * (tables + curves) + envs + collisions, tables + curves + RECORD_BYTES)


def cut(
    batches: list[Experiment],
    footprints: list[Footprint],
    options: StudyOptions,
    pieces: list[Piece],
    out: Path | None,
) -> tuple[list[Piece], int]:
    """The shards, unless there are `pieces` already, and how many processes share them.

    An experiment that cannot fit is refused here, before any of its tables is made.
    """
    runs = sum(len(batch.records) for batch in batches)
    results = sum(len(b.records) * own.result for b, own in zip(batches, footprints, strict=True))
    free, largest = psutil.virtual_memory().available, max(own.training for own in footprints)
    _refuse_past(USABLE * free, results + largest, runs, "memory")
    if out and not pieces:  # the result, the checkpoints, and those that are replacing them
        existing = next(path for path in (out, *out.absolute().parents) if path.exists())
        _refuse_past(shutil.disk_usage(existing).free, 3 * results, runs, "disk")

    spare = USABLE * free - results
    workers = _workers(batches, options)
    if not options.cluster:
        workers = max(1, min(workers, int(spare // (largest + WORKER_BYTES))))
    if pieces:
        return pieces, workers
    pieces, work = [], sum(map(_work, batches))
    for number, (batch, own) in enumerate(zip(batches, footprints, strict=True)):
        room = spare if options.cluster else spare / workers - WORKER_BYTES * (workers > 1)
        if batch.device.type == "cuda" and not options.cluster:
            on_gpu = _free_on_gpus(batch.device) / ceil(workers / _gpus(batch.device))
            _refuse_past(on_gpu, own.training, 1, "GPU memory")
            room = min(room, on_gpu)
        most = min(int(room // own.training), MAX_EPISODES // max(batch.greedy_episodes, 1))
        size, side_by_side = len(batch.records), max(1, round(workers * _work(batch) / work))
        count = min(size, side_by_side * ceil(size / max(most, 1) / side_by_side))
        ends = pairwise(size * n // count for n in range(count + 1))
        pieces += [Piece(number, *pair) for pair in ends]
    return pieces, workers


def _refuse_past(have: float, need: float, runs: int, resource: str) -> None:
    if need > have:
        raise InputError(
            f"{runs:,} runs need about {need / 1e9:,.3g} GB of {resource}, and there are "
            f"{have / 1e9:,.3g} GB to use"
        )


def _gpus(device: torch.device) -> int:
    return torch.cuda.device_count() if device.index is None else 1


def _free_on_gpus(device: torch.device) -> float:
    gpus = (indexed(device, worker) for worker in range(_gpus(device)))
    return USABLE * min(torch.cuda.mem_get_info(g)[0] + torch.cuda.memory_reserved(g) for g in gpus)


def _work(batch: Experiment) -> float:
    """How many workers its moves would repay."""
    runs = len(batch.records)
    if not batch.game:
        return runs * batch.expected_moves / STEPPED_MOVES_PER_WORKER
    return max(runs, RUNS_PER_WORKER["cpu"] / 4) * batch.expected_moves / MOVES_PER_WORKER


def _workers(batches: list[Experiment], options: StudyOptions) -> int:
    if isinstance(options.workers, int):
        return min(options.workers, sum(len(batch.records) for batch in batches))
    worthwhile = sum(
        min(_work(b), max(1, len(b.records) // (RUNS_PER_WORKER[b.device.type] if b.game else 1)))
        for b in batches
    )
    device = max((batch.device for batch in batches), key=lambda device: device.type == "cuda")
    if options.cluster:
        return max(1, min(CLUSTER_JOBS, int(worthwhile)))
    return max(1, min(cpu_count() if device.type == "cpu" else _gpus(device), int(worthwhile)))


def lanes(batches: list[Experiment], pieces: dict[int, Piece], workers: int) -> list[list[int]]:
    """The numbers of the shards that each worker takes in turn, with about equal work."""
    loads: list[tuple[float, list[int]]] = [(0.0, []) for _ in range(min(workers, len(pieces)))]
    work = {
        number: _work(batches[batch]) * (stop - first) / len(batches[batch].records)
        for number, (batch, first, stop) in pieces.items()
    }
    for number in sorted(work, key=lambda number: -work[number]):
        load, taken = min(loads)
        loads[loads.index((load, taken))] = load + work[number], [*taken, number]
    return [sorted(taken) for _, taken in loads]
