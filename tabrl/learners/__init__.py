"""Learners, their parts, and what it takes to write new ones."""

from ..engine.learner import Context, Layout, Learner, Observation, Transition
from .backups import Expected, Max, OnPolicy
from .encoders import Identity
from .explorers import UCB, UCBQ, Boltzmann, DecayingEpsilon, EpsilonGreedy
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
    of_action,
)
from .schedules import ByVisits, Constant, Decay, Linear, Settling
from .td import TD
from .updates import Blended, OneCell, Traces, TwoTables
from .wolf import WoLF

__all__ = [
    "TD",
    "UCB",
    "UCBQ",
    "Backup",
    "Blended",
    "Boltzmann",
    "ByVisits",
    "Changes",
    "Constant",
    "Context",
    "Decay",
    "DecayingEpsilon",
    "Encoder",
    "EpsilonGreedy",
    "Expected",
    "Explorer",
    "Fuzzy",
    "Identity",
    "Layout",
    "Learner",
    "Linear",
    "Max",
    "Minimax",
    "Observation",
    "OnPolicy",
    "OneCell",
    "Rows",
    "Schedule",
    "Settling",
    "Sizes",
    "Traces",
    "Transition",
    "TwoTables",
    "Update",
    "View",
    "WoLF",
    "best_actions",
    "evenly",
    "of_action",
]
