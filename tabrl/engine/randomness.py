"""Keeping learners off the generators that a batch would have to share."""

import logging
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from ..errors import InputError
from ..solvers.blame import explained
from ..solvers.compiling import NoDraws, RandomDrawError

HARM = "so a run would depend on its neighbours and not on its seed"
IN_A_STEP = "use context.uniform(purpose) or context.normal(purpose)"
IN_INIT = "use tabrl.learners.by_seed(layout, make)"


def _states() -> dict[str, object]:
    numpy = np.random.get_state(legacy=False)
    return {
        "Python's random": random.getstate(),
        "numpy.random": (numpy["state"]["key"].tobytes(), numpy["state"]["pos"], numpy["gauss"]),
        "torch's generator": torch.get_rng_state().numpy().tobytes(),
    }


def _drawn_from(function: Callable[[], object]) -> list[str]:
    before = _states()
    function()
    return [name for name, state in _states().items() if state != before[name]]


def refuse_draws(function: Callable[[], object], what: str, advice: str) -> None:
    """Calls `function`, twice if in doubt: an import or another thread may have been drawing."""
    if (drawn := _drawn_from(function)) and drawn[0] in _drawn_from(function):
        raise InputError(f"{what} draws from {drawn[0]}, {HARM}; {advice}")


@contextmanager
def explaining_draws() -> Iterator[None]:
    try:
        yield
    except RandomDrawError as error:
        raise InputError(explained(error, f"a step calls {error}, {HARM}; {IN_A_STEP}")) from None


class Watched:
    """Eager steps, which unlike compiled ones can draw in a branch that a trial did not take."""

    def __init__(self, repeat: Callable[[int], None]) -> None:
        self.repeat, self.doubts, self.closely = repeat, 0, True

    def __call__(self, calls: int) -> None:
        drawn = _drawn_from(lambda: self._repeat(calls))
        self.closely = bool(drawn)
        self.doubts += self.closely
        if drawn and self.doubts == 2:  # the first may have been an import
            logging.getLogger("tabrl").warning(
                f"Steps seem to draw from {drawn[0]}, {HARM}; {IN_A_STEP}."
            )

    def _repeat(self, calls: int) -> None:
        first = min(calls, self.closely)
        if first:
            with explaining_draws(), NoDraws():
                self.repeat(first)
        self.repeat(calls - first)
