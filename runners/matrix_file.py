"""A payoff matrix from a file, as spreadsheets, pandas and NumPy save them."""

from pathlib import Path
from statistics import mode
from typing import Literal, NamedTuple

import numpy as np

from ..errors import InputError
from ..text_files import read_text
from .cells import Decimal, Line, decimal_mark, is_numeric, is_text, lines_of, number

Labels = Literal["none", "rows", "columns", "both"]

MAX_ENTRIES = 1_000_000
MARGINS = {"total", "totals", "grand total", "sum", "all", "mean", "average", "min", "max"}


class Matrix(NamedTuple):
    payoff: np.ndarray
    rows: list[str]  # labels, or else empty
    columns: list[str]


def read_matrix(path: Path, labels: Labels | None = None, decimal: Decimal | None = None) -> Matrix:
    """`labels` and `decimal` are needed only where a file can be read in two ways."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook; save its sheet as CSV")
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    text = None if path.suffix.lower() == ".npy" else read_text(path)
    try:
        return Matrix(_array(path), [], []) if text is None else _matrix(text, labels, decimal)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _array(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise InputError(f"it holds no array of numbers: {error}") from None
    if array.ndim != 2 or not array.size or array.dtype.kind not in "biuf":
        raise InputError(f"it must hold a real matrix, not {array.dtype} {list(array.shape)}")
    if array.size > MAX_ENTRIES:
        raise InputError(f"it has {array.size:,} entries, and the limit is {MAX_ENTRIES:,}")
    for row, column in np.argwhere(~np.isfinite(array))[:1]:
        raise InputError(f"entry [{row}, {column}] is {array[row, column]}")
    return np.array(array, dtype=np.float64)


def _matrix(text: str, labels: Labels | None, decimal: Decimal | None) -> Matrix:
    lines, separator = lines_of(text, decimal, MAX_ENTRIES)
    lines = _trimmed(_without_title(lines, separator))
    if labels:
        has_header, has_names = labels in ("columns", "both"), labels in ("rows", "both")
    else:
        has_header, has_names = _label_sides(lines)
    body = lines[has_header:]
    width = mode(len(line.cells) for line in body) if body else 0
    if width <= has_names:
        raise InputError("it holds no numbers")
    for line in body:
        if len(line.cells) != width:
            raise InputError(
                f"line {line.number} has {len(line.cells)} cells, where others have {width}"
            )
    if has_header and len(lines[0].cells) not in (width, width - has_names):
        raise InputError(
            f"line {lines[0].number} has {len(lines[0].cells)} labels for lines of {width} cells"
        )

    decimal = decimal or decimal_mark([line.without(has_names) for line in body], separator)
    payoff = [[number(line, place, decimal) for place in range(has_names, width)] for line in body]
    rows = [line.cells[0] for line in body if has_names]
    columns = lines[0].cells[has_names - width :] if has_header else []
    for side, names in (("row", rows), ("column", columns)):
        if not labels and names and names[-1].lower().rstrip(":") in MARGINS:
            raise InputError(
                f"the last {side} is called {names[-1]!r}, so it may not be an action; "
                "delete it, or keep it by saying --labels"
            )
        if not labels and names and all(map(_is_nearly_a_number, names)):
            raise InputError(
                f"{names[0]!r} is no number; if such cells are {side} labels, say --labels"
            )
    return Matrix(np.array(payoff), rows, columns)


def _is_nearly_a_number(cell: str) -> bool:
    """Such as "$1", or a bimatrix's "1,-1"."""
    return is_text(cell) and any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell))


def _without_title(lines: list[Line], separator: str) -> list[Line]:
    """A line of words above the numbers is a title, unless it is the last and fits as labels."""
    filled = [[cell for cell in line.cells if cell] for line in lines]
    numeric = [2 * sum(map(is_text, cells)) <= len(cells) for cells in filled]
    if not any(numeric):
        raise InputError("it holds no numbers")
    if (first := numeric.index(True)) == 0:
        return lines
    above, below = len(filled[first - 1]), len(filled[first])
    if above == 1:  # a title, or the label of a lone column
        is_header = below - is_text(filled[first][0]) == 1
    else:  # a title's words are split by spaces; otherwise labels that do not fit are a fault
        is_header = above in (below, below - 1) or separator != " "
    return lines[first - is_header :]


def _trimmed(lines: list[Line]) -> list[Line]:
    """Without the empty columns at the sides."""
    used = {place for line in lines for place, cell in enumerate(line.cells) if cell}
    return [line._replace(cells=line.cells[min(used) : max(used) + 1]) for line in lines]


def _label_sides(lines: list[Line]) -> tuple[bool, bool]:
    """Whether the first line holds labels, and whether the first column does."""
    (corner, *top), rest = lines[0].cells, lines[1:]
    side = [line.cells[0] for line in rest]
    if not rest:
        return False, is_text(corner)
    header = _are_words(top or [corner])
    names = _are_words(side) and (header or not is_numeric(corner))
    if len(lines[0].cells) == len(rest[0].cells) - 1:  # R and pandas may leave the corner out
        whole = lines[0].cells
        if _are_words(whole) or (_counts(whole) and (names or _counts(side))):
            return True, True
    if not corner and (header or names or (_counts(top) and _counts(side))):
        return True, True
    if is_text(corner) and not header and not names:  # such as "A\\B", over numbered actions
        return (True, True) if _counts(top) or _counts(side) else (False, False)

    # pandas numbers the rows and columns of a frame that has no labels from 0.
    rows, columns = len(lines), len(rest[0].cells)
    first_line, first_column = top if names else [corner, *top], side if header else [corner, *side]
    # In a 2x2 table, they pass for payoffs unless they alone are written as whole numbers.
    plain = min(rows, columns) <= 2 + min(header, names) and not all(
        "." in cell for line in rest for cell in line.cells[1:]
    )
    if not header and _counts(first_line, 0) and not (plain and rows == columns - names):
        raise _ambiguous(
            f"line {lines[0].number}", "both" if names else "columns", names and "rows"
        )
    if not names and _counts(first_column, 0) and not (plain and rows - header == columns):
        raise _ambiguous("the first column", "both" if header else "rows", header and "columns")
    return header, names


def _are_words(cells: list[str]) -> bool:
    """One word among numbers is a slip."""
    return 2 * sum(map(is_text, cells)) > len(cells)


def _counts(cells: list[str], *firsts: int) -> bool:
    counted = ([str(n + first) for n in range(len(cells))] for first in firsts or (0, 1))
    return len(cells) > 1 and cells in counted


def _ambiguous(where: str, as_labels: str, as_payoffs: str | bool) -> InputError:
    return InputError(
        f"{where} counts up from 0, so it may hold labels or payoffs; "
        f"say --labels {as_labels} or --labels {as_payoffs or 'none'}"
    )
