"""Finite games."""

from .markov_game import MarkovGame

__all__ = ["MarkovGame"]
