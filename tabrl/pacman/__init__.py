"""Ms. Pac-Man seen from the screen: distances as observations, macros as actions. No torch."""

from .env import HUNTER, MsPacman

__all__ = ["HUNTER", "MsPacman"]
