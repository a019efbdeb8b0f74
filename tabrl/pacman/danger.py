"""How likely a route is to meet a ghost.

A dangerous ghost never turns back, so it follows one of the routes from its cell. A threat map
[move, cell] says how much to fear being in a cell after so many of the player's moves.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tabrl.pacman.ghosts import Ghost, Kind
from tabrl.pacman.maze import CELL_HEIGHT, DOOR, NO_CELL, Maze, in_house
from tabrl.pacman.perception import Scene
from tabrl.pacman.routes import HORIZON, Routes, routes_by_start

FRAMES_PER_MOVE = 6.5

_TURN_ODDS = 0.7  # of a ghost taking a given way at a junction: above a half, because it hunts
_GHOST_SPEED = 1.07  # in the player's speeds
_TIMING_SPREAD = 1.6  # moves; covers the size of the sprites
_TIMING_DRIFT = 0.08  # more spread with each move
_DISCOUNT = 0.93  # per move: a late meeting leaves time to plan again
_WANDER_ODDS = 0.9  # per move, of a ghost with no known heading coming straight this way
_EDIBLE_MARGIN = 2  # moves

_MOVES = np.arange(HORIZON + 1, dtype=np.float32)[:, None]


class Danger:
    """The threat maps of one maze, each worked out when first needed."""

    def __init__(self, maze: Maze) -> None:
        self._maze = maze
        self._maps: dict[tuple[int, int], NDArray[np.float32]] = {}
        self._forks = (maze.neighbours != NO_CELL).sum(axis=1) > 2
        self._rows = np.arange(HORIZON + 1)[:, None] * maze.size
        self._discounts = _DISCOUNT**_MOVES
        # [player's move, ghost's move]: how nearly the two fall at the same time.
        spread = _TIMING_SPREAD + _TIMING_DRIFT * _MOVES
        lateness = (_MOVES.T - _GHOST_SPEED * _MOVES) / spread
        self._meeting = np.exp(-0.5 * lateness**2) * self._discounts
        self._meeting[0] = 0  # every route starts in the same cell

    def of_routes(
        self, scene: Scene, routes: Routes, exposed: NDArray[np.bool_] | None
    ) -> NDArray[np.float32]:
        """Each route's worst moment with each ghost, summed, over the moves that are `exposed`."""
        places = routes + self._rows
        total = np.zeros(routes.shape[1], np.float32)
        for ghost in scene.ghosts.all:
            threat = self._threat_map(ghost, scene.edible_frames / FRAMES_PER_MOVE)
            if threat is not None:
                along = threat.take(places)
                if exposed is not None:
                    along *= exposed
                total += along.max(axis=0)
        return total

    def _threat_map(self, ghost: Ghost, edible_moves: float) -> NDArray[np.float32] | None:
        housed = in_house(ghost.position)
        harmless_moves = edible_moves - _EDIBLE_MARGIN if ghost.kind is Kind.EDIBLE else 0
        if harmless_moves > HORIZON or (ghost.kind is Kind.EYES and not housed):
            return None
        if housed or harmless_moves > 0:
            distances = self._maze.distances[ghost.cell]
            if housed:
                distances = distances + (ghost.position[1] - DOOR[1]) / CELL_HEIGHT
            arrival = np.maximum(distances - _TIMING_SPREAD, harmless_moves)
            return (arrival <= _MOVES) * (_WANDER_ODDS**distances * self._discounts)
        key = ghost.cell, ghost.previous_cell
        if key not in self._maps:
            self._maps[key] = self._hunting_map(*key)
        return self._maps[key]

    def _hunting_map(self, cell: int, previous_cell: int) -> NDArray[np.float32]:
        routes = routes_by_start(self._maze)[cell]
        if previous_cell != NO_CELL:
            from_previous = self._maze.distances[previous_cell]
            routes = routes[:, from_previous[routes[1]] >= from_previous[cell]]
        forks = self._forks[routes]
        odds = _TURN_ODDS ** (forks.cumsum(axis=0) - forks)
        presence = np.zeros((HORIZON + 1, self._maze.size), np.float32)
        np.maximum.at(presence.reshape(-1), (routes + self._rows).ravel(), odds.ravel())
        return (self._meeting[:, :, None] * presence).max(axis=1)


@lru_cache(maxsize=8)
def danger_in(maze: Maze) -> Danger:
    return Danger(maze)
