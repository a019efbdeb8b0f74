"""Littman's comparison of minimax-Q and Q-learning at soccer."""

from .experiments import reproduce

__all__ = ["reproduce"]
