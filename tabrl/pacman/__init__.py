"""Ms. Pac-Man seen from the screen: distances as observations, macros as actions. No torch."""

from tabrl.pacman.env import MsPacman

__all__ = ["MsPacman"]
