"""Minimax-Q through `tabrl.train` on one core, beside hand-written JAX, and on larger games.

Run `python benchmarks/learning.py` on Linux, with the `peers` extra. It exits with 1 on a miss.
"""

import os
import sys
import time

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before the libraries count the cores

import jax.numpy as jnp
import numpy as np
import torch
from jax_minimax_q import learner

import tabrl

SETTINGS = {"alpha": 0.01, "epsilon": 1.0, "gamma": 0.9}
COMPILED = {"device": "cpu", "route": "compiled", "progress": False}
TARGET = 4
REPEATS = 3


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - started, result


def beside_jax(runs, steps):
    """Updates a second of each, taking turns, at their best. Both must learn the same Q."""
    game = tabrl.make_env("four-cell")
    optimal, peer = tabrl.plan(game).q.numpy(), learner(game, **SETTINGS)
    peer = peer.lower(jnp.arange(runs), steps).compile()
    tabrl.train(game, steps=10, **COMPILED)
    contenders = [
        lambda: tabrl.train(game, seeds=runs, steps=steps, **SETTINGS, **COMPILED).q.numpy(),
        lambda: np.asarray(peer(jnp.arange(runs))),
    ]
    turns = [[timed(contender) for contender in contenders] for _ in range(REPEATS)]
    ours, theirs = (np.square(q - optimal).sum((1, 2, 3)) for _, q in turns[0])
    noise = np.sqrt((ours.var() + theirs.var()) / runs)
    assert abs(ours.mean() - theirs.mean()) < 4 * noise, "the squared Q errors differ"
    return [runs * steps / min(turn[side][0] for turn in turns) for side in (0, 1)]


def random_game(states, actions):
    generator, shape = torch.Generator().manual_seed(0), (states, actions, actions, 2)
    return tabrl.MarkovGame(
        next_state=torch.randint(states, shape, generator=generator),
        probability=torch.full(shape, 0.5),
        reward=torch.randn(shape, generator=generator),
        done=torch.rand(shape, generator=generator) < 0.1,
        start=torch.ones(states, dtype=torch.float64) / states,
    )


def seconds_per_step(game, runs, steps):
    """From the difference of two lengths, which leaves out making and returning the tables."""
    keywords = {"seeds": runs, "metrics": [], "eval_every": 10**9, **SETTINGS, **COMPILED}
    short, long = (
        min(timed(tabrl.train, game, steps=length, **keywords)[0] for _ in range(REPEATS))
        for length in (10, steps + 10)
    )
    return (long - short) / steps


def main():
    ratios = {}
    print("four-cell, million updates a second")
    for runs, steps in ((32, 1_000_000), (1024, 100_000), (10_000, 10_000)):
        ours, theirs = beside_jax(runs, steps)
        ratios[runs] = ours / theirs
        print(
            f"{runs:6} runs: tabrl {ours / 1e6:5.1f}, JAX {theirs / 1e6:4.1f}, {ratios[runs]:.1f}x"
        )
    print("random games, 32 runs, microseconds a step")
    for states, actions, steps in ((12, 3, 300_000), (100_000, 3, 300_000), (12, 5, 30_000)):
        cost = seconds_per_step(random_game(states, actions), 32, steps)
        print(f"{states:6} states, {actions}x{actions} actions: {cost * 1e6:.1f}")
    return ratios[1024] < TARGET


if __name__ == "__main__":
    sys.exit(main())
