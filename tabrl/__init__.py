"""Tabular and fuzzy reinforcement learning in which a thousand experiments are one tensor."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .envs import make_env as make_env
    from .errors import ConvergenceError as ConvergenceError
    from .errors import InputError as InputError
    from .games import MarkovGame as MarkovGame
    from .games import Symmetry as Symmetry
    from .games.as_gymnasium import to_gymnasium as to_gymnasium
    from .games.as_pettingzoo import to_pettingzoo as to_pettingzoo
    from .planning import best_response as best_response
    from .planning import exploitability as exploitability
    from .planning import outcome_rates as outcome_rates
    from .planning import plan as plan
    from .runners.folder import load as load
    from .runners.playing import evaluate as evaluate
    from .runners.ranking import rank as rank
    from .runners.reporting import report as report
    from .runners.result import Result as Result
    from .runners.resuming import resume as resume
    from .runners.training import train as train

# Imported on first use, so that the command line can answer without loading torch.
_HOMES = {
    "make_env": "envs",
    "ConvergenceError": "errors",
    "InputError": "errors",
    "MarkovGame": "games",
    "Symmetry": "games",
    "to_gymnasium": "games.as_gymnasium",
    "to_pettingzoo": "games.as_pettingzoo",
    "best_response": "planning",
    "exploitability": "planning",
    "outcome_rates": "planning",
    "plan": "planning",
    "load": "runners.folder",
    "evaluate": "runners.playing",
    "rank": "runners.ranking",
    "report": "runners.reporting",
    "Result": "runners.result",
    "resume": "runners.resuming",
    "train": "runners.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("fuzzy", "learners", "pacman", "solvers"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'tabrl' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
