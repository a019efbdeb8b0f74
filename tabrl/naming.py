"""Envs, learners and parts may be given by name, as objects, or as `file.py:name`."""

import sys
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import InputError, unknown_name


def is_file_reference(given: Any) -> bool:
    return isinstance(given, str) and given.rpartition(":")[0].endswith(".py")


def look_up(kind: str, given: Any, known: Mapping[str, Any]) -> Any:
    """What a name or a file reference stands for. Anything else stands for itself."""
    if isinstance(given, list):
        raise InputError(f"{kind} takes one value, since only numeric settings sweep")
    if not isinstance(given, str):
        return given
    if is_file_reference(given):
        return _from_file(*given.rsplit(":", 1))
    if given not in known:
        raise unknown_name(kind, given, known)
    return known[given]


def _from_file(file: str, name: str) -> Any:
    path = Path(file).resolve()
    if not path.is_file():
        raise InputError(f"there is no file {file}")
    module_name = f"tabrl_user_{sha256(bytes(path)).hexdigest()[:12]}"
    module = ModuleType(module_name)
    module.__file__ = str(path)
    sys.modules[module_name] = module  # dataclasses look their module up
    if str(path.parent) not in sys.path:  # so that it can import the files beside it
        sys.path.append(str(path.parent))
    # From source, since cached bytecode misses an edit made within the second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    if not hasattr(module, name):
        raise unknown_name(f"name in {file}:", name, (n for n in vars(module) if n[0] != "_"))
    return getattr(module, name)
