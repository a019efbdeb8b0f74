"""The peer: both learners as scalar loops in Numba, float64, one run after another."""

import numpy as np
from numba import njit, uint64

compiled = njit(cache=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")


@inlined
def draw(word):
    """SplitMix64: the next state, and a number in [0, 1)."""
    word = uint64(word) + uint64(0x9E3779B97F4A7C15)
    bits = (word ^ (word >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return word, np.int64(bits >> uint64(11)) * 2.0**-53


@inlined
def place(edges, uniform):
    index = 0
    for edge in edges:
        index += uniform >= edge
    return index


@inlined
def better(best, q, x, y, z):
    x, y, z = abs(x), abs(y), abs(z)
    worst = min(
        x * q[0, 0] + y * q[1, 0] + z * q[2, 0],
        x * q[0, 1] + y * q[1, 1] + z * q[2, 1],
        x * q[0, 2] + y * q[1, 2] + z * q[2, 2],
    ) / (x + y + z)
    return (worst, x, y, z) if worst > best[0] else best


@inlined
def maximin(q):
    """The best of the LP's 13 vertices, with weights that need not sum to 1."""
    best = better((-np.inf, 1.0, 1.0, 1.0), q, 1.0, 0.0, 0.0)
    best = better(better(best, q, 0.0, 1.0, 0.0), q, 0.0, 0.0, 1.0)
    a, b, c = q[0, 0] - q[0, 1], q[1, 0] - q[1, 1], q[2, 0] - q[2, 1]
    d, e, f = q[0, 0] - q[0, 2], q[1, 0] - q[1, 2], q[2, 0] - q[2, 2]
    for x, y, z in ((a, b, c), (d, e, f), (d - a, e - b, f - c)):
        best = better(better(better(best, q, y, x, 0.0), q, z, 0.0, x), q, 0.0, z, y)
    return better(best, q, b * f - c * e, c * d - a * f, a * e - b * d)


@compiled
def minimax_q(next_state, reward, done, edges, starts, runs, steps, alpha, epsilon, gamma):
    tables = np.ones((runs, len(edges), 3, 3))
    for run, q in enumerate(tables):
        kept, word, state = np.ones((len(q), 4)), uint64(run << 40), starts[0]
        for _ in range(steps):
            word, own = draw(word)
            word, other = draw(word)
            word, chance = draw(word)
            x, y, z = kept[state, 1], kept[state, 2], kept[state, 3]
            scale = (1 - epsilon) / (x + y + z)
            a = (own >= x * scale + epsilon / 3) + (own >= (x + y) * scale + epsilon * 2 / 3)
            b = int(other * 3)
            outcome = state, a, b, place(edges[state, a, b], chance)
            after, ended = next_state[outcome], done[outcome]
            target = reward[outcome] + (0.0 if ended else gamma * kept[after, 0])
            q[state, a, b] += alpha * (target - q[state, a, b])
            kept[state, 0], kept[state, 1], kept[state, 2], kept[state, 3] = maximin(q[state])
            state = after
            if ended:
                word, restart = draw(word)
                state = starts[int(restart * len(starts))]
    return tables


@compiled
def q_learning(
    next_state, reward, done, edges, starts, first_q, limit, runs, steps, alpha, epsilon, gamma
):
    """Illegal actions have a first Q of minus infinity."""
    tables, actions = np.zeros((runs, *first_q.shape)) + first_q, first_q.shape[1]
    tied = np.empty(actions, np.int64)
    for run, q in enumerate(tables):
        word, state, age = uint64(run << 40), starts[0], 0
        for _ in range(steps):
            word, explore = draw(word)
            word, choice = draw(word)
            word, chance = draw(word)
            floor, count = -1e300 if explore < epsilon else highest(q[state]), 0
            for action in range(actions):
                tied[count] = action
                count += q[state, action] >= floor
            a = tied[int(choice * count)]
            outcome = state, a, 0, place(edges[state, a, 0], chance)
            after, ended = next_state[outcome], done[outcome]
            target = reward[outcome] + (0.0 if ended else gamma * highest(q[after]))
            q[state, a] += alpha * (target - q[state, a])
            state, age = after, age + 1
            if ended or age >= limit:
                word, restart = draw(word)
                state, age = starts[int(restart * len(starts))], 0
    return tables


@inlined
def highest(row):
    best = row[0]
    for value in row[1:]:
        best = max(best, value)
    return best


def learner(game, alpha, epsilon, gamma):
    """A function from runs and steps to Q tables. Starts must be equally likely."""
    edges = np.asarray(game.probability).cumsum(-1)[..., :-1].copy()
    arrays = [np.asarray(t) for t in (game.next_state, game.reward, game.done, edges)]
    arrays.append(np.flatnonzero(game.start))
    if game.shape[2] > 1:
        return lambda runs, steps: minimax_q(*arrays, runs, steps, alpha, epsilon, gamma)
    first_q, limit = np.where(game.legal[:, :, 0], 0.0, -np.inf), game.time_limit
    return lambda runs, steps: q_learning(
        *arrays, first_q, limit, runs, steps, alpha, epsilon, gamma
    )
