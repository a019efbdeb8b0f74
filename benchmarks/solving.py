"""`solve`, and minimax-Q on games too large for vertices, beside HiGHS, SciPy and Numba."""

from dataclasses import dataclass
from functools import partial

import highs_peer
import numba_simplex
import numpy as np
from comparison import Comparison, in_turns
from numpy.testing import assert_allclose

import tabrl
from tabrl.learners import Minimax
from tabrl.solvers import solve

# The peers draw no curves.
BARE = {"device": "cpu", "workers": 1, "progress": False, "metrics": []}
SETTINGS = {"alpha": 0.1, "epsilon": 0.2, "gamma": 0.9}
SOCCER_TARGETS, SOCCER_STEPS = {1000: 150, 32: 40}, 100_000

GAMES, SAMPLE = 100_000, 2000  # HiGHS gets only a sample
BATCH_TARGETS = {3: 400, 4: 100, 5: 100, 10: 20, 11: 20}
LONE_COUNTS = {3: 100, 5: 100, 10: 100, 50: 20, 200: 3}

LAYER_TARGETS, LAYER_STEPS = {1000: 3, 32: None}, 200


def comparisons():
    yield from soccer()
    yield from batches()
    yield from lone_games()
    yield from layer()


def soccer():
    game = tabrl.make_env("soccer")
    train = partial(tabrl.train, game, "minimax-q", route="compiled", **SETTINGS, **BARE)
    in_highs = partial(highs_peer.learner(game, **SETTINGS), SOCCER_STEPS)
    train(steps=1)
    for runs, target in SOCCER_TARGETS.items():
        ours, theirs = in_turns(partial(train, seeds=runs, steps=SOCCER_STEPS), in_highs, repeats=2)
        q, values = (ours.answer.tables[name].numpy() for name in ("q", "value"))
        assert_allclose(values[0], _values_by_highs(q[0]), atol=1e-6)
        means = q.mean((1, 2, 3))  # the random draws differ
        assert abs(theirs.answer.mean() - means.mean()) < 4 * means.std()
        work = f"soccer, `minimax-q`, {runs:,} x {SOCCER_STEPS:,} steps"
        rates = runs * SOCCER_STEPS / ours.seconds, SOCCER_STEPS / theirs.seconds
        yield Comparison(work, "HiGHS", *rates, target)


def batches():
    for size, target in BATCH_TARGETS.items():
        games, in_numba = _games(GAMES, size), numba_simplex.solver(size, size)
        solve(games, route="compiled"), in_numba(games[:1])
        ours, highs, numba = in_turns(
            partial(solve, games),
            partial(_values_by_highs, games[:SAMPLE]),
            partial(in_numba, games),
        )
        assert_allclose(ours.answer.value[:SAMPLE], highs.answer, atol=1e-6)
        assert_allclose(ours.answer.value, numba.answer[0], atol=1e-6)
        work, rate = f"`solve`, {GAMES:,} games of {size}x{size}", GAMES / ours.seconds
        yield Comparison(work, "HiGHS", rate, SAMPLE / highs.seconds, target)
        yield Comparison(work, "Numba", rate, GAMES / numba.seconds)


def lone_games():
    for size, count in LONE_COUNTS.items():
        games = _games(count, size)
        ours, theirs = in_turns(
            partial(_each, lambda game: solve(game, route="eager").value, games),
            partial(_each, highs_peer.by_linprog, games),
        )
        assert_allclose(ours.answer, theirs.answer, atol=1e-6)
        work = f"`solve`, one game of {size}x{size}, no compiling"
        yield Comparison(work, "SciPy `linprog`", count / ours.seconds, count / theirs.seconds, 1)


@dataclass
class AlwaysSolving(Minimax):
    def observe(self, view, transition, changes):
        context, row = view.context, changes.cell[0][0, 0]
        found = solve(context["q"][row].movedim(-1, 0), self.solver)
        context["value"][row], context["strategy"][row] = found.value, found.row.T


def layer():
    """Every move explores, so both sides see the same moves and must learn the same Q."""
    train = partial(tabrl.train, "four-cell", alpha=0.01, epsilon=1.0, **BARE)
    sides = [partial(train, backup=kind("cvxpylayers")) for kind in (Minimax, AlwaysSolving)]
    sides[1](steps=1)  # builds the layer
    for runs, target in LAYER_TARGETS.items():
        ours, theirs = in_turns(
            *(partial(side, seeds=runs, steps=LAYER_STEPS) for side in sides), repeats=1
        )
        assert_allclose(ours.answer.q, theirs.answer.q, atol=1e-6)
        work = f"four-cell, `minimax-q` by cvxpylayers, {runs:,} x {LAYER_STEPS:,} steps"
        rates = (runs * LAYER_STEPS / side.seconds for side in (ours, theirs))
        yield Comparison(work, "solving every game", *rates, target)


def _games(count, size):
    return np.random.default_rng(0).normal(size=(count, size, size))


def _each(function, games):
    return [function(game) for game in games]


def _values_by_highs(games):
    return [value for value, _ in map(highs_peer.reused(*games.shape[1:]), games)]
