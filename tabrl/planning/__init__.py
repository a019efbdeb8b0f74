"""Exact answers about finite games."""

from .evaluation import BestResponse, Rates, best_response, exploitability, outcome_rates
from .planner import Plan, plan

__all__ = [
    "BestResponse",
    "Plan",
    "Rates",
    "best_response",
    "exploitability",
    "outcome_rates",
    "plan",
]
