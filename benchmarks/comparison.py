"""One row of the benchmark table, and fair timing of its two sides."""

import time
from typing import NamedTuple

import numpy as np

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


def timed(function, *arguments, clock=time.perf_counter, **keywords):
    started = clock()
    answer = function(*arguments, **keywords)
    return Timed(clock() - started, answer)


def in_turns(*contenders, repeats=REPEATS):
    """Each one's best `Timed`. They take turns, so that a slow minute falls on them all."""
    turns = [[timed(contender) for contender in contenders] for _ in range(repeats)]
    return [min(own, key=lambda turn: turn.seconds) for own in zip(*turns, strict=True)]


def agree(ours, theirs, game):
    """The random draws differ, so the runs' mean sizes of Q must agree within their noise."""
    legal = game.legal.flatten().numpy()
    sizes = [np.abs(np.asarray(q).reshape(len(q), -1)[:, legal]).mean(1) for q in (ours, theirs)]
    noise = np.sqrt(sum(size.var() for size in sizes) / len(ours))
    allowed = 4 * noise if len(ours) > 1 else 0.1 * sizes[0].mean()
    return abs(sizes[0].mean() - sizes[1].mean()) < allowed
