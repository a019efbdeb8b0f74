"""Splitting text into cells, and reading their numbers with either decimal mark."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from math import isfinite
from typing import Literal, NamedTuple, Self

from ..errors import InputError

Decimal = Literal[".", ","]

SEPARATORS = "\t", ";", "|", ",", " "  # of two that serve as well, the earlier is taken
HOLES = {"", "nan", "na", "n/a", "#n/a", "null", "none", "inf", "-inf", "-"}
# Signs as word processors write them, and the spaces and marks that group thousands.
TIDY = str.maketrans("\u2212\u2013", "--", "\u00a0\u202f\u2019'")
EXPONENT = r"(?:[eE][+-]?\d+)?"
FORMS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        rf"{EXPONENT}(?:/[1-9]\d*|%)?"
    )
    for mark, group in (".,", ",.")
}


class Line(NamedTuple):
    number: int
    cells: list[str]

    def without(self, first: int) -> Self:
        return self._replace(cells=self.cells[first:])


def is_numeric(cell: str) -> bool:
    return any(form.fullmatch(cell.translate(TIDY)) for form in FORMS.values())


def is_text(cell: str) -> bool:
    return cell.lower() not in HOLES and not is_numeric(cell)


def lines_of(text: str, decimal: Decimal | None, most: int) -> tuple[list[Line], str]:
    """The lines that hold anything but a comment, and the separator that splits them best."""
    sample = "\n".join(text.rstrip().rsplit("\n", 8)[-8:])[-100_000:]

    def merit(separator: str) -> int:
        """The lines that it splits into numbers, but for a label."""
        tails = [[cell for cell in line.cells[1:] if cell] for line in _split(sample, separator)]
        return sum(2 * all(map(is_numeric, t)) + any(map(is_numeric, t)) for t in tails if t)

    try:
        separator = max((s for s in SEPARATORS if s != decimal), key=merit)
        lines: list[Line] = []
        entries = 0
        for line in _split(text, separator):
            entries += max(1, len(line.cells) - 1) if lines else 0
            if entries > most:
                raise InputError(f"it passes the limit of {most:,} entries")
            lines.append(line)
    except csv.Error as error:
        raise InputError(f"it is not a table: {error}") from None
    return lines, separator


def _split(text: str, separator: str) -> Iterator[Line]:
    text = re.sub(r"[ \t]+$", "", text, flags=re.M).replace("\t", " ") if separator == " " else text
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells) and not re.match(r"#( |$)|sep=", separator.join(cells)):
            yield Line(reader.line_num, cells)


def decimal_mark(lines: list[Line], separator: str) -> Decimal:
    """Told by a number that only one mark can read."""
    unclear = None
    for line in lines:
        for cell in line.cells:
            marks = [mark for mark, form in FORMS.items() if form.fullmatch(cell.translate(TIDY))]
            if len(marks) == 1:
                return "," if marks == [","] else "."
            # Programs write points whatever the separator, but semicolons come with German Excel.
            if marks and ("," in cell or ("." in cell and separator == ";")):
                unclear = unclear or f"line {line.number} has {cell}"
    if unclear:
        raise InputError(f"{unclear}, which may be thousands; say --decimal . or --decimal ,")
    return "."


def number(line: Line, place: int, decimal: Decimal) -> float:
    cell, where = line.cells[place], f"line {line.number}, cell {place + 1}"
    if not cell:
        raise InputError(f"{where} is empty")
    if not FORMS[decimal].fullmatch(tidy := cell.translate(TIDY)):
        kind = f"number with the decimal mark {decimal!r}" if is_numeric(cell) else "number"
        raise InputError(f"{where} is {cell[:40]!r}, which is not a {kind}")
    digits = tidy.replace("," if decimal == "." else ".", "").replace(",", ".")
    top, _, bottom = digits.replace("%", "/100").partition("/")
    if not isfinite(value := float(top) / float(bottom or 1)):
        raise InputError(f"{where} is {cell[:40]!r}, which is too large")
    return value
