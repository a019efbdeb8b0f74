"""A game as plain data, which can be loaded without running code."""

from typing import Any

from .board import Board
from .markov_game import TENSORS, MarkovGame


def game_fields(game: MarkovGame) -> dict[str, Any]:
    """Labels that are not numbers become text."""
    return {
        **{name: getattr(game, name).detach() for name in TENSORS},
        "states": [_label(state) for state in game.states],
        "actions": [[_label(action) for action in side] for side in game.actions],
        "time_limit": game.time_limit,
        "legal_row": game.legal_row,
        "legal_col": game.legal_col,
        "symmetries": [[*symmetry] for symmetry in game.symmetries],
        "reward_bounds": game.reward_bounds,
        "board": game.board and [*game.board],
    }


def game_from(fields: dict[str, Any]) -> MarkovGame:
    board = fields.get("board")
    fields = fields | {"board": board and Board(*board)}
    return MarkovGame(**fields)


def _label(label: Any) -> int | str:
    return label if type(label) is int else str(label)
