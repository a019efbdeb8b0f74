"""One row of the benchmark table, and fair timing of its two sides."""

import time
from typing import NamedTuple

REPEATS = 3


class Comparison(NamedTuple):
    work: str
    peer: str
    ours: float  # updates or games a second
    theirs: float
    target: float | None = None  # the least ratio that tabrl aims for

    @property
    def ratio(self):
        return self.ours / self.theirs

    @property
    def missed(self):
        return self.target is not None and self.ratio < self.target


class Timed(NamedTuple):
    seconds: float
    answer: object


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    answer = function(*arguments, **keywords)
    return Timed(time.perf_counter() - started, answer)


def in_turns(*contenders, repeats=REPEATS):
    """Each one's best `Timed`. They take turns, so that a slow minute falls on them all."""
    turns = [[timed(contender) for contender in contenders] for _ in range(repeats)]
    return [min(own, key=lambda turn: turn.seconds) for own in zip(*turns, strict=True)]
