"""The peers that stand on HiGHS: one reused object with presolve off, and SciPy's `linprog`."""

from bisect import bisect
from itertools import accumulate
from random import Random

import highspy
import numpy as np
from scipy.optimize import linprog


def reused(m, n):
    """A function from a game to its value and its row strategy."""
    highs = highspy.Highs()
    for option in ("output_flag", False), ("presolve", "off"), ("simplex_scale_strategy", 0):
        highs.setOptionValue(*option)
    sizes = m, n, m * n, highspy.MatrixFormat.kColwise, highspy.ObjSense.kMinimize, 0.0
    bounds = np.ones(m), np.zeros(m), np.full(m, np.inf), np.ones(n), np.full(n, np.inf)
    dense = np.arange(m, dtype=np.int32) * n, np.tile(np.arange(n, dtype=np.int32), m)
    continuous = np.zeros(m, dtype=np.int32)

    def solve(game):
        floor = game.min() - 1
        highs.passModel(*sizes, *bounds, *dense, (game - floor).ravel(), continuous)
        highs.run()
        weights = highs.getSolution().col_value
        total = sum(weights)
        return floor + 1 / total, [weight / total for weight in weights]

    return solve


def by_linprog(game):
    m, n = game.shape
    return -linprog(
        [0] * m + [-1],
        A_ub=np.c_[-game.T, np.ones(n)],
        b_ub=np.zeros(n),
        A_eq=[[1] * m + [0]],
        b_eq=[1],
        bounds=[(0, None)] * m + [(None, None)],
    ).fun


def learner(game, alpha, epsilon, gamma):
    """A function from a number of steps to the Q of one run against a random opponent."""
    states, m, n = game.shape
    solve, starts = reused(m, n), game.start.cumsum(0).tolist()
    edges, next_state, reward, done = (
        part.tolist()
        for part in (game.probability.cumsum(-1), game.next_state, game.reward, game.done)
    )

    def learn(steps):
        q, values, policies = np.ones((states, m, n)), [1.0] * states, [[1 / m] * m] * states
        draw = Random(0).random
        s = bisect(starts, draw())
        for _ in range(steps):
            explores, b = draw() < epsilon, int(draw() * n)
            a = int(draw() * m) if explores else bisect([*accumulate(policies[s][:-1])], draw())
            k = bisect(edges[s][a][b], draw())
            after, ended = next_state[s][a][b][k], done[s][a][b][k]
            target = reward[s][a][b][k] + (0 if ended else gamma * values[after])
            q[s, a, b] += alpha * (target - q[s, a, b])
            values[s], policies[s] = solve(q[s])
            s = bisect(starts, draw()) if ended else after
        return q

    return learn
