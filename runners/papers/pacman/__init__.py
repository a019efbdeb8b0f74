"""Morita's UCB fuzzy Q-learning on Ms. Pac-Man."""

from .experiments import reproduce

__all__ = ["reproduce"]
