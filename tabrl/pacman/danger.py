"""How likely a route is to meet a ghost.

A dangerous ghost never turns back, so it follows one of the routes from its cell. A threat map
[move, cell] says, from 0 to 1, how much to fear a cell after so many of the player's moves.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .ghosts import Ghost, Kind
from .maze import CELL_HEIGHT, DOOR, NO_CELL, Maze, in_house
from .perception import Scene
from .routes import HORIZON, MOVES, Routes, routes_by_start
from .screen import GHOSTS

FRAMES_PER_MOVE = 6.5


class Habits(NamedTuple):
    speed: float
    """In the player's speeds."""
    turn_odds: float
    """How much to expect it to take a given way at a fork."""
    berth: float
    """The moves by which to miss it."""


_HABITS = dict(
    zip(
        GHOSTS,
        (
            Habits(0.80, 0.68, 1.1),
            Habits(0.89, 0.68, 1.1),
            Habits(0.99, 0.68, 1.1),
            Habits(1.15, 0.8, 1.5),
        ),
        strict=True,
    )
)
_BERTH_GROWTH = 0.02  # with each move, as the timing grows less sure
_DISCOUNT = 0.935  # per move: a late meeting leaves time to plan again
_DREAD = 0.85  # a sure meeting costs 1 / (1 - dread) times as much as its odds alone would say
_WANDER_ODDS = 0.9  # per move, of a ghost with no known heading coming straight this way
_MARGIN = 2  # moves by which such a ghost may come, or turn dangerous, early


class Danger:
    """The threats in one maze."""

    def __init__(self, maze: Maze) -> None:
        self._maze = maze
        self._forks = (maze.neighbours != NO_CELL).sum(axis=1) > 2
        self._rows = np.arange(HORIZON + 1)[:, None] * maze.size
        self._discounts = _DISCOUNT**MOVES
        self._meetings = {colour: self._meeting(habits) for colour, habits in _HABITS.items()}
        self._reaches: dict[tuple[int, int], tuple[NDArray[np.intp], NDArray[np.float32]]] = {}

    def of_routes(
        self, scene: Scene, routes: Routes, exposed: NDArray[np.bool_] | None
    ) -> NDArray[np.float32]:
        """Each route's worst moment with each ghost, summed, over the moves that are `exposed`."""
        places = routes + self._rows
        total = np.zeros(routes.shape[1], np.float32)
        for ghost in scene.ghosts.all:
            threat = self._threat_map(ghost, scene)
            if threat is not None:
                along = threat.take(places)
                if exposed is not None:
                    along *= exposed
                worst = np.minimum(along.max(axis=0), 1)
                total += worst / (1 - _DREAD * worst)
        return total

    def _threat_map(self, ghost: Ghost, scene: Scene) -> NDArray[np.float32] | None:
        housed = in_house(ghost.sighting)
        harmless_moves = scene.edible_frames / FRAMES_PER_MOVE - _MARGIN
        if ghost.kind is not Kind.EDIBLE:
            harmless_moves = 0
        if (
            harmless_moves > HORIZON
            or (ghost.kind is Kind.EYES and not housed)
            or self._maze.distances[ghost.cell, scene.player_cell] > 2 * HORIZON
        ):
            return None
        if housed or harmless_moves > 0:
            distances = self._maze.distances[ghost.cell]
            if housed:
                distances = distances + (ghost.sighting[1] - DOOR[1]) / CELL_HEIGHT
            arrival = np.maximum(distances - _MARGIN, harmless_moves)
            return (arrival <= MOVES) * (_WANDER_ODDS**distances * self._discounts)
        key = ghost.cell, ghost.previous_cell
        if key not in self._reaches:
            self._reaches[key] = self._reach(*key)
        places, forks = self._reaches[key]
        presence = np.zeros((HORIZON + 1, self._maze.size), np.float32)
        presence.put(places, _HABITS[ghost.colour].turn_odds ** forks)
        return self._meetings[ghost.colour] @ presence

    def _reach(self, cell: int, previous_cell: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """The flat [move, cell] places that a ghost can be in, and the fewest forks on the way."""
        routes = routes_by_start(self._maze)[cell]
        if previous_cell != NO_CELL:
            from_previous = self._maze.distances[previous_cell]
            routes = routes[:, from_previous[routes[1]] >= from_previous[cell]]
        at_fork = self._forks[routes]
        places, which = np.unique(routes + self._rows, return_inverse=True)
        forks = np.full(len(places), HORIZON, np.float32)
        np.minimum.at(forks, which, at_fork.cumsum(axis=0) - at_fork)
        return places, forks

    def _meeting(self, habits: Habits) -> NDArray[np.float32]:
        """[player's move, ghost's move]: how nearly the two fall at the same time, discounted."""
        lateness = (MOVES.T - habits.speed * MOVES) / (habits.berth + _BERTH_GROWTH * MOVES)
        closeness = np.exp(-0.5 * np.minimum(lateness**2, 50))  # capped: denormals are slow
        closeness[0] = 0  # every route starts in the same cell
        return self._discounts * closeness


@lru_cache(maxsize=8)
def danger_in(maze: Maze) -> Danger:
    return Danger(maze)
