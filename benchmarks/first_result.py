"""Seconds from starting Python to the Q tables of four-cell, with caches empty and full."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from comparison import timed

RUNS, STEPS = 32, 1_000_000
SETTINGS = {"alpha": 0.01, "epsilon": 1.0, "gamma": 0.9}
CACHES = "TABRL_CACHE", "TORCHINDUCTOR_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR", "NUMBA_CACHE_DIR"
ARRAYS = "next_state", "reward", "done", "probability", "start"


def in_tabrl(_):
    import tabrl

    tabrl.train("four-cell", seeds=RUNS, steps=STEPS, device="cpu", progress=False, **SETTINGS)


def in_jax(game):
    import jax
    from jax_minimax_q import learner

    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    learner(game, **SETTINGS)(jax.numpy.arange(RUNS), STEPS).block_until_ready()


def in_numba(game):
    from numba_learners import learner

    learner(game, **SETTINGS)(RUNS, STEPS)


CONTENDERS = {"tabrl": in_tabrl, "JAX": in_jax, "Numba": in_numba}


def seconds():
    """Cold and cached, for each contender. The peers get the game as arrays, and need no torch."""
    import tabrl

    game = tabrl.make_env("four-cell")
    arrays = SimpleNamespace(shape=game.shape, **{n: getattr(game, n).numpy() for n in ARRAYS})
    with TemporaryDirectory() as folder:
        caches = os.environ | {name: f"{folder}/{name}" for name in CACHES}
        options = {"input": pickle.dumps(arrays), "env": caches, "check": True}
        for name in CONTENDERS:
            command = [sys.executable, Path(__file__), name]
            yield name, *(timed(subprocess.run, command, **options).seconds for _ in range(2))


if __name__ == "__main__":
    CONTENDERS[sys.argv[1]](pickle.load(sys.stdin.buffer))
