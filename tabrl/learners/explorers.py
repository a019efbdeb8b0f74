"""Which action?"""

from dataclasses import dataclass

from torch import Tensor

from .parts import Explorer, Fraction, View, evenly


@dataclass
class EpsilonGreedy(Explorer):
    """With probability `epsilon`, any legal action."""

    epsilon: Fraction = 0.2

    def probabilities(self, view: View) -> Tensor:
        return (1 - self.epsilon) * view.greedy + self.epsilon * evenly(view.legal)
