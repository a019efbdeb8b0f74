"""Sugihara, Ito and Terada's study of minimax-Q on the four-cell game."""

from .experiments import reproduce

__all__ = ["reproduce"]
