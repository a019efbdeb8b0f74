"""Grid worlds from a text map."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import dedent
from typing import Annotated, Any

import torch
from pydantic import Field, FiniteFloat

from ..checks import Probability, checked
from ..errors import InputError
from ..text_files import read_text
from .board import Board, Cell
from .markov_game import MarkovGame
from .rules import MAX_OUTCOMES

MOVES = {"N": (-1, 0), "S": (1, 0), "E": (0, 1), "W": (0, -1)}
START, WALL, FLOOR = "S", "#", ".F "
EXITS = {"G": 1.0, "H": -1.0}  # a goal and a hole
LARGEST_MAP = MAX_OUTCOMES // 12  # characters

Exits = dict[Annotated[str, Field(pattern=r"^[^S#.\s]$")], FiniteFloat]


def grid(
    map: str | Path | Sequence[str],
    slip: float = 0.0,
    step_reward: float = 0.0,
    exits: Mapping[str, float] | None = None,
    time_limit: int | None = None,
) -> MarkovGame:
    """`map` is the text, its rows, or a file. A move goes sideways with probability `slip`.

    Every move pays `step_reward`. Entering a cell of `exits` pays its reward too, and ends play.
    """
    slip = checked("slip", slip, Probability)
    step_reward = checked("step_reward", step_reward, FiniteFloat)
    paid = EXITS | checked("exits", exits or {}, Exits)
    rows = _rows(_text(map), known=START + WALL + FLOOR + "".join(paid))
    cells = {(r, c): x for r, row in enumerate(rows) for c, x in enumerate(row) if x != WALL}
    starts = [cell for cell, mark in cells.items() if mark == START]
    if not starts:
        raise InputError(f"the map needs a start, marked {START}")

    def step(cell: Cell, action: str, _: int) -> Iterator[tuple[float, Cell, float, bool]]:
        down, right = MOVES[action]
        ways = (1 - slip, down, right), (slip / 2, right, down), (slip / 2, -right, -down)
        for chance, rows, columns in ways:
            after = cell[0] + rows, cell[1] + columns
            after = after if after in cells else cell
            yield chance, after, step_reward + paid.get(cells[after], 0), cells[after] in paid

    start = dict.fromkeys(starts, 1 / len(starts))
    game = MarkovGame.from_rules(step, start, ([*MOVES], 1), time_limit=time_limit)
    game.board = Board(
        ["".join("." if x in FLOOR and x not in paid else x for x in row) for row in rows],
        [""] * len(game.states),
        torch.tensor(game.states),
        torch.tensor([*MOVES.values()]).expand(len(game.states), -1, -1),
    )
    return game


def _text(given: Any) -> str:
    if isinstance(given, Path) or (isinstance(given, str) and _names_a_file(given)):
        given = read_text(Path(given).expanduser())
    text = given if isinstance(given, str) else "\n".join(checked("map", given, list[str]))
    if len(text) > LARGEST_MAP:
        raise InputError(f"a map may have at most {LARGEST_MAP:,} characters")
    return text


def _names_a_file(text: str) -> bool:
    one_line = "\n" not in text and len(text) < 256
    return one_line and (text.endswith((".txt", ".map")) or "/" in text or Path(text).is_file())


def _rows(text: str, known: str) -> list[str]:
    """Indentation, blank lines and a blank between every two cells are only layout."""
    given = text.splitlines()
    longest = max((len(line.rstrip()) for line in given), default=0)
    for number, line in enumerate(given, 1):
        if line.isspace() and len(line) == longest:
            raise InputError(f"line {number} of the map is all spaces; write '.' for floor")
    lines = dedent("\n".join(given)).split("\n")
    rows = {number: line.rstrip() for number, line in enumerate(lines, 1) if line.strip()}
    if not any(row[1::2].strip() for row in rows.values()):
        rows = {number: row[::2] for number, row in rows.items()}
    for number, row in rows.items():
        for mark in (mark for mark in row if mark not in known):
            raise InputError(
                f"line {number} of the map has {mark!r}, which is not one of {known!r}; "
                "give it a reward in exits if it is an exit"
            )
    widths = {len(row): number for number, row in reversed(rows.items())}
    if len(widths) > 1:
        (first, wanted), (number, width), *_ = sorted((n, w) for w, n in widths.items())
        raise InputError(
            f"line {number} of the map has {width} cells, but line {first} has {wanted}; "
            "write '.' for floor at the edges"
        )
    return [*rows.values()]
