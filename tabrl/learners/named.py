"""The learners and parts that have a name."""

from collections.abc import Callable, Mapping
from typing import Any

from ..engine.learner import Learner
from .adaptive_fuzzy import AdaptiveFuzzyQ
from .backups import Expected, Max, OnPolicy
from .encoders import Identity
from .explorers import UCB, UCBQ, Boltzmann, DecayingEpsilon, EpsilonGreedy
from .fuzzy_encoder import Fuzzy
from .gradient_minimax import GradientMinimaxQ
from .minimax import Minimax
from .parts import Part
from .replay import Replay
from .safe import LeastTried, SafeTD
from .schedules import ByVisits, Constant, Decay, Linear, Settling
from .soft_minimax import SoftMinimax
from .td import TD, ScaledTD
from .updates import Blended, OneCell, Traces, TwoTables
from .wolf import WoLF

NEVER = 1e18  # as `settle`, it keeps the step constant


def _settling(**parts: Any) -> TD:
    """Where outcomes are random, a constant step leaves too much noise to rank the actions."""
    return TD(schedule=Settling(), **parts)


LEARNERS: dict[str, Callable[[], Learner]] = {
    "minimax-q": lambda: TD(backup=Minimax(), q_init=1.0),
    "safe-minimax-q": SafeTD,
    "q": _settling,
    "sarsa": lambda: _settling(backup=OnPolicy()),
    "expected-sarsa": lambda: _settling(backup=Expected()),
    "double-q": lambda: _settling(update_rule=TwoTables()),
    "q-lambda": lambda: _settling(update_rule=Traces()),
    "ucb-q": lambda: _settling(explorer=UCB()),
    "wolf-phc": lambda: TD(backup=WoLF()),
    "ucb-fuzzy-q": lambda: ScaledTD(encoder=Fuzzy(), explorer=UCBQ(), gamma=0.99),
    "soft-minimax-q": lambda: _settling(backup=SoftMinimax(), q_init=1.0),
    "gradient-minimax-q": GradientMinimaxQ,
    "adaptive-fuzzy-q": AdaptiveFuzzyQ,
}

PARTS: dict[str, dict[str, Callable[[], Part]]] = {
    "encoder": {"identity": Identity, "fuzzy": Fuzzy},
    "explorer": {
        "epsilon-greedy": EpsilonGreedy,
        "decaying-epsilon": DecayingEpsilon,
        "boltzmann": Boltzmann,
        "ucb": UCB,
        "ucbq": UCBQ,
        "least-tried": LeastTried,
    },
    "backup": {
        "max": Max,
        "minimax": Minimax,
        "soft": SoftMinimax,
        "expected": Expected,
        "on-policy": OnPolicy,
        "wolf": WoLF,
    },
    "schedule": {
        "constant": Constant,
        "decay": Decay,
        "linear": Linear,
        "visits": ByVisits,
        "settling": Settling,
    },
    "update": {
        "one-cell": OneCell,
        "blended": Blended,
        "traces": Traces,
        "two-tables": TwoTables,
        "replay": Replay,
    },
}


def with_implied_parts(given: Any, keywords: Mapping[str, Any], prefix: str) -> Mapping[str, Any]:
    """`keywords`, with the schedule that they imply for a named learner whose step settles.

    `alpha` alone means a constant step. So does being an opponent, which inherits its `alpha`.
    """
    if keywords.get(prefix + "schedule") or not _settles(given):
        return keywords
    constant = (prefix or "alpha" in keywords) and prefix + "settle" not in keywords
    return {**keywords, prefix + "schedule": "constant" if constant else "settling"}


def with_implied_settings(
    given: Any, keywords: Mapping[str, Any], entries: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Entries share one schedule. If some settle, those with `alpha` alone never begin to."""
    constant = [{*keywords, *entry} & {"alpha", "settle"} == {"alpha"} for entry in entries]
    if all(constant) or keywords.get("schedule") or not _settles(given):
        return entries
    return [x | {"settle": NEVER} if own else x for x, own in zip(entries, constant, strict=True)]


def _settles(given: Any) -> bool:
    named = isinstance(given, str) and given in LEARNERS
    return named and isinstance(getattr(LEARNERS[given](), "schedule", None), Settling)
