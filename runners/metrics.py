"""The curves of one learner: cheap snapshots while it trains, judged together afterwards."""

from itertools import product
from typing import Any, Literal

import torch
from torch import Tensor

from ..engine.batch import Batch
from ..errors import ConvergenceError
from ..games import MarkovGame
from ..planning import plan
from ..planning.evaluation import shortfall

Metric = Literal["exploitability", "q_error", "mean_return", "win_rate"]
Curves = dict[str, Tensor]  # each [runs, points]


class Judge:
    """Measures the learner in one seat. `metrics=None` means all that apply to it."""

    def __init__(
        self,
        batch: Batch,
        seat: str,
        game: MarkovGame,
        gammas: list[float] | None,
        metrics: tuple[str, ...] | None,
        q_curves: tuple[int, ...],
    ) -> None:
        self.batch, self.seat = batch, seat
        self.game = game.to(batch.layout.device).seen_from(seat)
        self.q = batch.tensors.get(f"{seat}/q")
        self.metrics = [
            name for name in self._applicable(gammas) if metrics is None or name in metrics
        ]
        self.q_curves = q_curves if self.q is not None else ()
        self.gammas = torch.tensor(gammas or [], dtype=torch.float64, device=batch.layout.device)
        needs_plan = {"exploitability", "q_error"} & {*self.metrics}
        self.plans = {gamma: plan(self.game, gamma) for gamma in {*(gammas or ())} if needs_plan}
        self.totals = batch.tally(seat)
        self.pending: list[dict[str, Tensor]] = []

    def _applicable(self, gammas: list[float] | None) -> list[str]:
        states, actions, others = self.game.shape
        shape = None if self.q is None else self.q.shape[1:]
        comparable = shape == self.game.shape or (others == 1 and shape == (states, actions))
        applies = {
            "exploitability": gammas,
            "q_error": gammas and comparable,
            "mean_return": True,
            "win_rate": others > 1,
        }
        return [name for name, holds in applies.items() if holds]

    def snapshot(self) -> None:
        totals, before = self.batch.tally(self.seat), self.totals
        self.totals = totals
        now = {name: (totals[name] - before[name]).double() for name in totals}
        if "exploitability" in self.metrics:
            now["policy"] = self.batch.tabular_policy(self.seat)
        if self.q is not None and "q_error" in self.metrics:
            now["q"] = self.q.clone()
        if self.q is not None and self.q_curves:
            now["watched"] = self.q[:, list(self.q_curves)]
        self.pending.append(now)

    def curves(self) -> Curves:
        """The points of all snapshots since the last call."""
        seen = {
            name: torch.stack([now[name] for now in self.pending], 1) for name in self.pending[0]
        }
        self.pending = []
        curves = {name: torch.empty_like(seen["episodes"]) for name in self.metrics}
        for gamma, best in self.plans.items():
            runs = self.gammas == gamma
            if "exploitability" in curves:
                curves["exploitability"][runs] = self._exploitability(seen["policy"][runs], gamma)
            if "q_error" in curves:
                errors = seen["q"][runs].flatten(2) - best.q.flatten()
                curves["q_error"][runs] = errors.square_().sum(-1)
        if "mean_return" in curves:
            curves["mean_return"] = seen["returns"] / seen["episodes"]
        if "win_rate" in curves:
            curves["win_rate"] = seen["wins"] / (seen["wins"] + seen["losses"])
        for place, state in enumerate(self.q_curves):
            cells = seen["watched"][:, :, place]
            names = q_curve_names(self.game, state, joint=cells.ndim == 4)
            curves |= dict(zip(names, cells.flatten(2).unbind(-1), strict=True))
        return {name: curve.cpu() for name, curve in curves.items()}

    def _exploitability(self, policies: Tensor, gamma: float) -> Tensor:
        try:
            return shortfall(self.game, self.plans[gamma].value, policies, gamma)
        except ConvergenceError:  # undiscounted, some policy loses without end
            if policies.ndim == 2:
                return policies.new_tensor(torch.inf)
            return torch.stack([self._exploitability(policy, gamma) for policy in policies])


def q_curve_names(game: MarkovGame, state: int, joint: bool) -> list[str]:
    moves: Any = product(*game.actions[: 2 if joint else 1])
    return [f"q/{game.states[state]}/{','.join(map(str, move))}" for move in moves]
