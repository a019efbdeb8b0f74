"""Running some of a batch's runs, from their checkpoint to the end, as a stream of reports."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, Self

import torch

from ..engine.batch import Batch, Unit
from ..engine.routes import stepper
from ..errors import ConvergenceError, InputError
from ..learners.frozen import Frozen
from .episodes import MAX_MOVES
from .experiment import Experiment
from .files import locked, reading, save_tensors
from .gathering import Gatherer, Report
from .metrics import Curves, Judge
from .playing import evaluate
from .resources import indexed
from .signals import Deferred

REPORT_SECONDS = 0.25
LOCK_SECONDS = 30  # a worker that lost its parent is still saving
# Snapshots are judged together, once they stand for this many moves or hold this many entries.
PENDING_MOVES = 20_000_000
PENDING_ENTRIES = 2_000_000


class Shard(NamedTuple):
    number: int
    experiment: Experiment  # of its runs alone
    checkpoint: Path | None
    checkpoint_every: float  # seconds
    alone: bool  # whether it is the whole experiment

    def on_its_device(self, worker: int = 0) -> Self:
        device = indexed(self.experiment.device, worker)
        return self._replace(experiment=replace(self.experiment, device=device))


@torch.no_grad()
def reports(shard: Shard) -> Generator[Report, None, None]:
    if shard.checkpoint is None:
        with closing(shard.experiment.batch()) as batch:
            yield from _Training(shard, batch).reports()
        return
    with locked(shard.checkpoint.with_suffix(".lock"), str(shard.checkpoint), LOCK_SECONDS):
        yield from _checkpointed(shard, shard.checkpoint)


def saved_report(shard: Shard) -> Report | None:
    """How far its checkpoint has come. The report is final if nothing is left to do."""
    if not shard.checkpoint or not shard.checkpoint.exists():
        return None
    with reading(shard.checkpoint, "; delete it, and resume will redo its runs") as saved:
        if saved["runs"] != _identity(shard.experiment):
            raise ValueError("it holds other runs")
        final = saved["final"] and Report(**saved["final"])
        done = final and final.reached == shard.experiment.points[-1]
        if done and shard.experiment.greedy_episodes and not final.greedy_returns:
            done = False  # they were not asked for then
        return final if done else Report(saved["reached"], 0, saved["curves"])


def earliest_end(checkpoint: Path, unit: Unit, points: list[int]) -> int:
    """The least length that its runs can still be given, on their way to these points."""
    if not checkpoint.exists():
        return 1
    with reading(checkpoint) as saved:
        if saved["final"]:
            return saved["reached"]
        if unit == "episodes":
            return points[saved["measured"]]
        return min(int(saved["batch"]["tensors"]["clock"].max()) + 1, points[-1])


def _identity(experiment: Experiment) -> list[Any]:
    return [len(experiment.records), experiment.records[0], experiment.records[-1]]


def _checkpointed(shard: Shard, path: Path) -> Iterator[Report]:
    if (earlier := saved_report(shard)) and earlier.tables:  # a requeued job may find it so
        yield earlier
        return
    with closing(shard.experiment.batch()) as batch:
        training = _Training(shard, batch)
        if earlier:
            training.restore(path)
        saved_at = monotonic()
        with Deferred() as signals:
            for report in training.reports(lambda: bool(signals.pending)):
                if (
                    report.tables
                    or signals.pending
                    or monotonic() - saved_at >= shard.checkpoint_every
                ):
                    save_tensors(path, training.state(report))
                    saved_at = monotonic()
                if signals.pending:
                    signals.deliver()
                try:
                    yield report
                except GeneratorExit:  # the reader has gone
                    save_tensors(path, training.state(report))
                    raise


class _Training:
    def __init__(self, shard: Shard, batch: Batch) -> None:
        self.experiment = experiment = shard.experiment
        self.batch, self.alone = batch, shard.alone
        self.judges = {
            seat: Judge(experiment, batch, seat)
            for seat, (learner, _) in experiment.players.items()
            if not isinstance(learner, Frozen)
        }
        self.judged: list[dict[str, Curves]] = []
        self.measured = 0  # points. The last is never counted, so that the run can be extended.

    def state(self, report: Report) -> dict[str, Any]:
        return {
            "runs": _identity(self.experiment),
            "batch": self.batch.state(),
            "judges": {seat: judge.state() for seat, judge in self.judges.items()},
            "curves": _joined(self.judged),
            "measured": self.measured,
            "reached": report.reached,
            "final": report._asdict() if report.tables else None,
        }

    def restore(self, path: Path) -> None:
        with reading(path) as saved:
            pass
        if _shapes(saved["batch"]) != _shapes(self.batch.state()):
            raise InputError(f"{path} is of a learner with other tables; has tabrl been upgraded?")
        self.batch.restore(saved["batch"])
        for seat, judge in self.judges.items():
            judge.restore(saved["judges"][seat])
        self.judged, self.measured = [saved["curves"]] if saved["curves"] else [], saved["measured"]

    def reports(self, urgent: Callable[[], bool] = bool) -> Iterator[Report]:
        """Each comes at a moment when `state` may be saved."""
        experiment, batch = self.experiment, self.batch
        repeat, reported_at = stepper(batch, experiment.route), monotonic()
        together = self._judged_together()
        for point in experiment.points[self.measured :]:
            for _ in batch.advancing(point, repeat):
                if urgent() or monotonic() - reported_at >= REPORT_SECONDS:
                    yield Report(batch.reached())
                    reported_at = monotonic()
            batch.check()
            if self.alone and batch.diverged.all():
                raise ConvergenceError("every run is no longer finite; try smaller steps")
            if point < experiment.points[-1]:
                for judge in self.judges.values():
                    judge.snapshot()
                self.measured += 1
                if (waiting := len(self.judges[experiment.seat].pending)) >= together:
                    self.judged.append({seat: j.curves() for seat, j in self.judges.items()})
                    yield Report(point, self.measured - waiting, self.judged[-1])
        yield Report(experiment.points[-1])
        yield self._final()

    def _judged_together(self) -> float:
        experiment = self.experiment
        if experiment.route == "eager" or not experiment.game:
            return 1
        entries = sum(t.numel() for name, t in self.batch.tensors.items() if name.endswith("/q"))
        moves = len(experiment.records) * experiment.expected_moves / len(experiment.points)
        return min(PENDING_MOVES / moves, PENDING_ENTRIES / max(entries, 1))

    def _final(self) -> Report:
        experiment, last = self.experiment, {}
        for seat, judge in self.judges.items():
            before = judge.state()
            judge.snapshot()
            last[seat] = judge.curves()
            judge.restore(before)
        tables = {seat: self.batch.tables(seat) for seat in experiment.players}
        if len(diverged := self.batch.diverged.nonzero().flatten().cpu()):
            for seat in self.judges:
                tables[seat] |= {
                    name: table.index_fill(0, diverged, torch.nan)
                    for name, table in tables[seat].items()
                    if table.is_floating_point()
                }
        final = Report(experiment.points[-1], 0, _joined([*self.judged, last]), tables)
        if not experiment.greedy_episodes:
            return final
        gatherer = Gatherer(experiment)
        gatherer.add(slice(None), final)
        longest = min(MAX_MOVES, max(1000, experiment.expected_moves))
        played = evaluate(
            gatherer.result(), experiment.greedy_episodes, max_moves=longest, workers=1
        )
        return final._replace(greedy_returns=[run["mean_return"] for run in played])


def _shapes(state: dict[str, Any]) -> dict[str, Any]:
    return {name: (tensor.shape, tensor.dtype) for name, tensor in state["tensors"].items()}


def _joined(pieces: list[dict[str, Curves]]) -> dict[str, Curves]:
    return {
        seat: {name: torch.cat([piece[seat][name] for piece in pieces], 1) for name in curves}
        for seat, curves in (pieces[0] if pieces else {}).items()
    }
