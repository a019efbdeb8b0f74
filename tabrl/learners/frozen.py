"""A player that does not learn."""

from torch import Tensor

from ..engine.learner import Context, Layout, Learner, Observation, Transition
from ..engine.memory import Memory, SharedTable, Table


class Frozen(Learner):
    """Plays `[S, A]` in every run, or its own `[runs, S, A]` in each."""

    def __init__(self, strategies: Tensor) -> None:
        self.strategies = strategies

    def init(self, layout: Layout) -> dict[str, Memory]:
        strategies = self.strategies.to(layout.device).contiguous()
        shared = strategies.ndim == 2
        return {"strategy": SharedTable(strategies) if shared else Table(strategies[: layout.runs])}

    def policy(self, context: Context, observation: Observation) -> Tensor:
        return context["strategy"][observation.state]

    def update(self, context: Context, transition: Transition) -> None:
        """It learns nothing."""
