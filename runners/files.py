"""Files that are whole or absent, whenever their writer dies, and that never run code."""

import os
import pickle
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import torch
from filelock import FileLock, Timeout

from ..errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    part = path.with_name(f"{path.name}.part")
    try:
        with part.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    except (OSError, RuntimeError) as error:
        cause = error if isinstance(error, OSError) else error.__context__  # torch.save hides it
        if not isinstance(cause, OSError):
            raise
        raise OSError(cause.errno, cause.strerror, str(path)) from None
    finally:
        part.unlink(missing_ok=True)


def write(path: Path, data: bytes) -> None:
    with atomic(path) as file:
        file.write(data)


def save_tensors(path: Path, contents: Any) -> None:
    with atomic(path) as file:
        torch.save(contents, file)


@contextmanager
def reading(path: Path, advice: str = "") -> Iterator[Any]:
    """What `save_tensors` saved. Contents of the wrong shape count as damage too."""
    try:
        with path.open("rb") as file:
            if zipfile.ZipFile(file).testzip():  # torch skips the checksums
                raise zipfile.BadZipFile
            file.seek(0)
            yield torch.load(file, map_location="cpu", weights_only=True)
    except (FileNotFoundError, PermissionError):
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        OSError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path} is damaged, or was not written by tabrl{advice}") from error


@contextmanager
def locked(path: Path, holder: str, patience: float = 0) -> Iterator[None]:
    """The system frees the lock however its process ends."""
    try:
        lock = FileLock(path).acquire(timeout=patience)
    except Timeout:
        raise InputError(f"another process is working on {holder}") from None
    with lock:
        yield
