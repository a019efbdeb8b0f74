"""Solving a whole game."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..checks import Probability, checked
from ..games import MarkovGame
from ..games.markov_game import checked_game
from ..solvers import Solver, solve
from .fixed_point import SLIGHT, Dynamics, fixed_point


class Plan(NamedTuple):
    q: Tensor  # [S, A, B]
    value: Tensor  # [S]
    row: Tensor  # [S, A]
    col: Tensor  # [S, B]


def expected_reward(game: MarkovGame) -> Tensor:
    return (game.probability * game.reward).sum(-1)


@torch.no_grad()
def plan(game: MarkovGame, gamma: float = 0.9, solver: Solver = "auto") -> Plan:
    """The minimax values of `game` for the row player, and an optimal policy for each player."""
    dynamics = Dynamics(checked_game(game), checked("gamma", gamma, Probability))
    solver = checked("solver", solver, Solver)
    reward = expected_reward(game)[None]

    def minimax(q: Tensor) -> tuple[Tensor, Tensor]:
        stage = solve(q, solver)
        return stage.value, stage.row[..., None] * stage.col[..., None, :]

    def action_values(dynamics: Dynamics) -> Tensor:
        return (reward + dynamics.expect(fixed_point(dynamics, reward, minimax)))[0]

    q = action_values(dynamics)
    value, row, col, _ = solve(q, solver)
    if dynamics.may_go_on:  # waiting for ever ties with winning, until a slight discount parts them
        _, row, col, _ = solve(action_values(dynamics.discounted(SLIGHT)), solver)
    return Plan(q, value, row, col)
