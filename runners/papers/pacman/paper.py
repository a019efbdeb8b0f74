"""What the paper states, and our choices where it is silent."""

from typing import NamedTuple

Q_INIT = 50.0

# Not stated. Q never rises above its start at the first gamma, and can at the second.
ALPHA = 0.1
GAMMAS = [0.9, 0.999]


class Machine(NamedTuple):
    reward_scale: float
    c: float
    epsilon: float
    score: int


# Table 1
MACHINES = [
    Machine(0.03, 0.0, 0.0, 3360),
    Machine(0.03, 0.0, 0.2, 3480),
    Machine(0.03, 0.01, 0.2, 3560),
    Machine(0.05, 0.0, 0.2, 3120),
    Machine(0.05, 0.01, 0.2, 3300),
    Machine(0.03, 0.1, 0.2, 3280),
    Machine(0.03, 3.0, 0.2, 2460),
]


class Claim(NamedTuple):
    """That a measure is higher for one machine than for another."""

    text: str
    measure: str
    higher: int
    lower: int


CLAIMS = [
    Claim("UCB outscores plain fuzzy Q", "score", 2, 0),
    Claim("UCB outscores epsilon alone", "score", 2, 1),
    Claim("C 0.01 outscores C 0.1", "score", 2, 5),
    Claim("C 0.01 outscores C 3", "score", 2, 6),
    Claim("scale 0.03 outscores 0.05", "score", 2, 4),
    Claim("plain fuzzy Q tries less", "untried", 0, 2),
    Claim("epsilon alone tries less", "untried", 1, 2),
]
