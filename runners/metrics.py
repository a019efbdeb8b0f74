"""The curves of one learner: cheap snapshots while it trains, judged together afterwards."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import torch
from torch import Tensor

from ..engine.batch import Batch
from ..errors import ConvergenceError, InputError
from ..games import MarkovGame
from ..planning import Plan
from ..planning.evaluation import shortfall
from .experiment import Experiment

Curves = dict[str, Tensor]  # each [runs, points]

OWN = "own "  # marks a learner's own curves in a snapshot


def applicable(batch: Batch, seat: str, game: MarkovGame | None) -> list[str]:
    layout, q = batch.layouts[seat], batch.tensors.get(f"{seat}/q")
    cells = layout.states * layout.actions * layout.other_actions
    planned = game and "gamma" in batch.players[seat].settings
    applies = {
        "exploitability": planned,
        "q_error": planned and q is not None and q[0].numel() == cells,
        "mean_return": True,
        "best_return": "best" in batch.tally(seat),
        "win_rate": layout.other_actions > 1,
        "untried": f"{seat}/visits" in batch.memory,
    }
    return [name for name, holds in applies.items() if holds]


def checked_metrics(experiment: Experiment, batch: Batch) -> list[str]:
    """The names of the final metrics that its curves will give."""
    seat, q_curves = experiment.seat, experiment.q_curves
    known, q = applicable(batch, seat, experiment.game), batch.tensors.get(f"{seat}/q")
    for name in set(experiment.metrics or ()) - {*known, "greedy_return"}:
        raise InputError(f"{name} does not apply here; choose from: {', '.join(known)}")
    if q_curves and (q is None or max(q_curves) >= q.shape[1]):
        raise InputError(f"q_curves names row {max(q_curves)}, which Q does not have")
    learner, context = batch.between_steps(seat)
    own = [name for name in learner.curves(context) if "/" not in name]
    return [
        name for name in known if experiment.metrics is None or name in experiment.metrics
    ] + own


class Judge:
    """Measures the learner in one seat. `metrics=None` means all that apply to it."""

    def __init__(self, experiment: Experiment, batch: Batch, seat: str) -> None:
        game, metrics, q_curves = experiment.game, experiment.metrics, experiment.q_curves
        self.batch, self.seat, device = batch, seat, batch.layout.device
        self.game = game and game.to(device).seen_from(seat)
        self.q, self.visits = (batch.tensors.get(f"{seat}/{name}") for name in ("q", "visits"))
        self.totals = batch.tally(seat)
        gammas = batch.players[seat].settings.get("gamma", [])
        self.gammas = torch.tensor(gammas, dtype=torch.float64, device=device)
        self.metrics = [
            name for name in applicable(batch, seat, game) if metrics is None or name in metrics
        ]
        self.q_curves = q_curves if self.q is not None else ()
        self.plans: dict[float, Plan] = {}
        if self.game and {"exploitability", "q_error"} & {*self.metrics}:
            for gamma in {*gammas}:
                with suppress(ConvergenceError):  # no optimum to compare with: those curves are NaN
                    self.plans[gamma] = experiment.plans.of(self.game, seat, gamma)
        self.latest: dict[str, Tensor] = {}
        self.pending: list[dict[str, Tensor]] = []

    def state(self) -> dict[str, Any]:
        return {"totals": self.totals, "latest": dict(self.latest), "pending": [*self.pending]}

    def restore(self, state: dict[str, Any]) -> None:
        def moved(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            return {name: t.to(self.gammas.device, copy=True) for name, t in tensors.items()}

        self.totals, self.latest = moved(state["totals"]), moved(state["latest"])
        self.pending = [*map(moved, state["pending"])]

    def snapshot(self) -> None:
        totals, before = self.batch.tally(self.seat), self.totals
        self.totals = totals
        new = {name: (totals[name] - before[name]).double() for name in totals}
        rates = {"mean_return": new["returns"] / new["episodes"]}
        if "wins" in new:
            rates["win_rate"] = new["wins"] / (new["wins"] + new["losses"])
        for name, rate in rates.items():  # where no episode has ended since, the last rate stands
            self.latest[name] = torch.where(rate.isnan(), self.latest.get(name, rate), rate)
        now = self.latest | {"diverged": self.batch.diverged.clone()}
        if "best" in totals:
            now["best_return"] = totals["best"].nan_to_num(neginf=torch.nan)
        if self.visits is not None:  # among the rows that were reached
            untried = (self.visits == 0) & self.visits.any(-1, keepdim=True)
            legal = self.batch.layouts[self.seat].declared.legal
            untried = untried if legal is None else untried & legal
            now["untried"] = untried.flatten(1).sum(1).double()
        if "exploitability" in self.metrics:
            now["policy"] = self.batch.tabular_policy(self.seat)
        if self.q is not None and "q_error" in self.metrics:
            now["q"] = self.q.clone()
        if self.q is not None and self.q_curves:
            now["watched"] = self.q[:, list(self.q_curves)]
        learner, context = self.batch.between_steps(self.seat)
        now |= {OWN + k: x.to(torch.float64, copy=True) for k, x in learner.curves(context).items()}
        self.pending.append(now)

    def curves(self) -> Curves:
        """The points of all snapshots since the last call."""
        seen = {
            name: torch.stack([now[name] for now in self.pending], 1) for name in self.pending[0]
        }
        self.pending = []
        curves = {
            name: seen.get(name, torch.full_like(seen["mean_return"], torch.nan))
            for name in self.metrics
        }
        curves |= {name.removeprefix(OWN): x for name, x in seen.items() if name.startswith(OWN)}
        for gamma, best in self.plans.items():
            runs = self.gammas == gamma
            if "exploitability" in curves:
                curves["exploitability"][runs] = self._exploitability(seen["policy"][runs], gamma)
            if "q_error" in curves:
                errors = seen["q"][runs].flatten(2) - best.q.flatten()
                curves["q_error"][runs] = errors[..., self._legal_cells()].square_().sum(-1)
        for place, state in enumerate(self.q_curves):
            cells = seen["watched"][:, :, place]
            names = q_curve_names(self.game, state, cells.shape[2:])
            curves |= dict(zip(names, cells.flatten(2).unbind(-1), strict=True))
        return {
            name: x.masked_fill(seen["diverged"], torch.nan).cpu() for name, x in curves.items()
        }

    def _legal_cells(self) -> Tensor | slice:
        assert self.game
        return self.game.legal.flatten() if self.game.masked else slice(None)

    def _exploitability(self, policies: Tensor, gamma: float) -> Tensor:
        assert self.game
        try:
            return shortfall(self.game, self.plans[gamma].value, policies, gamma)
        except ConvergenceError:  # undiscounted, some policy loses without end
            if policies.ndim == 2:
                return policies.new_tensor(torch.inf)
            return torch.stack([self._exploitability(policy, gamma) for policy in policies])


def q_curve_names(game: MarkovGame | None, row: int, shape: Sequence[int]) -> list[str]:
    """For a row of Q with this shape, by the game's labels or else by numbers."""
    moves = product(*(game.actions[: len(shape)] if game else map(range, shape)))
    return [f"q/{game.states[row] if game else row}/{','.join(map(str, move))}" for move in moves]
