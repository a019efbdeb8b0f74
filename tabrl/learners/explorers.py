"""Which action?"""

from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from ..engine.learner import Context, Transition
from ..engine.memory import Memory
from ..engine.settings import Numeric
from .collisions import cell_total
from .parts import Changes, Explorer, Fraction, Positive, Sizes, View, best_actions, evenly
from .schedules import ramp

Weight = Annotated[Numeric, Field(ge=0)]


@dataclass
class EpsilonGreedy(Explorer):
    """With probability `epsilon`, any legal action."""

    epsilon: Fraction = 0.2

    def probabilities(self, view: View) -> Tensor:
        epsilon = self.chance(view.context)
        return (1 - epsilon) * self.preferred(view) + epsilon * evenly(view.legal)

    def chance(self, context: Context) -> Numeric:
        return self.epsilon

    def preferred(self, view: View) -> Tensor:
        return view.greedy


@dataclass
class DecayingEpsilon(EpsilonGreedy):
    """That probability goes in a straight line to `final_epsilon`, in `epsilon_steps` steps."""

    epsilon: Fraction = 1.0
    final_epsilon: Fraction = 0.05
    epsilon_steps: Positive = 500_000

    def chance(self, context: Context) -> Numeric:
        return ramp(context, self.epsilon, self.final_epsilon, self.epsilon_steps)


@dataclass
class Boltzmann(Explorer):
    """Each legal action in proportion to `exp(Q / temperature)`."""

    temperature: Positive = 0.1

    def probabilities(self, view: View) -> Tensor:
        scores = torch.where(view.legal, view.scores, -torch.inf)
        # The shift comes before the division, which a small temperature would make overflow.
        weights = ((scores - scores.amax(0)) / self.temperature).exp()
        return weights / weights.sum(0)


@dataclass
class UCB(EpsilonGreedy):
    """Otherwise an untried action, or the largest `Q + c * sqrt(ln(visits) / own visits)`.

    Visits are counted in the strongest row. With `c = 0`, untried actions get no priority.
    """

    epsilon: Fraction = 0.0
    c: Weight = 1.0

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        return {"visits": sizes.layout.table(*sizes.q[:2], dtype=torch.int64)}

    def preferred(self, view: View) -> Tensor:
        visits = view.context["visits"][view.rows.strongest()]
        bounds = view.scores + self.bonuses(view, visits)
        return best_actions(
            torch.where((visits == 0) & (self.c > 0), torch.inf, bounds), view.legal
        )

    def bonuses(self, view: View, visits: Tensor) -> Tensor:
        return self._bonus(visits.sum(0), visits)

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        pair = _tried(view, transition)
        once = torch.ones_like(pair[0])
        view.context["visits"][pair] += cell_total(Changes(pair, once, once), once)

    def _bonus(self, total: Tensor, own: Tensor) -> Tensor:
        return self.c * (total.clamp_min(1).double().log() / own.clamp_min(1)).sqrt()


@dataclass
class UCBQ(UCB):
    """Morita's line 18 refreshes only the "chosen" action's bonus; textbook UCB, "all"."""

    epsilon: Fraction = 0.2
    c: Weight = 0.01
    refresh: Literal["chosen", "all"] = "chosen"

    def init(self, sizes: Sizes) -> dict[str, Memory]:
        return super().init(sizes) | {"bonus": sizes.layout.table(*sizes.q[:2])}

    def bonuses(self, view: View, visits: Tensor) -> Tensor:
        if self.refresh == "all":
            return super().bonuses(view, visits)
        return view.context["bonus"][view.rows.strongest()]

    def observe(self, view: View, transition: Transition, changes: Changes) -> None:
        super().observe(view, transition, changes)
        visits, pair = view.context["visits"], _tried(view, transition)
        view.context["bonus"][pair] = self._bonus(visits[pair[0]].sum(0), visits[pair])


def _tried(view: View, transition: Transition) -> tuple[Tensor, Tensor]:
    return view.rows.strongest()[None], transition.action[None]
