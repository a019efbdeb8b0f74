"""The keywords of `train` as TOML: users' sweep files, and the `config.toml` of a run folder."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ..errors import InputError
from ..fuzzy import Partition
from ..naming import is_file_reference
from ..text_files import read_text
from .options import OPPONENTS

NONE = "<none>"  # TOML has no null
OWNERS = "env", "opponent", "cluster"  # of dotted keywords, which may be written as a table
LISTS = "batches", "settings"


def dumps(keywords: Mapping[str, Any]) -> bytes:
    return tomli_w.dumps(storable(keywords)).encode()


def storable(value: Any) -> Any:
    """Plain data for TOML. An object is recorded only by its type."""
    if isinstance(value, Partition):
        return value.describe()
    if isinstance(value, Mapping):
        return {str(key): storable(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, str | Path):
        return str(value)
    if value is None or isinstance(value, int | float):
        return NONE if value is None else value
    return f"<{getattr(value, '__qualname__', type(value).__qualname__)}>"


def is_object(stored: Any) -> bool:
    return isinstance(stored, str) and stored.startswith("<") and stored.endswith(">")


def refuse_objects(config: Mapping[str, Any], advice: str) -> None:
    for name, value in config.items():
        if is_object(value):
            raise InputError(f"this run's {name} was a Python object, {value}; {advice}")


def read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        advice = '; write a dotted keyword in quotes, as in "env.draw" = 0.1, and each key once'
        clash = "overwrite" in str(error) or "mutate" in str(error)
        raise InputError(f"{path} is not valid TOML: {error}{advice if clash else ''}") from None
    return _keywords(table, path)


def _keywords(table: dict[str, Any], path: Path) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for key, value in table.items():
        owner, dot, option = key.partition(".")
        owner = owner.lower().replace("-", "_")
        if owner in OWNERS and not dot and isinstance(value, dict):
            dotted = {owner if k == "name" else f"{owner}.{k}": x for k, x in value.items()}
            found = _keywords(dotted, path)
        elif owner in LISTS and isinstance(value, list):
            found = {owner: [_keywords(x, path) if isinstance(x, dict) else x for x in value]}
        else:  # an env's own options may have capitals
            option = (option if owner == "env" else option.lower()).replace("-", "_")
            found = {owner + dot + option: None if value == NONE else value}
        for name in found.keys() & keywords.keys():
            raise InputError(f"{path} gives {name} twice")
        keywords |= found
    return keywords


def relocated(value: Any, directory: Path, key: str = "") -> Any:
    """Keywords in which the files that are named are those of `directory`, if it has them."""
    if isinstance(value, dict):
        return {name: relocated(item, directory, name) for name, item in value.items()}
    if isinstance(value, list):
        return [relocated(item, directory, key) for item in value]
    if not isinstance(value, str) or key == "out" or directory.samefile(Path()):
        return value
    if is_file_reference(value):
        found = (directory / value.rpartition(":")[0]).is_file()
    elif key == "opponent":
        found = value not in OPPONENTS and (directory / value).is_dir()
    else:
        found = key.startswith("env") and bool(Path(value).suffix) and _is_file(directory / value)
    return str(directory / value) if found else value


def _is_file(path: Path) -> bool:
    return "\n" not in str(path) and len(path.name) < 200 and path.is_file()  # or else it is a map
