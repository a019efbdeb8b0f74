"""Our stand-in for the paper's hand-built player, whose rules it does not give."""

import torch
from torch import Tensor

from ....games import MarkovGame
from ....games.soccer import ACTIONS, Position

GOAL_ROWS = 1, 2


def _towards(row: int, target: int) -> str:
    return "S" if target > row else "N"


def _action(now: Position) -> str:
    """B's move. It attacks to the east, and defends the west."""
    (row, column), (other_row, other_column) = now.b, now.a
    if now.ball == "A":  # get between A and the goal, and wait there
        if column >= other_column and column > 0:
            return "W"
        return "stand" if row == other_row else _towards(row, other_row)
    if row not in GOAL_ROWS:
        return "E" if column == other_column else _towards(row, GOAL_ROWS[0])
    blocked = now.a == (row, column + 1)
    return _towards(row, sum(GOAL_ROWS) - row) if blocked else "E"


def hand_built(game: MarkovGame) -> Tensor:
    """`[S, actions]`, for the column player on Littman's field."""
    chosen = [ACTIONS.index(_action(Position(*state))) for state in game.states]  # type: ignore[misc]
    return torch.eye(len(ACTIONS), dtype=torch.float64)[chosen]
