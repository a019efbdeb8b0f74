"""What the paper states, and the column that we add to it."""

from typing import Any, NamedTuple

GAMMA, STEPS = 0.9, 1_000_000
DRAW = 0.1  # in evaluation only
SETTINGS: dict[str, Any] = {
    "gamma": GAMMA,
    "epsilon": 0.2,
    "q_init": 1.0,
    "schedule": "decay",
    "alpha": 1.0,
    "decay": 0.9999954,
}
RIVALS = "random", "hand-built", "challenger"


class Column(NamedTuple):
    learner: str
    opponent: str
    settings: dict[str, Any]
    won: tuple[float, ...] = ()  # the paper's percentage against each rival


COLUMNS = {
    "MR": Column("minimax-q", "random", SETTINGS, (99.3, 48.1, 35.0)),
    "MM": Column("minimax-q", "self", SETTINGS, (99.3, 53.7, 37.5)),
    "QR": Column("q", "random", SETTINGS, (99.4, 26.1, 0.0)),
    "QQ": Column("q", "self", SETTINGS, (99.5, 76.3, 0.0)),
    "safe": Column("safe-minimax-q", "random", {"gamma": GAMMA}),
}
