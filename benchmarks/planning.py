"""`plan` on one core: beside OpenSpiel's value iteration, and on 100,000 states.

Run `python benchmarks/planning.py`, with the `peers` extra. It fails if a target is missed.
"""

import resource
import sys
import time
from functools import partial

import comparison
import torch
from comparison import REPEATS

import tabrl

GAMMA = 0.9
PEER_THRESHOLD = 1e-3  # the peer stops at this change a sweep, and tabrl at 1e-11
LEAST_RATIO, MOST_SECONDS, MOST_GB = 100, 60, 2

# In CPU time, since the peer runs too long to take turns with.
timed = partial(comparison.timed, clock=time.process_time)


def large_game():
    """It must come first, since the peak is the whole process's."""
    made = timed(tabrl.make_env, "soccer", rows=15, columns=15)
    planned = timed(tabrl.plan, game := made.answer, GAMMA)
    judged = timed(tabrl.exploitability, game, planned.answer.row, GAMMA)
    assert judged.answer < 1e-8
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"soccer, {game.shape[0]:,} states: make_env {made.seconds:.1f} s, plan "
        f"{planned.seconds:.1f} s, exploitability {judged.seconds:.1f} s, peak {peak:.2f} GB"
    )
    return planned.seconds < MOST_SECONDS and peak < MOST_GB


def beside_open_spiel():
    from open_spiel_peer import value_iteration

    made = timed(tabrl.make_env, "markov_soccer")
    game = made.answer
    ours = min((timed(tabrl.plan, game, GAMMA) for _ in range(REPEATS)), key=lambda t: t.seconds)
    theirs = timed(value_iteration, "markov_soccer", GAMMA, PEER_THRESHOLD)
    values = torch.tensor([theirs.answer[state] for state in game.states])
    apart = (ours.answer.value - values).abs().max()
    assert apart < PEER_THRESHOLD / (1 - GAMMA)
    ratio = theirs.seconds / ours.seconds
    print(
        f"markov_soccer, {game.shape[0]:,} states: make_env {made.seconds:.2f} s, plan "
        f"{ours.seconds:.3f} s, OpenSpiel {theirs.seconds:.1f} s, ratio {ratio:.0f}; "
        f"values differ by at most {apart:.1e}"
    )
    return ratio >= LEAST_RATIO


if __name__ == "__main__":
    torch.set_num_threads(1)
    sys.exit(0 if all([large_game(), beside_open_spiel()]) else "a target was missed")
