"""The peer: minimax-Q on a 3x3 game as a JAX user would write it for speed.

One run is a `scan`, and runs are a `vmap`. It works in float32 and keeps each state's value and
strategy, so that a step solves one game. Solving entry by entry is three times faster than solving
with small arrays, and a hash is faster than `jax.random`.
"""

from functools import partial, reduce
from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np


def scramble(bits):
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits = (bits ^ (bits >> shift)) * jnp.uint32(factor)
    return bits ^ (bits >> 16)


def uniforms(key, clock, count):
    word = scramble(clock.astype(jnp.uint32) ^ key)
    return [(scramble(word + n) >> 8).astype(jnp.float32) / 2**24 for n in range(count)]


def maximin(q):
    """The best of the LP's 13 vertices."""
    columns = [[q[i, j] for i in range(3)] for j in range(3)]
    ties = [[x - y for x, y in zip(*pair, strict=True)] for pair in combinations(columns, 2)]
    vertices = np.eye(3).tolist()
    for x, y, z in ties:
        vertices += [[y, x, 0.0], [z, 0.0, x], [0.0, z, y]]
    (a, b, c), (x, y, z) = ties[:2]
    vertices.append([b * z - c * y, c * x - a * z, a * y - b * x])

    value, policy = -jnp.inf, vertices[0]
    for vertex in vertices:
        scale = 1 / sum(map(abs, vertex))
        mix = [abs(weight) * scale for weight in vertex]
        payoffs = [mix[0] * top + mix[1] * middle + mix[2] * low for top, middle, low in columns]
        worst = reduce(jnp.minimum, payoffs)
        policy = [jnp.where(worst > value, *pair) for pair in zip(mix, policy, strict=True)]
        value = jnp.where(worst > value, worst, value)
    return value, jnp.stack(policy)


def learner(game, alpha, epsilon, gamma):
    """A function from seeds and a number of steps to Q tables, against a random opponent."""
    next_state, reward, done, edges, start = (
        jnp.asarray(np.asarray(tensor))
        for tensor in (
            game.next_state,
            game.reward,
            game.done,
            game.probability.cumsum(-1)[..., :-1],
            game.start.cumsum(-1)[:-1],
        )
    )
    states = len(game.start)

    def step(key, carry, clock):
        q, value, policy, state = carry
        own, other, chance, restart = uniforms(key, clock, 4)
        behaviour = (1 - epsilon) * policy[state] + epsilon / 3
        a = (own >= behaviour[0]).astype(int) + (own >= behaviour[0] + behaviour[1])
        b = (other * 3).astype(int)
        outcome = state, a, b, (chance >= edges[state, a, b]).sum()
        after, ended = next_state[outcome], done[outcome]
        target = reward[outcome] + jnp.where(ended, 0, gamma * value[after])
        q = q.at[state, a, b].add(alpha * (target - q[state, a, b]))
        new_value, new_policy = maximin(q[state])
        value, policy = value.at[state].set(new_value), policy.at[state].set(new_policy)
        return (q, value, policy, jnp.where(ended, (restart >= start).sum(), after)), None

    def run(seed, steps):
        tables = jnp.ones((states, 3, 3)), jnp.ones(states), jnp.full((states, 3), 1 / 3)
        first = (start <= 0).sum()
        carry, _ = jax.lax.scan(
            partial(step, scramble(seed.astype(jnp.uint32) + 1)),
            (*tables, first),
            jnp.arange(steps),
        )
        return carry[0]

    return jax.jit(jax.vmap(run, (0, None)), static_argnums=1)
