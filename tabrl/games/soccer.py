"""Littman's soccer (1994), on a field of any size. The rules move all the states at once."""

from itertools import permutations, product
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from ..checks import Probability, checked
from .board import Board, Cell
from .markov_game import MarkovGame
from .rules import check_size
from .symmetry import Symmetry

ACTIONS = ["N", "S", "E", "W", "stand"]
MOVES = torch.tensor([(-1, 0), (1, 0), (0, 1), (0, -1), (0, 0)])
A, B = 0, 1


class Position(NamedTuple):
    a: Cell
    b: Cell
    ball: str  # "A" or "B"

    def __str__(self) -> str:
        """Each player's row and column, with the ball's holder in capitals: `A1.3 b2.1`."""
        a, b = ("A", "b") if self.ball == "A" else ("a", "B")
        return f"{a}{self.a[0]}.{self.a[1]} {b}{self.b[0]}.{self.b[1]}"


class _Play(NamedTuple):
    """Many positions. The tensors broadcast together, and a cell is `row * columns + column`."""

    cells: tuple[Tensor, Tensor]  # of A and B
    holder: Tensor
    goal: Tensor  # 1 once A has scored, -1 once B has


class _Pitch:
    def __init__(self, rows: int, columns: int) -> None:
        self.size = rows * columns
        self.places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns))
        row, column = (self.places[:, None] + MOVES).unbind(-1)  # each [cells, actions]
        self.leads_to = row.clamp(0, rows - 1) * columns + column.clamp(0, columns - 1)
        wing = (rows + 1) // 4
        in_mouth = (wing <= row) & (row < rows - wing)
        self.into_goal = {A: in_mouth & (column < 0), B: in_mouth & (column == columns)}

    def move(self, now: _Play, player: int, action: Tensor) -> _Play:
        here, other = now.cells[player], now.cells[1 - player]
        there = self.leads_to[here, action]
        blocked = there == other
        there = torch.where(blocked, here, there)
        scores = (now.holder == player) & self.into_goal[player][here, action] & (now.goal == 0)
        return _Play(
            (there, other) if player == A else (other, there),
            torch.where(blocked, 1 - player, now.holder),
            torch.where(scores, 1 if player == A else -1, now.goal),
        )

    def number(self, a: Tensor, b: Tensor, holder: Tensor) -> Tensor:
        """A position's state: by the holder, then A's cell, then B's among those left."""
        return (holder * self.size + a) * (self.size - 1) + b - (b > a).long()


def soccer(rows: int = 4, columns: int = 5, draw: float = 0.0) -> MarkovGame:
    """A (the row player) scores to the left and B to the right. Any step may be a draw."""
    rows = checked("rows", rows, PositiveInt)
    columns = checked("columns", columns, Annotated[int, Field(ge=2)])
    draw, size = checked("draw", draw, Probability), rows * columns
    check_size(2 * size * (size - 1), len(ACTIONS) ** 2, 3 if draw else 2)
    pitch = _Pitch(rows, columns)

    holder, a, b = torch.cartesian_prod(torch.arange(2), *[torch.arange(size)] * 2).T
    holder, a, b = (part[a != b] for part in (holder, a, b))
    now = _Play((a[:, None, None], b[:, None, None]), holder[:, None, None], torch.tensor(0))
    actions = {A: torch.arange(len(ACTIONS))[:, None], B: torch.arange(len(ACTIONS))}
    outcomes: list[tuple[Any, ...]] = []  # of probability, next state, reward and done
    for first, second in permutations((A, B)):
        after = pitch.move(pitch.move(now, first, actions[first]), second, actions[second])
        arrival = pitch.number(*after.cells, after.holder)
        outcomes.append(((1 - draw) / 2, arrival, after.goal, after.goal != 0))
    if draw:
        outcomes.append((draw, pitch.number(*now.cells, now.holder), 0, True))
    probability, next_state, reward, done = (
        torch.stack([torch.as_tensor(x, dtype=torch.float64).expand_as(arrival) for x in field], -1)
        for field in zip(*outcomes, strict=True)
    )

    kick_off = (rows - 1) // 2 * columns + 3 * columns // 4  # A's; B's is across the centre
    cells = list(product(range(rows), range(columns)))
    moves = MOVES.expand(len(a), -1, -1)
    states = [Position(*pair, ball) for ball in "AB" for pair in permutations(cells, 2)]
    scenes = {ball: f"{ball} has the ball" for ball in "AB"}
    return MarkovGame(
        next_state,
        probability,
        reward,
        done,
        start=((a == kick_off) & (b == size - 1 - kick_off)) / 2,
        states=states,
        actions=(ACTIONS, ACTIONS),
        symmetries=_symmetries(pitch, rows, a, b, holder),
        reward_bounds=(-1, 1),
        board=Board(
            ["." * columns] * rows,
            [scenes[state.ball] for state in states],
            *(pitch.places[a], moves, pitch.places[b], moves),
        ),
    )


def _symmetries(pitch: _Pitch, rows: int, a: Tensor, b: Tensor, holder: Tensor) -> list[Symmetry]:
    """North for south; east for west, which changes ends and so seats; and both."""
    found = []
    for axes in ([0], [1], [0, 1]):
        image = torch.arange(pitch.size).view(rows, -1).flip(axes).flatten()
        signs = torch.tensor([-1 if axis in axes else 1 for axis in (0, 1)])
        actions = torch.tensor([MOVES.tolist().index(move) for move in (MOVES * signs).tolist()])
        swaps = 1 in axes
        mirrored = (image[b], image[a], 1 - holder) if swaps else (image[a], image[b], holder)
        found.append(Symmetry(pitch.number(*mirrored), actions, actions, swaps))
    return found
