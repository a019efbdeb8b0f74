"""Gymnasium's tabular envs as tensors. Their numbers for states and actions are kept."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .board import Board
from .markov_game import MarkovGame
from .rules import padded_outcomes

LEFT, DOWN, RIGHT, UP, NOWHERE = (0, -1), (1, 0), (0, 1), (-1, 0), (0, 0)


def as_game(env: Any) -> MarkovGame | None:
    """None unless the env is known to do exactly what its table `P` says."""
    from gymnasium import wrappers

    limits = []
    while type(env) in (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker):
        if _patched(env):
            return None
        limits += [env._max_episode_steps] if type(env) is wrappers.TimeLimit else []
        env = env.env
    draw = _BOARDS.get(f"{type(env).__module__}.{type(env).__name__}")
    if not draw or _patched(env) or env.render_mode or getattr(env, "fickle_passenger", False):
        return None

    states, actions = range(env.observation_space.n), range(env.action_space.n)
    cells = [env.P[state][action] for state in states for action in actions]
    outcomes = [outcome for cell in cells for outcome in cell]
    game = MarkovGame(
        **padded_outcomes(outcomes, [*map(len, cells)], (len(states), len(actions), 1)),
        start=env.initial_state_distrib,
        time_limit=min(limits, default=None),
        legal_row=_masks(env, states),
        board=draw(env),
    )
    game.reward_bounds = game.reward_range()
    return game


def _patched(env: Any) -> bool:
    return bool({"step", "reset"} & vars(env).keys())


def _masks(env: Any, states: range) -> Any:
    return np.array([*map(env.action_mask, states)]) if hasattr(env, "action_mask") else None


def _board(rows: list[str], cells: Any, moves: list[Any], scenes: Any = None) -> Board:
    arrows = torch.tensor(moves).expand(len(cells), -1, -1)
    return Board(rows, scenes or [""] * len(cells), torch.tensor(cells), arrows)


def _frozen_lake(env: Any) -> Board:
    rows = [row.tobytes().decode().replace("F", ".") for row in env.desc]
    return _board(rows, [*np.ndindex(env.desc.shape)], [LEFT, DOWN, RIGHT, UP])


def _cliff_walking(env: Any) -> Board:
    height, width = env.shape
    rows = ["." * width] * (height - 1) + [f"S{'C' * (width - 2)}G"]
    return _board(rows, [*np.ndindex(env.shape)], [UP, RIGHT, DOWN, LEFT])


def _taxi(env: Any) -> Board:
    """Its walls stand between cells, so every second column is a wall or a gap."""
    marks = str.maketrans(" :|", "..#")
    rows = [row[1:-1].tobytes().decode().translate(marks) for row in env.desc[1:-1]]
    places = [rows[row][2 * column] for row, column in env.locs]
    states = [tuple(env.decode(state)) for state in range(env.observation_space.n)]
    scenes = [
        f"from {[*places, 'the taxi'][passenger]} to {places[goal]}"
        for _, _, passenger, goal in states
    ]
    cells = [(row, 2 * column) for row, column, *_ in states]
    return _board(rows, cells, [DOWN, UP, RIGHT, LEFT, NOWHERE, NOWHERE], scenes)


_BOARDS: dict[str, Callable[[Any], Board]] = {
    "gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv": _frozen_lake,
    "gymnasium.envs.toy_text.cliffwalking.CliffWalkingEnv": _cliff_walking,
    "gymnasium.envs.toy_text.taxi.TaxiEnv": _taxi,
}
