"""Finite games."""

from .board import Board
from .markov_game import MarkovGame
from .symmetry import Symmetry

__all__ = ["Board", "MarkovGame", "Symmetry"]
