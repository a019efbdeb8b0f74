"""Running a batch from start to end, as a stream of reports."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ..engine.batch import Batch
from ..engine.routes import stepper
from ..learners.frozen import Frozen
from .experiment import Experiment
from .metrics import Curves, Judge

TICKS = 200  # of the progress bar
# Snapshots are judged together, once they stand for this many moves or hold this many entries.
PENDING_MOVES = 20_000_000
PENDING_ENTRIES = 2_000_000


class Report(NamedTuple):
    reached: int  # steps or episodes
    curves: dict[str, Curves]  # new points, by seat
    tables: dict[str, dict[str, Tensor]]  # at the end, by seat


@torch.no_grad()
def reports(experiment: Experiment) -> Iterator[Report]:
    with closing(experiment.batch()) as batch:
        yield from _reports(experiment, batch)


def _reports(experiment: Experiment, batch: Batch) -> Iterator[Report]:
    repeat = stepper(batch, experiment.route)
    judges = {
        seat: Judge(experiment, batch, seat)
        for seat, (learner, _) in experiment.players.items()
        if not isinstance(learner, Frozen)
    }

    end, clock = experiment.points[-1], batch.tensors["clock"]
    entries = sum(tensor.numel() for name, tensor in batch.tensors.items() if name.endswith("/q"))
    tick = -(-end // TICKS)
    if experiment.unit == "steps":  # whole calls, and enough that runs seldom wait for each other
        tick = max(-(-tick // experiment.num_envs), 100) * experiment.num_envs
    judged_at, pending = 0, 0
    for previous, point in pairwise([0, *experiment.points]):
        for goal in range(previous + tick, point, tick):
            batch.advance(goal, repeat)
            yield Report(goal, {}, {})
        batch.advance(point, repeat)
        batch.check()
        for judge in judges.values():
            judge.snapshot()
        moves, pending = int(clock.sum()), pending + 1
        curves = {}
        due = moves - judged_at >= PENDING_MOVES or pending * entries >= PENDING_ENTRIES
        if due or point == end or experiment.route == "eager" or not experiment.game:
            curves = {seat: judge.curves() for seat, judge in judges.items()}
            judged_at, pending = moves, 0
        yield Report(point, curves, {})
    yield Report(end, {}, {seat: batch.tables(seat) for seat in experiment.players})
