"""Learners, their parts, and what it takes to write new ones."""

from ..engine.learner import Context, Layout, Learner, Observation, Transition
from .backups import Max
from .encoders import Identity
from .explorers import UCBQ, EpsilonGreedy
from .fuzzy_encoder import Fuzzy
from .minimax import Minimax
from .parts import (
    Backup,
    Changes,
    Encoder,
    Explorer,
    Rows,
    Schedule,
    Sizes,
    Update,
    View,
    best_actions,
    evenly,
)
from .schedules import ByVisits, Constant, Decay
from .td import TD
from .updates import Blended, OneCell

__all__ = [
    "TD",
    "UCBQ",
    "Backup",
    "Blended",
    "ByVisits",
    "Changes",
    "Constant",
    "Context",
    "Decay",
    "Encoder",
    "EpsilonGreedy",
    "Explorer",
    "Fuzzy",
    "Identity",
    "Layout",
    "Learner",
    "Max",
    "Minimax",
    "Observation",
    "OneCell",
    "Rows",
    "Schedule",
    "Sizes",
    "Transition",
    "Update",
    "View",
    "best_actions",
    "evenly",
]
