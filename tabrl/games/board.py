"""Where a game's players stand, so that a policy can be drawn."""

from typing import NamedTuple

from torch import Tensor

Cell = tuple[int, int]  # row, column


class Board(NamedTuple):
    """States that differ only in a player's own cell are drawn in one panel."""

    background: list[str]  # a character for each cell: "." is plain, "#" a wall, others are shown
    scenes: list[str]  # for each state, what it holds besides the cells: "A has the ball"
    row_cells: Tensor  # [S, 2], the row player's row and column
    row_moves: Tensor  # [S, A, 2], where each action points; (0, 0) if nowhere
    col_cells: Tensor | None = None  # the same for the column player, if there is one
    col_moves: Tensor | None = None

    def from_other_seat(self) -> "Board | None":
        if self.col_cells is None or self.col_moves is None:
            return None
        return Board(self.background, self.scenes, self.col_cells, self.col_moves, *self[2:4])
