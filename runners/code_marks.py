"""Digests of a user's own code, by which a resume tells that it has changed."""

import inspect
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..engine.learner import Learner
from ..errors import InputError
from ..naming import is_file_reference

LIBRARIES = {"tabrl", "torch", "numpy", "gymnasium", *sys.stdlib_module_names}


def code_marks(values: Iterable[Any]) -> dict[str, str]:
    """By the path of each file that is named, and by the name of each object's class."""
    marks: dict[str, str] = {}
    for value in values:
        if is_file_reference(value):
            files = _with_neighbours(Path(value.rpartition(":")[0]).resolve())
            marks |= {os.path.relpath(file): _digest(file.read_bytes()) for file in files}
            continue
        if isinstance(value, Learner) and is_dataclass(value):
            marks |= code_marks(getattr(value, field.name, None) for field in fields(value))
        defined = value if inspect.isclass(value) or inspect.isfunction(value) else type(value)
        if defined.__module__.partition(".")[0] not in LIBRARIES:
            with suppress(OSError, TypeError):  # typed at a prompt, it has no source
                marks[f"<{defined.__qualname__}>"] = _digest(inspect.getsource(defined).encode())
    return marks


def check_files(marks: Mapping[str, str], directory: Path) -> None:
    """This comes before any of the files is run."""
    for name, mark in marks.items():
        file = directory / name
        if name.endswith(".py") and not file.is_file():
            raise InputError(f"the run needs {file}, which is missing")
        if name.endswith(".py") and _digest(file.read_bytes()) != mark:
            raise changed(str(file))


def changed(name: str) -> InputError:
    return InputError(f"{name} has changed since the run began; put it back, or start a new run")


def _digest(source: bytes) -> str:
    return sha256(source.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _with_neighbours(file: Path) -> Iterator[Path]:
    """The file, and the modules that have been imported from beside it."""
    yield file
    for name, module in list(sys.modules.items()):
        top, source = name.partition(".")[0], getattr(module, "__dict__", {}).get("__file__")
        home = str(file.parent / top)
        if top not in LIBRARIES and str(source).startswith((f"{home}.py", f"{home}{os.sep}")):
            yield Path(str(source))
