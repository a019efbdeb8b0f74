"""Joining the reports of an experiment's shares into curves and a result."""

from collections import defaultdict

import torch
from torch import Tensor

from ..checks import Seat
from ..stepped_env import SteppedEnv
from .experiment import Experiment
from .opponents import other_seat
from .reporting import Report
from .result import Result


class Gatherer:
    def __init__(self, experiment: Experiment, shares: list[slice]) -> None:
        self.experiment, self.shares = experiment, shares
        self.reached, self.filled = [0] * len(shares), [0] * len(shares)
        self.tables: list[dict[str, dict[str, Tensor]]] = [{} for _ in shares]
        self.curves: dict[str, dict[str, Tensor]] = defaultdict(dict)
        self.handed_on = 0

    def add(self, share: int, report: Report) -> None:
        self.reached[share], self.tables[share] = report.reached, report.tables
        first = self.filled[share]
        size = len(self.experiment.records), len(self.experiment.points)
        for seat, curves in report.curves.items():
            for name, points in curves.items():
                if name not in self.curves[seat]:
                    self.curves[seat][name] = points.new_empty(size)
                self.filled[share] = first + points.shape[1]
                self.curves[seat][name][self.shares[share], first : self.filled[share]] = points

    def fresh(self) -> tuple[list[int], dict[str, Tensor]]:
        """The points that all shares have reached since the last call, with curves by tag."""
        window = slice(self.handed_on, min(self.filled))
        self.handed_on = window.stop
        if window.start == window.stop:
            return [], {}
        tagged = {}
        for seat, curves in self.curves.items():
            side = "learner" if seat == self.experiment.seat else "opponent"
            for name, curve in curves.items():
                tag = f"{side}_{name}" if "/" in name else f"{side}/{name}"
                tagged[tag] = curve[:, window]
        return self.experiment.points[window], tagged

    def result(self) -> Result:
        seat = self.experiment.seat
        result = self._result(seat)
        if other_seat(seat) in self.experiment.players:
            result.facing(self._result(other_seat(seat)))
        return result

    def _result(self, seat: Seat) -> Result:
        experiment, curves = self.experiment, self.curves[seat]
        parts = [tables[seat] for tables in self.tables]
        finals = {name: curve[:, -1].tolist() for name, curve in curves.items() if "/" not in name}
        stepped = experiment.env if isinstance(experiment.env, SteppedEnv) else None
        return Result(
            runs=[
                record | {name: values[run] for name, values in finals.items()}
                for run, record in enumerate(experiment.records)
            ],
            steps=torch.tensor(experiment.points),
            curves=curves,
            tables={name: torch.cat([part[name] for part in parts]) for name in parts[0]},
            game=experiment.game,
            seat=seat,
            route=experiment.route,
            config=experiment.config,
            spaces=stepped.spaces if stepped else None,
            env=stepped,
            learner=experiment.players[seat].learner,
        )
