"""What is the next state worth?"""

from dataclasses import dataclass

import torch
from torch import Tensor

from .parts import Backup, View


@dataclass
class Max(Backup):
    """Q-learning's backup: the best legal action."""

    def value(self, view: View) -> Tensor:
        return torch.where(view.legal, view.q, -torch.inf).amax(0)
