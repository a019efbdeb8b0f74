"""The peer: Q-learning on a tabular env as a JAX user would write it for speed.

One run is a `scan`, and runs are a `vmap`. It works in float32, hashes its random numbers, and
leaves out what an env lacks: masks, random outcomes or random starts.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax_minimax_q import scramble, uniforms


def pick(marked, uniform):
    """One of the marked actions, each as likely."""
    counts = [marked[0].astype(jnp.int32)]
    for mark in marked[1:]:
        counts.append(counts[-1] + mark)
    place = (uniform * counts.pop()).astype(jnp.int32)
    return sum((place >= count).astype(jnp.int32) for count in counts)


def learner(game, alpha, epsilon, gamma):
    """A function from seeds and a number of steps to Q tables. Starts must be equally likely."""
    next_state, reward, done, edges = (
        jnp.asarray(np.asarray(tensor[:, :, 0]))
        for tensor in (game.next_state, game.reward, game.done, game.probability.cumsum(-1))
    )
    starts = jnp.asarray(np.flatnonzero(game.start))
    states, actions, outcomes = edges.shape
    # Illegal actions keep a Q of minus infinity, so no step has to read a mask.
    masked = game.legal_row is not None
    first_q = jnp.where(np.asarray(game.legal_row), 0.0, -jnp.inf) if masked else 0.0

    def begin(uniform):
        return starts[(uniform * len(starts)).astype(jnp.int32) if len(starts) > 1 else 0]

    def step(key, carry, clock):
        q, row, state, age = carry
        explore, choice, chance, restart = uniforms(key, clock, 4)
        a = pick(jnp.where(explore < epsilon, row > -jnp.inf, row == row.max()), choice)
        outcome = state, a, (chance >= edges[state, a, :-1]).sum() if outcomes > 1 else 0
        after, ended = next_state[outcome], done[outcome]
        target = reward[outcome] + jnp.where(ended, 0, gamma * q[after].max())
        q = q.at[state, a].add(alpha * (target - row[a]))
        ended |= age + 1 >= game.time_limit
        state = jnp.where(ended, begin(restart), after)
        # Carrying the next row keeps XLA from copying the table.
        return (q, q[state], state, jnp.where(ended, 0, age + 1)), None

    def run(seed, steps):
        q, key = jnp.zeros((states, actions)) + first_q, scramble(seed.astype(jnp.uint32) + 1)
        state = begin(uniforms(key, jnp.array(-1), 1)[0])
        carry, _ = jax.lax.scan(partial(step, key), (q, q[state], state, 0), jnp.arange(steps))
        return carry[0]

    return jax.jit(jax.vmap(run, (0, None)), static_argnums=1)
