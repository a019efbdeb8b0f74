"""`solve` and `plan` on one thread, beside SciPy's HiGHS. Run `python benchmarks/solving.py`."""

from timeit import repeat

import numpy as np
import torch
from scipy.optimize import linprog

import tabrl
from tabrl.solvers import solve


def seconds(function, *arguments):
    return min(repeat(lambda: function(*arguments), number=1, repeat=3))


def highs(games):
    m, n = games.shape[1:]
    fixed = {"b_ub": np.zeros(n), "A_eq": [[1] * m + [0]], "b_eq": [1]}
    bounds = [(0, None)] * m + [(None, None)]
    return [
        -linprog([0] * m + [-1], A_ub=np.c_[-game.T, np.ones(n)], bounds=bounds, **fixed).fun
        for game in games
    ]


def main():
    torch.set_num_threads(1)
    print("games a second: exact, cvxpylayers, SciPy")
    for count, m, n in [
        (1, 3, 3),
        (1, 200, 200),
        (100_000, 3, 3),
        (100_000, 7, 3),
        (20_000, 11, 11),
    ]:
        games = np.random.default_rng(0).normal(size=(count, m, n))
        np.testing.assert_allclose(solve(games[:50]).value, highs(games[:50]), atol=1e-7)
        rates = [
            count / seconds(solve, games),
            min(count, 2000) / seconds(solve, games[:2000], "cvxpylayers"),
            min(count, 50) / seconds(highs, games[:50]),
        ]
        print(f"{count:7} of {m}x{n}:", *(f"{rate:10,.0f}" for rate in rates))
    game, policies = tabrl.make_env("four-cell"), torch.rand(1000, 12, 3).softmax(-1)
    print(f"plan, four-cell: {1e3 * seconds(tabrl.plan, game):.1f} ms")
    print(f"exploitability of 1,000: {1e3 * seconds(tabrl.exploitability, game, policies):.1f} ms")


if __name__ == "__main__":
    main()
