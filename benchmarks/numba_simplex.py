"""The peer: a scalar simplex in Numba, float64, with no certificate and no guard against cycles."""

import numpy as np
from numba import njit


def solver(m, n):
    """A function from games to their values and strategies, compiled for this one shape."""

    @njit(cache=True, error_model="numpy")
    def solve(games):
        values, shares = np.empty(len(games)), np.zeros((len(games), n + m))
        tableau, labels = np.empty((m + 1, n + 1)), np.empty(n + m, np.int64)
        for number in range(len(games)):
            floor = np.inf
            for i in range(m):
                for j in range(n):
                    floor = min(floor, games[number, i, j] - 1)
            for i in range(m):
                for j in range(n):
                    tableau[i, j] = games[number, i, j] - floor
                tableau[i, n] = 1
            for j in range(n):
                tableau[m, j] = -1
            tableau[m, n] = 0
            for place in range(n + m):
                labels[place] = place

            while True:
                entering, cost = -1, -1e-12
                for j in range(n):
                    if tableau[m, j] < cost:
                        entering, cost = j, tableau[m, j]
                if entering < 0:
                    break
                leaving, room, rate = -1, 1.0, 0.0
                for i in range(m):
                    own = tableau[i, entering]
                    if own > 1e-12 and tableau[i, n] * rate < room * own:
                        leaving, room, rate = i, tableau[i, n], own
                tableau[leaving, entering], inverse = 1, 1 / rate
                for j in range(n + 1):
                    tableau[leaving, j] *= inverse
                for i in range(m + 1):
                    if i != leaving:
                        factor, tableau[i, entering] = tableau[i, entering], 0
                        for j in range(n + 1):
                            tableau[i, j] -= factor * tableau[leaving, j]
                labels[entering], labels[n + leaving] = labels[n + leaving], labels[entering]

            value = 1 / tableau[m, n]
            values[number] = floor + value
            for j in range(n):
                if labels[j] >= n:
                    shares[number, labels[j]] = tableau[m, j] * value
            for i in range(m):
                if labels[n + i] < n:
                    shares[number, labels[n + i]] = tableau[i, n] * value
        return values, shares[:, n:], shares[:, :n]

    return solve
