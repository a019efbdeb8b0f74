"""Fuzzy sets and rule bases, as torch modules."""

from .partitions import Gaussian, Partition, Trapezoidal, Triangular
from .rule_base import RuleBase

__all__ = ["Gaussian", "Partition", "RuleBase", "Trapezoidal", "Triangular"]
