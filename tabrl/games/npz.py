"""Games in NumPy's `.npz` files, which are read without pickle."""

import zlib
from math import prod
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch

from ..arrays import as_float64
from ..errors import InputError, unknown_name
from .board import Board
from .markov_game import TENSORS, MarkovGame
from .rules import MAX_OUTCOMES
from .storage import game_fields
from .symmetry import Symmetry

DENSE = ("transition", "reward", "start")
SYMMETRY = [f"symmetry_{name}" for name in Symmetry._fields]
BOARD = [f"board_{name}" for name in Board._fields]
LABELS = ("states", "row_actions", "col_actions")
OPTIONAL = (*LABELS, "legal_row", "legal_col", "time_limit", "reward_bounds", *SYMMETRY, *BOARD)
MAX_BYTES = 64 * MAX_OUTCOMES  # of all the arrays, with each number counted as float64


def save(game: MarkovGame, path: str | Path) -> None:
    path = Path(path).expanduser()
    if path.suffix != ".npz":
        raise InputError(f"a game's file name must end in .npz, unlike {path}")
    fields = game_fields(game.to("cpu"))
    fields["row_actions"], fields["col_actions"] = fields.pop("actions")
    fields |= zip(SYMMETRY, zip(*fields.pop("symmetries"), strict=True), strict=False)
    fields |= zip(BOARD, fields.pop("board") or (), strict=False)
    arrays: dict[str, Any] = {name: np.array(_listed(x)) for name, x in fields.items()}
    np.savez_compressed(path, **{name: x for name, x in arrays.items() if fields[name] is not None})


def _listed(value: Any) -> Any:
    if isinstance(value, tuple):
        return [*map(_listed, value)]
    return value.numpy() if isinstance(value, torch.Tensor) else value


def load(path: str | Path, time_limit: int | None = None) -> MarkovGame:
    """From the arguments of `MarkovGame.from_dense`, or from the class's own tensors."""
    arrays = _read(Path(path).expanduser())
    dense = "transition" in arrays or "probability" not in arrays
    required = DENSE if dense else TENSORS
    known = (*required, *OPTIONAL, *["terminal"] * dense)
    for name in (name for name in arrays if name not in known):
        raise unknown_name(f"array in {path}:", name, known[: len(required)], also=known)
    for group in (required, SYMMETRY, BOARD[:4], BOARD[4:], LABELS[1:]):
        missing = [name for name in group if name not in arrays]
        if missing and (group is required or len(missing) < len(group)):
            raise InputError(f"{path} lacks {', '.join(missing)}")
    for name in {*LABELS, *BOARD[:2], "reward_bounds", SYMMETRY[-1]} & arrays.keys():
        if arrays[name].ndim != 1:
            raise InputError(f"{name} in {path} must be a list, not {list(arrays[name].shape)}")
        arrays[name] = arrays[name].tolist()

    if "row_actions" in arrays:
        arrays["actions"] = arrays.pop("row_actions"), arrays.pop("col_actions")
    if SYMMETRY[0] in arrays:
        parts = [np.atleast_1d(arrays.pop(name)) for name in SYMMETRY]
        if len({*map(len, parts)}) > 1:
            raise InputError(f"the symmetry arrays in {path} must have a row for each symmetry")
        arrays["symmetries"] = [*zip(*parts, strict=True)]
    if board := [arrays.pop(name) for name in BOARD if name in arrays]:
        arrays["board"] = Board(*board[:2], *(as_float64(part).long() for part in board[2:]))
    if time_limit is not None or "time_limit" in arrays:
        arrays["time_limit"] = arrays["time_limit"].tolist() if time_limit is None else time_limit
    return (MarkovGame.from_dense if dense else MarkovGame)(**arrays)


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        with ZipFile(path) as archive:
            size = sum(_size(archive, member) for member in archive.namelist())
        if size <= MAX_BYTES:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(arrays)
    except (BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is not an .npz file of plain arrays: {error}") from None
    raise InputError(
        f"{path} is too large: its arrays need {size / 1e9:,.1f} GB, past {MAX_BYTES / 1e9:.2f} GB"
    )


def _size(archive: ZipFile, member: str) -> int:
    """From an array's header alone."""
    with archive.open(member) as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, _, dtype = read(file)
    if dtype.kind not in "biufUS":
        raise ValueError(f"{member} holds {dtype}, not real numbers or text")
    return abs(prod(shape)) * max(8, dtype.itemsize)
