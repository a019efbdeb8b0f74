"""Joining the reports of a batch's shards into curves and a result."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from ..checks import Seat
from ..stepped_env import SteppedEnv
from .experiment import Experiment
from .opponents import other_seat
from .result import Result

BySeat = Mapping[str, dict[str, Tensor]]

NOTHING: BySeat = {}


class Report(NamedTuple):
    reached: int  # steps or episodes
    first_point: int = 0
    curves: BySeat = NOTHING  # from that point on
    tables: BySeat = NOTHING  # at the end
    greedy_returns: list[float] | None = None


class Gatherer:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.runs = experiment, len(experiment.records)
        self.filled = torch.zeros(self.runs, dtype=torch.int64)  # each run's points so far
        self.tables: dict[str, dict[str, Tensor]] = defaultdict(dict)
        self.curves: dict[str, dict[str, Tensor]] = defaultdict(dict)
        self.greedy_returns: list[float | None] = [None] * self.runs

    def add(self, runs: slice, report: Report) -> None:
        for seat, curves in report.curves.items():
            for name, points in curves.items():
                if name not in self.curves[seat]:
                    size = self.runs, len(self.experiment.points)
                    self.curves[seat][name] = points.new_empty(size)
                self.filled[runs] = end = report.first_point + points.shape[1]
                self.curves[seat][name][runs, report.first_point : end] = points
        for seat, tables in report.tables.items():
            own = self.tables[seat]
            for name, table in tables.items():
                if len(table) == self.runs:
                    own[name] = table
                    continue
                if name not in own:
                    own[name] = table.new_empty(self.runs, *table.shape[1:])
                own[name][runs] = table
        if report.greedy_returns:
            self.greedy_returns[runs] = report.greedy_returns

    def tagged(self) -> dict[str, Tensor]:
        """The curves of both seats, by their TensorBoard tags."""
        tagged = {}
        for seat, curves in self.curves.items():
            side = "learner" if seat == self.experiment.seat else "opponent"
            for name, curve in curves.items():
                tagged[f"{side}_{name}" if "/" in name else f"{side}/{name}"] = curve
        return tagged

    def result(self) -> Result:
        seat = self.experiment.seat
        result = self._result(seat)
        if other_seat(seat) in self.experiment.players:
            result.facing(self._result(other_seat(seat)))
        return result

    def _result(self, seat: Seat) -> Result:
        experiment, curves = self.experiment, self.curves[seat]
        finals = {name: curve[:, -1].tolist() for name, curve in curves.items() if "/" not in name}
        if None not in self.greedy_returns and seat == experiment.seat:
            finals["greedy_return"] = self.greedy_returns
        stepped = experiment.env if isinstance(experiment.env, SteppedEnv) else None
        return Result(
            runs=[
                record | {name: values[run] for name, values in finals.items()}
                for run, record in enumerate(experiment.records)
            ],
            steps=torch.tensor(experiment.points),
            curves=curves,
            tables=self.tables[seat],
            game=experiment.game,
            seat=seat,
            route=experiment.route,
            config=experiment.config,
            spaces=stepped.spaces if stepped else None,
            env=stepped,
            learner=experiment.players[seat].learner,
        )
