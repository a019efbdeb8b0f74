"""Four-cell minimax-Q on a GPU, beside JAX if that is installed. `scripts/gpu.sh` runs it."""

import os
import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch
from comparison import agree, in_turns

import tabrl

SETTINGS = {"alpha": 0.01, "epsilon": 1.0, "gamma": 0.9}
BATCHES, STEPS = (1024, 65_536, 262_144), 100_000
TARGET_RATE, TARGET_RATIO, TARGET_RUNS = 2e9, 2, 65_536


def in_jax(game, runs):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # it shares the card with torch
    from jax_minimax_q import learner

    seeds = np.arange(runs, dtype=np.int32)
    compiled = learner(game, **SETTINGS).lower(seeds, STEPS).compile()
    return lambda: np.asarray(compiled(seeds))


def main(device="cuda"):
    game, missed = tabrl.make_env("four-cell"), False
    route = "cuda-graph" if device == "cuda" else "compiled"
    train = partial(tabrl.train, game, device=device, route=route, progress=False, **SETTINGS)
    train(steps=1)
    for runs in BATCHES:
        peers = [in_jax(game, runs)] if find_spec("jax") else []
        ours, *theirs = in_turns(partial(train, seeds=runs, steps=STEPS), *peers, repeats=2)
        rate, held = runs * STEPS / ours.seconds, runs >= TARGET_RUNS
        missed |= held and rate < TARGET_RATE
        print(f"{runs:,} runs: {rate / 1e6:,.0f} million updates a second", flush=True)
        for peer in theirs:
            assert agree(ours.answer.q, peer.answer, game)
            missed |= held and peer.seconds < TARGET_RATIO * ours.seconds
            print(f"    {peer.seconds / ours.seconds:.2f} times JAX", flush=True)
    return missed


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    sys.exit(main())
