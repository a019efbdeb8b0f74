"""The learners and parts that have a name."""

from collections.abc import Callable

from ..engine.learner import Learner
from .backups import Max
from .encoders import Identity
from .explorers import EpsilonGreedy
from .minimax import Minimax
from .parts import Part
from .schedules import ByVisits, Constant, Decay
from .td import TD
from .updates import OneCell

LEARNERS: dict[str, Callable[[], Learner]] = {
    "minimax-q": lambda: TD(backup=Minimax(), q_init=1.0),
    "q": lambda: TD(),
}

PARTS: dict[str, dict[str, Callable[[], Part]]] = {
    "encoder": {"identity": Identity},
    "explorer": {"epsilon-greedy": EpsilonGreedy},
    "backup": {"max": Max, "minimax": Minimax},
    "schedule": {"constant": Constant, "decay": Decay, "visits": ByVisits},
    "update": {"one-cell": OneCell},
}
