"""`tabrl run`: the keywords of `train` from a user's file, or from a run folder's own."""

from itertools import product
from pathlib import Path
from typing import Any

from ..errors import InputError
from . import config_file
from .combined import joint_config
from .folder import CONFIG, manifest_of
from .inputs import stored_inputs

LENGTHS = {"steps", "episodes"}


def sweep_keywords(path: Path, flags: dict[str, Any]) -> dict[str, Any]:
    path = path / CONFIG if path.is_dir() else path
    keywords = config_file.read(path)
    if "about" in keywords:
        keywords = _of_a_run(path)
    else:
        keywords = config_file.relocated(keywords, path.parent)
    batches = _entries(keywords, "batches")
    settings = [entry for own in (keywords, *batches) for entry in _entries(own, "settings")]
    replaced = flags.keys() & {"eval_every"}
    if flags.keys() & LENGTHS:  # either replaces either
        replaced |= LENGTHS
    for table, name in product((keywords, *batches), replaced):
        table.pop(name, None)
    for kind, entries in (("batches", batches), ("settings", settings)):
        for name in flags.keys() & {name for entry in entries for name in entry}:
            if kind not in flags:
                raise InputError(f"{path} gives {name} in its {kind}, so a flag cannot replace it")
    return keywords | flags


def _entries(keywords: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    """`train` refuses those that are no tables."""
    listed = keywords.get(kind)
    return [x for x in listed if isinstance(x, dict)] if isinstance(listed, list) else []


def _of_a_run(path: Path) -> dict[str, Any]:
    configs, about = manifest_of(path.parent, path.name)
    for number in about.spaced_automatically:  # it may have been extended, or be about to be
        del configs[number]["eval_every"]
    configs = [config_file.relocated(config, about.base) for config in configs]
    arrays = [[k for k in ("env", "opponent") if config_file.is_object(c[k])] for c in configs]
    if any(arrays) and about.format > 1:
        for config, names, inputs in zip(configs, arrays, stored_inputs(path.parent), strict=True):
            config |= {name: inputs[name] for name in names if name in inputs}
    for config in configs:
        config_file.refuse_objects(config, "call train from Python again")
    return joint_config(configs)
