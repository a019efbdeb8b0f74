"""What a step of each tabular learner and part costs, and on games of other shapes, on one core.

Run `python benchmarks/learners.py`. It exits with 1 if a target is missed.
"""

import os
import sys
from functools import partial
from tempfile import TemporaryDirectory

import torch
from comparison import in_turns, timed

import tabrl
from tabrl.learners.named import PARTS

RUNS, STEPS = 250, 20_000
MOST_TIMES_PLAIN, MOST_COMPILING = 3, 30
# These write or solve several times in a step.
DEAR_BY_DESIGN = "safe-minimax-q", "soft-minimax-q"


def random_game(states, *actions):
    generator, shape = torch.Generator().manual_seed(0), (states, *actions, 2)
    return tabrl.MarkovGame(
        next_state=torch.randint(states, shape, generator=generator),
        probability=torch.full(shape, 0.5),
        reward=torch.randn(shape, generator=generator),
        done=torch.rand(shape, generator=generator) < 0.1,
        start=torch.ones(states, dtype=torch.float64) / states,
    )


def cost(env, runs=RUNS, **keywords):
    """Seconds to compile, and nanoseconds an update from the difference of two lengths."""
    bare = {"metrics": [], "eval_every": 10**9, "progress": False, "workers": 1, "device": "cpu"}
    job = partial(tabrl.train, env, seeds=runs, route="compiled", **bare, **keywords)
    first, steps = timed(job, steps=1), STEPS * RUNS // runs
    short, long = in_turns(partial(job, steps=1), partial(job, steps=steps + 1), repeats=2)
    return first.seconds - short.seconds, (long.seconds - short.seconds) / steps / runs * 1e9


def families():
    """An env, and the keywords of each job on it. The first is the plain one."""
    learners = "q", "sarsa", "expected-sarsa", "double-q", "q-lambda", "ucb-q", "wolf-phc"
    parts = [
        {"learner": "q", kind: name}
        for kind in ("explorer", "schedule")
        for name in PARTS[kind]
        if name not in ("epsilon-greedy", "ucb", "settling")
    ]
    yield "FrozenLake8x8-v1", [*({"learner": name} for name in learners), *parts]
    yield "four-cell", [{"learner": f"{kind}minimax-q"} for kind in ("", "safe-", "soft-")]


def main():
    torch.set_num_threads(1)
    missed = False
    print("job: seconds to compile, ns an update, times the plain learner")
    for env, jobs in families():
        plain = None
        for keywords in jobs:
            compiling, each = cost(env, **keywords)
            plain = plain or each
            missed |= compiling > MOST_COMPILING
            missed |= each > MOST_TIMES_PLAIN * plain and keywords["learner"] not in DEAR_BY_DESIGN
            print(env, *keywords.values(), f"{compiling:.0f} {each:.0f} {each / plain:.1f}")
    for runs, *shape in ((37, 12, 3, 3), (37, 50_000, 3, 3), (RUNS, 12, 7, 3)):
        compiling, each = cost(random_game(*shape), runs)
        print(f"{runs} runs of a random game of {shape}: {compiling:.0f} {each:.0f}")
    return missed


if __name__ == "__main__":
    with TemporaryDirectory() as empty:
        os.environ |= {"TABRL_CACHE": f"{empty}/tabrl", "TORCHINDUCTOR_CACHE_DIR": f"{empty}/torch"}
        sys.exit(main())
