"""Bowling and Veloso's "win or learn fast" policy hill-climbing."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Transition
from ..engine.memory import Memory
from ..solvers.compiling import stored
from .backups import Max
from .parts import Changes, Positive, Sizes, StepSize, View, best_actions, evenly


@dataclass
class WoLF(Max):
    """Q-learning's backup, with a mixed policy that climbs towards the best actions.

    It climbs by `delta_win` while Q rates it above its own average so far, and else by
    `delta_lose`. Both have halved at a state's `delta_visits`th visit, and fall on as 1 / visits.
    """

    delta_win: StepSize = 0.0025
    delta_lose: StepSize = 0.01
    delta_visits: Positive = 1000

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        layout, (rows, actions) = sizes.layout, sizes.q
        return {
            "strategy": layout.table(rows, actions, fill=1 / actions),
            "mean_strategy": layout.table(rows, actions, fill=1 / actions),
            "climbs": layout.table(rows, dtype=torch.int64),
        }

    def policy(self, view: View) -> Tensor:
        strategy = view.context["strategy"][view.rows.strongest()]
        if view.observation.legal is None:
            return strategy
        strategy = strategy * view.legal
        total = strategy.sum(0)
        return torch.where(total > 0, strategy / total, evenly(view.legal))

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        """Envs that are in one state all find the same climb, so it is made once."""
        context, row, strategy = view.context, view.rows.strongest(), view.greedy
        q, climbs, mean = (context[name][row] for name in ("q", "climbs", "mean_strategy"))
        q, mean = stored(q), stored(mean + (strategy - mean) / (climbs + 1))

        winning = ((strategy - mean) * q * view.legal).sum(0) > 0
        delta = torch.where(winning, self.delta_win, self.delta_lose)
        delta = delta / (1 + climbs / self.delta_visits)
        best, others = best_actions(q, view.legal), view.legal.sum(0) - 1
        given = torch.where(best > 0, 0.0, strategy.minimum(delta / others.clamp_min(1)))
        context["strategy"][row] = strategy - given + best * given.sum(0)
        context["mean_strategy"][row] = mean
        context["climbs"][row] = climbs + 1
