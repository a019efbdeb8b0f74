"""What training gives back."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from ..checks import Seat
from ..games import MarkovGame


@dataclass(eq=False)
class Result:
    """One seat's outcome. Tensors are on the CPU, with the runs first, in the order of `runs`."""

    runs: list[dict[str, Any]] = field(repr=False)  # seed, numeric settings and final metrics
    steps: Tensor = field(repr=False)  # [points]; it counts episodes if `episodes=` was given
    curves: dict[str, Tensor] = field(repr=False)  # each [runs, points]
    tables: dict[str, Tensor] = field(repr=False)  # all that the learner stored
    game: MarkovGame = field(repr=False)
    seat: Seat
    route: str
    config: dict[str, Any]
    opponent: "Result | None" = field(default=None, repr=False)

    @property
    def q(self) -> Tensor:
        """`[runs, S, own actions]`, with the other's actions last if the learner models them."""
        if "q" not in self.tables:
            raise AttributeError("this player has no Q table")
        return self.tables["q"]

    @property
    def policy(self) -> Tensor:
        """`[runs, S, own actions]`, leaving out exploration."""
        return self.tables["policy"]

    def act(self, observation: Any, run: int = 0, generator: torch.Generator | None = None) -> int:
        """An action drawn from one run's policy, for a state's number or label."""
        probabilities = self.policy[run, self.game.index(observation)]
        return int(torch.multinomial(probabilities, 1, generator=generator))
