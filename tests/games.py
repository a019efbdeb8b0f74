"""Small games for tests, and a quiet way to train on them."""

from functools import partial

import numpy as np
import torch

import tabrl
from tests.matrix_games import highs_value

train = partial(tabrl.train, progress=False, device="cpu", route="eager", report=False)


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


def random_arrays(states, a, b, seed=0):
    """Transition, reward, start and terminal; the last state is terminal."""
    rng = np.random.default_rng(seed)
    transition = rng.dirichlet(np.full(states, 0.5), size=(states, a, b))
    start = np.r_[rng.dirichlet(np.ones(states - 1)), 0]
    return transition, rng.normal(size=(states, a, b)), start, np.arange(states) == states - 1


def random_game(states, a, b, seed=0):
    return tabrl.MarkovGame.from_dense(*random_arrays(states, a, b, seed))


def one_state(payoff, done=True, **fields):
    """A matrix game, played once or for ever."""
    payoff = tensor(payoff)[None, ..., None]
    zeros = torch.zeros_like(payoff)
    return tabrl.MarkovGame(zeros, zeros + 1, payoff, zeros + done, [1.0], **fields)


def shapley(transition, reward, terminal, gamma, stage_value=highs_value, sweeps=60):
    """Textbook value iteration on dense arrays. `stage_value` maps a state's Q to its value."""
    value = np.zeros(len(reward))
    for _ in range(sweeps):
        q = reward + gamma * transition @ value
        value = np.where(terminal, 0, [stage_value(matrix) for matrix in q])
    return value
