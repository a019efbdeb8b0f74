"""The four-cell game of Sugihara, Ito and Terada: soccer on a 2x2 field, small enough to solve."""

from collections.abc import Iterator
from functools import partial
from math import sqrt
from typing import Any, NamedTuple

import torch

from ..checks import Probability, checked
from .board import Board, Cell
from .markov_game import MarkovGame

TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT, BOTTOM_RIGHT = (0, 0), (0, 1), (1, 0), (1, 1)
ACTIONS = ["S", "H", "V"]  # stay, move horizontally, move vertically


class Position(NamedTuple):
    a: Cell
    b: Cell
    ball: str  # "A" or "B"

    def __str__(self) -> str:
        """The field, top row first, with the ball's holder in capitals: `A.|.b`."""
        marks = {self.a: "A", self.b: "b"} if self.ball == "A" else {self.a: "a", self.b: "B"}
        return "|".join(marks.get((row, 0), ".") + marks.get((row, 1), ".") for row in (0, 1))


# The paper's three states, up to symmetry: A holds the ball, and B is diagonal, ahead or beside.
S1, S2, S3 = (Position(TOP_LEFT, b, "A") for b in (BOTTOM_RIGHT, TOP_RIGHT, BOTTOM_LEFT))


def four_cell(draw: float = 0.01) -> MarkovGame:
    """A (the row player) scores in the right column and B in the left. Any step may be a draw."""
    draw = checked("draw", draw, Probability)

    def step(now: Position, a: str, b: str) -> Iterator[tuple[float, Position, float, bool]]:
        yield draw, now, 0, True
        results = _move(now, a, b)
        for after in results:
            goal = _goal(after)
            yield (1 - draw) / len(results), after, goal, goal != 0

    # Listing every position keeps the states and their numbers the same for any `draw`.
    cells = [TOP_LEFT, TOP_RIGHT, BOTTOM_LEFT, BOTTOM_RIGHT]
    positions = [Position(a, b, ball) for ball in "AB" for a in cells for b in cells if a != b]
    start = {now: 0.5 * (now[:2] == S1[:2]) for now in positions if not _goal(now)}
    symmetries: list[Any] = [
        (partial(_mirrored, rows, columns), {}, {}, columns)
        for rows, columns in [(True, False), (False, True), (True, True)]
    ]
    return MarkovGame.from_rules(
        step, start, ACTIONS, symmetries=symmetries, reward_bounds=(-1, 1), board=_board([*start])
    )


def _mirrored(rows: bool, columns: bool, now: Position) -> Position:
    """Exchanging the columns exchanges the goals, and so the players."""
    a, b = ((row ^ rows, column ^ columns) for row, column in (now.a, now.b))
    return Position(b, a, "B" if now.ball == "A" else "A") if columns else Position(a, b, now.ball)


def _board(positions: list[Position]) -> Board:
    players = []
    for cells in ([now.a for now in positions], [now.b for now in positions]):
        here = torch.tensor(cells)
        there = torch.tensor([[_destination(cell, action) for action in ACTIONS] for cell in cells])
        players += [here, there - here[:, None]]
    return Board(["..", ".."], [f"{now.ball} has the ball" for now in positions], *players)


def _move(now: Position, a: str, b: str) -> list[Position]:
    """The equally likely results of two actions. A player who is blocked loses the ball."""
    to_a, to_b = _destination(now.a, a), _destination(now.b, b)
    if to_a != to_b:
        return [Position(to_a, to_b, now.ball)]
    a_blocked, b_blocked = Position(now.a, to_b, "B"), Position(to_a, now.b, "A")
    if b == "S":
        return [a_blocked]
    if a == "S":
        return [b_blocked]
    return [a_blocked, b_blocked]


def _destination(cell: Cell, action: str) -> Cell:
    row, column = cell
    return {"S": cell, "H": (row, 1 - column), "V": (1 - row, column)}[action]


def _goal(now: Position) -> int:
    return int(now.a[1] == 1) if now.ball == "A" else -int(now.b[1] == 0)


class ClosedForm(NamedTuple):
    v1: float
    v2: float
    v3: float
    p: float  # in S2, the probability that A plays H
    q: float  # that A plays V
    r: float  # that B plays V, and otherwise S
    matrices: list[list[list[float]]]  # Q of S1, S2 and S3


def closed_form(gamma: float = 0.9, draw: float = 0.01) -> ClosedForm:
    """The solution in section 3 of the paper."""
    gamma, on = checked("gamma", gamma, Probability), 1 - checked("draw", draw, Probability)
    g = on * gamma
    root = sqrt(4 + 4 * g + 5 * g**2 - 10 * g**3 + g**4)
    v2 = on * 2 * g / (2 + g + g**2 + root)  # equation 9, rationalised so that g may be 0
    v1 = on * (1 - gamma * v2) / 2  # equation 1
    v3 = on  # equation 3
    q = (gamma * v2 + 1) / (gamma * v1 + 1)  # equation 7
    r = gamma * (v1 + v2) / (1 + gamma * v1)  # equation 12
    w1, w2, w3 = gamma * v1, gamma * v2, gamma * v3
    matrices = [
        [[w1, w3, w2], [1, 1, (1 - w2) / 2], [w2, -(1 - w2) / 2, w1]],
        [[w2, w2, w1], [-w2, 1, 1], [w1, w3, w2]],
        [[w3, w1, w3], [1, 1, 1], [-1, w2, w3]],
    ]
    return ClosedForm(
        v1, v2, v3, 1 - q, q, r, [[[on * x for x in row] for row in m] for m in matrices]
    )
