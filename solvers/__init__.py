"""Zero-sum matrix games. This package imports nothing else of tabrl."""

from .certificate import UnsolvedGameError
from .equilibrium import Equilibrium, Solver, solve

__all__ = ["Equilibrium", "Solver", "UnsolvedGameError", "solve"]
