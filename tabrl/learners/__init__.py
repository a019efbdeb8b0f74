"""Learners, their parts, and what it takes to write new ones."""

from ..engine.learner import Context, Layout, Learner, Observation, Transition
from .backups import Expected, Max, OnPolicy
from .encoders import Identity
from .explorers import UCB, UCBQ, Boltzmann, DecayingEpsilon, EpsilonGreedy
from .fuzzy_encoder import Fuzzy
from .gradient import GradientLearner
from .minimax import Minimax
from .networks import Network, by_seed
from .parts import (
    Backup,
    Changes,
    Encoder,
    Explorer,
    Fraction,
    Positive,
    Rows,
    Schedule,
    Sizes,
    Update,
    View,
    best_actions,
    evenly,
    of_action,
)
from .replay import Replay
from .safe import LeastTried, SafeTD
from .schedules import ByVisits, Constant, Decay, Linear, Settling
from .soft_minimax import SoftMinimax
from .td import TD, td_target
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
    "Fraction",
    "Fuzzy",
    "GradientLearner",
    "Identity",
    "Layout",
    "Learner",
    "LeastTried",
    "Linear",
    "Max",
    "Minimax",
    "Network",
    "Observation",
    "OnPolicy",
    "OneCell",
    "Positive",
    "Replay",
    "Rows",
    "SafeTD",
    "Schedule",
    "Settling",
    "Sizes",
    "SoftMinimax",
    "Traces",
    "Transition",
    "TwoTables",
    "Update",
    "View",
    "WoLF",
    "best_actions",
    "by_seed",
    "evenly",
    "of_action",
    "td_target",
]
