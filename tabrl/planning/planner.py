"""Solving a whole game."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..checks import Probability, checked
from ..envs import finite_game
from ..games import MarkovGame
from ..solvers import Solver, certificate, solve
from .fixed_point import SLIGHT, Dynamics, approach
from .implicit import action_values, wants_gradients, with_gradients

RUNGS = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, SLIGHT)  # extra discounts, on the way to a gamma near 1


class Plan(NamedTuple):
    q: Tensor  # [S, A, B]
    value: Tensor  # [S]
    row: Tensor  # [S, A]
    col: Tensor  # [S, B]


def expected_reward(game: MarkovGame) -> Tensor:
    """`[S, A, B]`, and 0 for an illegal pair."""
    return (game.probability * game.reward).sum(-1) * game.legal


def dominated(game: MarkovGame, q: Tensor) -> Tensor:
    """`[..., S, A, B]` with illegal actions made strictly worse than every legal one."""
    if not game.masked:
        return q
    batch = [1] * (q.ndim - 3)
    masks = (game.legal_actions(seat).T.view(-1, *batch, game.shape[0]) for seat in ("row", "col"))
    return certificate.dominated(q.movedim((-2, -1), (0, 1)), *masks).movedim((0, 1), (-2, -1))


def solve_states(game: MarkovGame, q: Tensor, solver: Solver) -> tuple[Tensor, Tensor, Tensor]:
    """The value and both strategies of each state's matrix game, over its legal actions."""
    value, row, col, _ = solve(dominated(game, q), solver)
    if game.masked:  # the LP layer leaves crumbs on them
        row, col = row * game.legal_actions("row"), col * game.legal_actions("col")
        row, col = row / row.sum(-1, keepdim=True), col / col.sum(-1, keepdim=True)
    return value, row, col


def plan(game: MarkovGame | str, gamma: float = 0.9, solver: Solver = "auto") -> Plan:
    """The minimax values of `game` for the row player, and an optimal policy for each player."""
    game, gamma = finite_game(game), checked("gamma", gamma, Probability)
    q, value, row, col = _solved(game, gamma, checked("solver", solver, Solver))
    if wants_gradients(game):
        value = with_gradients(game, gamma, value, row, col)
        q = action_values(game, gamma, value)
    return Plan(dominated(game, q), value, row, col)


@torch.no_grad()
def _solved(game: MarkovGame, gamma: float, solver: Solver) -> Plan:
    dynamics, reward = Dynamics(game, gamma), expected_reward(game)[None]

    def minimax(q: Tensor) -> tuple[Tensor, Tensor]:
        value, row, col = solve_states(game, q, solver)
        return value, row[..., None] * col[..., None, :]

    # Newton cycles where little is discounted, unless it starts near the answer.
    shares = [share for share in RUNGS if share > 20 * dynamics.slack or dynamics.may_go_on]
    *nearly, value = approach(dynamics, reward, minimax, shares)
    q = (reward + dynamics.expect(value))[0]
    value, row, col = solve_states(game, q, solver)
    if dynamics.may_go_on:  # waiting for ever ties with winning, until a slight discount parts them
        hurried = reward + dynamics.discounted(SLIGHT).expect(nearly[-1])
        _, row, col = solve_states(game, hurried[0], solver)
    return Plan(q, value, row, col)
