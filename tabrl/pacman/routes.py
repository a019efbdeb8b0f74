"""Every short route through a maze that never turns back, enumerated once."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .maze import NO_CELL, Maze

HORIZON = 30
"""Moves in a route: about 200 frames."""

MOVES = np.arange(HORIZON + 1, dtype=np.float32)[:, None]
"""The number of each row of an array of routes."""

Routes = NDArray[np.intp]
"""Cells, [move, route]; row 0 is the cell where they all start."""


@lru_cache(maxsize=8)
def routes_by_start(maze: Maze) -> list[Routes]:
    """For each cell, all the routes from it."""
    routes = np.arange(maze.size)[None]
    for _ in range(HORIZON):
        onward = maze.neighbours[routes[-1]]
        came_from = routes[-2, :, None] if len(routes) > 1 else NO_CELL
        parents, directions = np.nonzero((onward != NO_CELL) & (onward != came_from))
        routes = np.vstack([routes[:, parents], onward[parents, directions]])
    firsts = np.searchsorted(routes[0], np.arange(1, maze.size))
    return [np.ascontiguousarray(part) for part in np.split(routes, firsts, axis=1)]
