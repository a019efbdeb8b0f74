"""The peer: minimax-Q on a 3x3 game as a JAX user would write it for speed.

One run is a `scan`, and runs are a `vmap`. It works in float32, keeps each state's value and
strategy so that a step solves one game, and draws a step's four random numbers in one call.
"""

from functools import partial
from itertools import combinations

import jax
import jax.numpy as jnp
import numpy as np


def maximin(q):
    """The best vertex of the LP."""
    axes = jnp.eye(3)
    ties = [q[:, j] - q[:, k] for j, k in combinations(range(3), 2)]
    edges = [jnp.cross(tie, axis) for tie in ties for axis in axes]
    vertices = jnp.abs(jnp.stack([*axes, *edges, jnp.cross(ties[0], ties[1])]))
    total = vertices.sum(1, keepdims=True)
    vertices = jnp.where(total > 0, vertices / total, axes[0])
    worst = (vertices[:, :, None] * q).sum(1).min(1)
    best = worst.argmax()
    return worst[best], vertices[best]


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
        own, other, chance, restart = jax.random.uniform(jax.random.fold_in(key, clock), (4,))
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
            partial(step, jax.random.key(seed)), (*tables, first), jnp.arange(steps)
        )
        return carry[0]

    return jax.jit(jax.vmap(run, (0, None)), static_argnums=1)
