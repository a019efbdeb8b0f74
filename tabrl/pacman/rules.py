"""Fixed rules over the env's macros: the controls that a learner is compared with."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .inputs import FAR

Rule = Callable[[Sequence[str], Sequence[str], NDArray[np.float32], NDArray[np.int8]], int]
"""(the env's inputs, the env's macros, an observation, an action mask) -> an action."""

_GHOST_NEAR = 60
_PACK_NEAR = 200
_POWER_PILL_NEAR = 100


def always_pill(
    inputs: Sequence[str],
    macros: Sequence[str],
    observation: NDArray[np.float32],
    mask: NDArray[np.int8],
) -> int:
    """Go for the nearest pill, or the nearest power pill when only those are left."""
    return _first_allowed(["pill", "power_pill"], macros, mask)


def hunt(
    inputs: Sequence[str],
    macros: Sequence[str],
    observation: NDArray[np.float32],
    mask: NDArray[np.int8],
) -> int:
    """The best fixed rule known. It makes do with whichever inputs and macros the env has."""
    seen = dict(zip(inputs, observation.tolist(), strict=True))
    ghost_near = seen.get("ghost", FAR) < _GHOST_NEAR
    pack_near = seen["pack"] < _PACK_NEAR if "pack" in seen else ghost_near
    wishes = {
        "chase": seen.get("edible_ghost", FAR) < seen.get("edible_reach", FAR),
        "fruit": seen.get("fruit", FAR) < FAR,
        "power_pill": pack_near and seen.get("power_pill", FAR) < _POWER_PILL_NEAR,
        "flee": ghost_near,
        "pill": True,
    }
    wanted = [macro for macro, wished in wishes.items() if wished]
    return _first_allowed([*wanted, "power_pill"], macros, mask)


def _first_allowed(wanted: list[str], macros: Sequence[str], mask: NDArray[np.int8]) -> int:
    for macro in wanted:
        if macro in macros and mask[macros.index(macro)]:
            return macros.index(macro)
    return int(mask.argmax())


RULES: dict[str, Rule] = {"always-pill": always_pill, "hunt": hunt}
