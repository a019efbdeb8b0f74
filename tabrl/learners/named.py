"""The learners and parts that have a name."""

from collections.abc import Callable

from ..engine.learner import Learner
from .backups import Max
from .encoders import Identity
from .explorers import UCBQ, EpsilonGreedy
from .fuzzy_encoder import Fuzzy
from .minimax import Minimax
from .parts import Part
from .schedules import ByVisits, Constant, Decay
from .td import TD, ScaledTD
from .updates import Blended, OneCell

LEARNERS: dict[str, Callable[[], Learner]] = {
    "minimax-q": lambda: TD(backup=Minimax(), q_init=1.0),
    "q": lambda: TD(),
    "ucb-fuzzy-q": lambda: ScaledTD(encoder=Fuzzy(), explorer=UCBQ(), gamma=0.99),
}

PARTS: dict[str, dict[str, Callable[[], Part]]] = {
    "encoder": {"identity": Identity, "fuzzy": Fuzzy},
    "explorer": {"epsilon-greedy": EpsilonGreedy, "ucbq": UCBQ},
    "backup": {"max": Max, "minimax": Minimax},
    "schedule": {"constant": Constant, "decay": Decay, "visits": ByVisits},
    "update": {"one-cell": OneCell, "blended": Blended},
}
