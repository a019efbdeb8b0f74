"""Named sets of keywords for `train`. Keywords that a user gives override them."""

from collections.abc import Callable
from typing import Any

from ..naming import look_up

BLENDED = {"rules": "blend", "combine": "product", "update": "blended"}


def _hunter() -> dict[str, Any]:
    from ..pacman import HUNTER  # needs the emulator and OpenCV

    steps = 40_000
    return {
        **{f"env.{name}": value for name, value in HUNTER.items()},
        **BLENDED,
        "steps": steps,
        "reward_scale": 0.01,
        "gamma": 0.9,
        "epsilon": 0.3,
        "c": 0,
        "schedule": "decay",
        "alpha": 0.05,
        "decay": 0.1 ** (1 / steps),
        "shared_alpha": 0.05,
    }


PRESETS: dict[str, Callable[[], dict[str, Any]]] = {"blended": BLENDED.copy, "hunter": _hunter}


def with_preset(
    name: str, options: dict[str, Any], keywords: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    preset = look_up("preset", name, PRESETS)()
    steps = preset.pop("steps", None)
    if options["steps"] is None and options["episodes"] is None:
        options = options | {"steps": steps}
    return options, keywords | {key: x for key, x in preset.items() if key not in keywords}
