"""Hard families of matrix games, and independent judges of their solutions."""

import numpy as np
from scipy.optimize import linprog


def gaussian(rng, count, m, n):
    return rng.normal(size=(count, m, n))


def ties(rng, count, m, n):
    return rng.integers(-1, 2, size=(count, m, n)).astype(float)


def duplicates(rng, count, m, n):
    return gaussian(rng, count, m, n)[:, rng.integers(m, size=m)][:, :, rng.integers(n, size=n)]


def low_rank(rng, count, m, n):
    rank = rng.integers(1, 3)
    return gaussian(rng, count, m, rank) @ gaussian(rng, count, rank, n)


def constant(rng, count, m, n):
    return np.ones((count, m, n)) * rng.integers(-2, 3, size=(count, 1, 1))


def nudged(family):
    def games(rng, count, m, n):
        size = 10.0 ** rng.uniform(-16, -3, size=(count, 1, 1))
        return family(rng, count, m, n) + size * gaussian(rng, count, m, n)

    return games


def scaled(rng, count, m, n):
    return gaussian(rng, count, m, n) * 10.0 ** rng.choice([-30, -8, 8, 30], size=(count, 1, 1))


def offset(rng, count, m, n):
    return gaussian(rng, count, m, n) + rng.choice([-1e4, 1e4, 1e6], size=(count, 1, 1))


def mixed_magnitudes(rng, count, m, n):
    return gaussian(rng, count, m, n) * 10.0 ** rng.uniform(-12, 0, size=(count, m, n))


FAMILIES = {
    **{f.__name__: f for f in (gaussian, ties, duplicates, low_rank, constant, scaled, offset)},
    **{f"near_{f.__name__}": nudged(f) for f in (ties, duplicates, low_rank)},
    "mixed_magnitudes": mixed_magnitudes,
}


def unit(games):
    games = np.asarray(games, dtype=np.float64)
    low = games.min(axis=(-2, -1), keepdims=True)
    span = games.max(axis=(-2, -1), keepdims=True) - low
    return (games - low) / np.where(span > 0, span, 1)


def guarantee(games, row):
    return np.einsum("...i,...ij->...j", np.asarray(row, dtype=np.float64), games).min(-1)


def gap(games, row, col):
    games = unit(games)
    return -guarantee(-games.swapaxes(-1, -2), col) - guarantee(games, row)


def highs_value(game):
    m, n = game.shape
    answer = linprog(
        c=[0] * m + [-1],
        A_ub=np.c_[-game.T, np.ones(n)],
        b_ub=np.zeros(n),
        A_eq=[[1] * m + [0]],
        b_eq=[1],
        bounds=[(0, None)] * m + [(None, None)],
    )
    return -answer.fun
