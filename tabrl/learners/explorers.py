"""Which action?"""

from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from ..engine.learner import Transition
from ..engine.memory import Memory
from ..engine.settings import Numeric
from .collisions import cell_total
from .parts import Changes, Explorer, Fraction, Sizes, View, best_actions, evenly


@dataclass
class EpsilonGreedy(Explorer):
    """With probability `epsilon`, any legal action."""

    epsilon: Fraction = 0.2

    def probabilities(self, view: View) -> Tensor:
        return (1 - self.epsilon) * self.preferred(view) + self.epsilon * evenly(view.legal)

    def preferred(self, view: View) -> Tensor:
        return view.greedy


@dataclass
class UCBQ(EpsilonGreedy):
    """Otherwise an untried action, or the largest `Q + c * sqrt(ln(visits) / own visits)`.

    Visits are counted in the strongest row. Morita's line 18 refreshes only the "chosen" action's
    bonus; textbook UCB refreshes them "all". With `c = 0`, untried actions get no priority.
    """

    c: Annotated[Numeric, Field(ge=0)] = 0.01
    refresh: Literal["chosen", "all"] = "chosen"

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        layout, shape = sizes.layout, sizes.q[:2]
        return {"visits": layout.table(*shape, dtype=torch.int64), "bonus": layout.table(*shape)}

    def preferred(self, view: View) -> Tensor:
        row = view.rows.strongest()
        visits = view.context["visits"][row]
        stored = self.refresh == "chosen"
        bonus = view.context["bonus"][row] if stored else self._bonus(visits.sum(0), visits)
        scores = (view.q.amin(1) if view.backup.joint else view.q) + bonus
        return best_actions(
            torch.where((visits == 0) & (self.c > 0), torch.inf, scores), view.legal
        )

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        visits, row = view.context["visits"], view.rows.strongest()[None]
        pair, once = (row, transition.action[None]), torch.ones_like(row)
        visits[pair] += cell_total(Changes(pair, once, once), once)
        view.context["bonus"][pair] = self._bonus(visits[row].sum(0), visits[pair])

    def _bonus(self, total: Tensor, own: Tensor) -> Tensor:
        return self.c * (total.clamp_min(1).double().log() / own.clamp_min(1)).sqrt()
