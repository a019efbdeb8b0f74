"""What the paper states, and our choices where it is silent."""

from typing import Any, NamedTuple

GAMMA, DRAW, ALPHA, STEPS = 0.9, 0.01, 0.001, 1_000_000
Q_EVERY = 1000

# Not stated. Littman's initial Q reproduces Table 4; SimpleQ gets the self-play settings.
Q_INIT = 1.0
SIMPLE_Q: dict[str, Any] = {"alpha": ALPHA, "epsilon": 0.01, "q_init": Q_INIT}


class Partner(NamedTuple):
    """An opponent to train against, and the single run that the paper reports with it."""

    opponent: str
    epsilon: float
    q_error: float  # Table 1
    strategies: dict[str, tuple[float, float]]  # Tables 2 and 3: with A on top, and below
    won: dict[str, float]  # Table 4


PARTNERS = {
    "Random": Partner(
        "random", 1.0, 2.51, {}, {"HandMade": 50.02, "Random": 70.73, "SimpleQ": 57.36}
    ),
    "MiniMax": Partner(
        "self",
        0.01,
        116.68,
        {"p": (0.0, 0.0507), "q": (0.5562, 0.9493), "r": (0.5267, 0.4882)},
        {"HandMade": 49.78, "Random": 69.17, "SimpleQ": 50.37},
    ),
    "HandMade": Partner(
        "optimal",
        1.0,
        235.67,
        {"p": (0.0522, 0.0351), "q": (0.9478, 0.9649), "r": (0.9282, 0.6242)},
        {"HandMade": 48.70, "Random": 54.09, "SimpleQ": 26.24},
    ),
}

OPTIMAL = {"p": 0.0446, "q": 0.9554, "r": 0.4476}
