"""Whole calls of `tabrl.train` beside JAX and Numba loops, which draw no curves."""

from functools import partial

import jax.numpy as jnp
import jax_minimax_q
import jax_q
import numba_learners
import numpy as np
from comparison import Comparison, agree, in_turns

import tabrl

COMPILED = {"device": "cpu", "route": "compiled", "workers": 1, "progress": False}
MINIMAX = {"alpha": 0.01, "epsilon": 1.0, "gamma": 0.9}
PLAIN = {"alpha": 0.1, "epsilon": 0.2, "gamma": 0.99}
# The env, the learner, its settings, its JAX twin, and the target beside JAX for each batch.
JOBS = [
    ("four-cell", "minimax-q", MINIMAX, jax_minimax_q, {1000: 8, 32: 2, 1: 0.1}),
    ("FrozenLake8x8-v1", "q", PLAIN, jax_q, {1000: 4, 32: 1.2, 1: None}),
    ("Taxi-v4", "q", PLAIN, jax_q, {1000: 4, 32: 1.2, 1: None}),
]
STEPS = {1000: 100_000, 32: 1_000_000, 1: 10_000_000}
CROWD, CROWD_STEPS = 4096, 400_000


def comparisons(batches):
    for name, learner, settings, twin, targets in JOBS:
        game = tabrl.make_env(name)
        train = partial(tabrl.train, game, learner, **settings, **COMPILED)
        in_numba = numba_learners.learner(game, **settings)
        train(steps=1), in_numba(1, 1)
        for runs in batches:
            seeds, steps, target = jnp.arange(runs), STEPS[runs], targets[runs]
            in_jax = twin.learner(game, **settings).lower(seeds, steps).compile()
            judged, ours, *peers = in_turns(
                partial(train, seeds=runs, steps=steps),
                partial(train, seeds=runs, steps=steps, metrics=[]),
                lambda: np.asarray(in_jax(seeds)),  # noqa: B023
                partial(in_numba, runs, steps),
            )
            work = f"{name}, `{learner}`, {runs:,} x {steps:,} steps"
            for peer, theirs, aim in zip(("JAX", "Numba"), peers, (target, None), strict=True):
                assert agree(ours.answer.q, theirs.answer, game), work
                rates = (runs * steps / side.seconds for side in (ours, theirs))
                yield Comparison(work, peer, *rates, aim)
            rates = (runs * steps / side.seconds for side in (judged, peers[0]))
            yield Comparison("the same, with tabrl's default curves", "JAX", *rates)


def on_two_cores():
    job = partial(tabrl.train, "four-cell", seeds=CROWD, steps=CROWD_STEPS, **MINIMAX, **COMPILED)
    two, one = in_turns(partial(job, workers=2), job, repeats=1)
    assert two.answer.q.equal(one.answer.q)
    rates = (CROWD * CROWD_STEPS / side.seconds for side in (two, one))
    work = f"four-cell on two cores, {CROWD:,} x {CROWD_STEPS:,} steps"
    yield Comparison(work, "tabrl on one", *rates, 1.7)
