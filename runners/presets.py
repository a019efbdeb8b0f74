"""Named sets of keywords for `train`. Keywords that a user gives override them."""

from typing import Any

from ..naming import look_up
from .options import Options

# By the part that has them, so that replacing a part drops its settings. "" is the learner.
Preset = dict[str, dict[str, Any]]

HUNTER_STEPS = 40_000


def _blended(options: Options) -> Preset:
    return {"encoder": {"rules": "blend", "combine": "product"}, "update": {"update": "blended"}}


def _hunter(options: Options) -> Preset:
    from ..pacman import HUNTER  # needs the emulator and OpenCV

    if not options.steps and not options.episodes:
        options.steps = HUNTER_STEPS
    options.eval_episodes = options.eval_episodes or 1  # a game lasts a fifteenth of the training
    decay = 0.1 ** (1 / (options.steps or HUNTER_STEPS))  # to a tenth by the end
    return _blended(options) | {
        "env": {f"env.{name}": value for name, value in HUNTER.items()},
        "": {"reward_scale": 0.01, "gamma": 0.9},
        "explorer": {"epsilon": 0.3, "c": 0},
        "schedule": {"schedule": "decay", "alpha": 0.05, "decay": decay},
        "update": {"update": "blended", "shared_alpha": 0.05},
    }


def with_preset(name: str, options: Options, keywords: dict[str, Any]) -> dict[str, Any]:
    """`keywords` with the preset's added. It may also fill in `options`."""
    preset = look_up("preset", name, {"blended": _blended, "hunter": _hunter})(options)
    kept = [own for part, own in preset.items() if keywords.get(part) in (None, own.get(part))]
    return keywords | {key: x for own in kept for key, x in own.items() if key not in keywords}
