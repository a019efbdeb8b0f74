"""OpenSpiel's own value iteration, as the planner's rival and as its reference."""

import sys
from unittest.mock import patch

import pyspiel
from open_spiel.python.algorithms import value_iteration as peer


def value_iteration(name, gamma, threshold):
    """The value of each state, by its text.

    It has no discount of its own, so each move's chances are made to sum to `gamma`.
    """
    game = pyspiel.load_game(name)
    if "horizon" in game.get_parameters():  # its search would reach that, and take it for an end
        game = pyspiel.load_game(
            game.get_type().short_name, game.get_parameters() | {"horizon": 10**9}
        )
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))
    with patch.object(peer._get_future_states, "__defaults__", (float(gamma),)):
        values = peer.value_iteration(game, -1, threshold, cyclic_game=True)
    return {state: value / gamma for state, value in values.items()}  # the last move's discount
