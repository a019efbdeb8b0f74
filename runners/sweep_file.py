"""`tabrl run`: the keywords of `train` from a user's file, or from a run folder's own."""

from pathlib import Path
from typing import Any

from . import config_file
from .combined import joint_config
from .folder import manifest_of
from .inputs import stored_inputs

LENGTHS = {"steps", "episodes"}


def sweep_keywords(path: Path, flags: dict[str, Any]) -> dict[str, Any]:
    keywords = config_file.read(path)
    if "about" in keywords:
        keywords = _of_a_run(path)
    else:
        keywords = config_file.relocated(keywords, path.parent)
    if flags.keys() & LENGTHS:  # either replaces either
        keywords = {name: value for name, value in keywords.items() if name not in LENGTHS}
    return keywords | flags


def _of_a_run(path: Path) -> dict[str, Any]:
    configs, about = manifest_of(path.parent, path.name)
    configs = [config_file.relocated(config, about.base) for config in configs]
    arrays = [[k for k in ("env", "opponent") if config_file.is_object(c[k])] for c in configs]
    if any(arrays) and about.format > 1:
        for config, names, inputs in zip(configs, arrays, stored_inputs(path.parent), strict=True):
            config |= {name: inputs[name] for name in names if name in inputs}
    for config in configs:
        config_file.refuse_objects(config, "call train from Python again")
    return joint_config(configs)
