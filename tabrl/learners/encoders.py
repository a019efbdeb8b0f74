"""Which rows does an observation touch?"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Context, Layout
from .parts import Encoder, Rows


@dataclass
class Identity(Encoder):
    """A row for each state."""

    def size(self, layout: Layout) -> tuple[int, int]:
        return layout.states, 1

    def encode(self, context: Context, state: Tensor) -> Rows:
        return Rows(state[None], torch.ones_like(state[None], dtype=torch.float64))
