"""A player that does not learn."""

import torch
from torch import Tensor

from ..engine.learner import Context, Layout, Learner, Observation, Transition
from ..engine.memory import Memory, SharedTable, Table


class Frozen(Learner):
    """Plays one of the policies `[count, S, A]`. The setting `which` picks it for each run."""

    def __init__(self, policies: Tensor) -> None:
        self.policies, self.which = policies, 0

    def init(self, layout: Layout) -> dict[str, Memory]:
        policies = self.policies.to(layout.device).contiguous()
        if len(policies) == 1:
            return {"policy": SharedTable(policies[0])}
        return {"policy": Table(policies[torch.as_tensor(self.which).long()])}

    def policy(self, context: Context, observation: Observation) -> Tensor:
        return context["policy"][observation.state]

    def update(self, context: Context, transition: Transition) -> None:
        """It learns nothing."""
