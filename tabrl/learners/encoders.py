"""Which rows does an observation touch?"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..engine.learner import Context, Layout
from ..errors import InputError
from .parts import Encoder, Rows


@dataclass
class Identity(Encoder):
    """A row for each state."""

    def size(self, layout: Layout) -> tuple[int, int]:
        if layout.box is not None:
            raise InputError("this env's observations are continuous; use learner 'ucb-fuzzy-q'")
        return layout.states, 1

    def encode(self, context: Context, state: Tensor) -> Rows:
        whole = torch.ones_like(state[None], dtype=torch.float64)
        return Rows(state[None], whole, whole)
