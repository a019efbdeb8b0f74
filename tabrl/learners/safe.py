"""Minimax-Q that does not need its opponent to try everything."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from ..engine.learner import Layout
from ..engine.memory import Memory
from .explorers import UCB
from .minimax import Minimax
from .parts import Backup, Explorer, Fraction, Positive, Schedule, Update, View, best_actions
from .replay import Replay, worst_return
from .schedules import Constant
from .td import TD


@dataclass
class LeastTried(UCB):
    """Otherwise, by the chance `c / (c + its tries)`, the action tried least in this state.

    It ignores Q, in which a pessimist's untried actions look worst.
    """

    epsilon: Fraction = 0.2
    c: Positive = 100.0

    def preferred(self, view: View) -> Tensor:
        visits = view.context["visits"][view.rows.strongest()].double()
        chance = self.c / (self.c + torch.where(view.legal, visits, torch.inf).amin(0))
        return chance * best_actions(-visits, view.legal) + (1 - chance) * view.greedy


@dataclass
class SafeTD(TD):
    """Q starts at `q_init`, or at the worst return within the game's reward bounds if lower."""

    explorer: Explorer = field(default_factory=LeastTried)
    backup: Backup = field(default_factory=Minimax)
    schedule: Schedule = field(default_factory=lambda: Constant(alpha=1.0))
    update_rule: Update = field(default_factory=Replay)

    def init(self, layout: Layout) -> dict[str, Memory]:
        if (bounds := layout.declared.reward_bounds) is None:
            return super().init(layout)
        rule = self.update_rule if isinstance(self.update_rule, Replay) else Replay()
        start = worst_return(bounds[0], self.gamma, rule.horizon).clamp_max(self.q_init)
        return TD.init(replace(self, q_init=start), layout)
