"""The macro actions: each picks one of the routes from the player's cell, afresh at every step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import targets
from .danger import danger_in
from .perception import Scene
from .routes import HORIZON, MOVES, Routes, routes_by_start


class Macro(NamedTuple):
    target: targets.Target
    away: bool = False
    eats_power_pills: bool = False


MACROS = {
    "pill": Macro(targets.pill),
    "power_pill": Macro(targets.power_pill, eats_power_pills=True),
    "flee": Macro(targets.ghost, away=True),
    "chase": Macro(targets.edible_ghost),
    "fruit": Macro(targets.fruit),
}

# Costs are relative to the goal's, which is 0 for the best route and 1 for the worst.
_CAUTION = 12.0
_PATIENCE = 400  # steps without points that halve the caution; else she may dodge for ever
_POWER_PILL_COST = 3.0
_BRAKING_MOVES = 1
_REVERSAL_COST = 0.4
_LEFT_OVER_COST = 3  # per move still to go, so that a route which gets there wins

_FLEE_WEIGHTS = 0.7 ** MOVES[:, 0]


def is_available(macro: str, scene: Scene) -> bool:
    return MACROS[macro].target(scene) is not None


class Navigator:
    """Plans routes for one game."""

    def __init__(self, scene: Scene, avoid_danger: bool) -> None:
        self._scene = scene
        self.avoid_danger = avoid_danger
        self._cell = self._previous_cell = -1

    def plan(self, name: str, idle_steps: int) -> NDArray[np.intp]:
        """The cells of the macro's route. With nothing to head for, it goes for what is left."""
        scene = self._scene
        routes = routes_by_start(scene.maze)[scene.player_cell]
        macro, field = _first_with_target(scene, name, "pill", "power_pill")
        distances = field.take(routes)
        costs = _goal_costs(distances, macro.away)
        if self.avoid_danger:
            costs -= costs.min()
            costs /= costs.max() or 1
            patience = 1 / (1 + idle_steps / _PATIENCE)
            costs += patience * self._safety_costs(macro, routes, distances)
            costs += _REVERSAL_COST * (routes[1] == self._came_from())
        return routes[:, costs.argmin()]

    def _came_from(self) -> int:
        if self._scene.player_cell != self._cell:
            self._previous_cell, self._cell = self._cell, self._scene.player_cell
        return self._previous_cell

    def _safety_costs(
        self, macro: Macro, routes: Routes, distances: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        scene = self._scene
        danger = danger_in(scene.maze)
        power = scene.power_pills.distances
        if power is None or power[scene.player_cell] > HORIZON:
            return _CAUTION * danger.of_routes(scene, routes, exposed=None)
        exposed = np.logical_and.accumulate(power.take(routes) > 0, axis=0)
        costs = _CAUTION * danger.of_routes(scene, routes, exposed)
        if not macro.eats_power_pills:
            # A power pill beyond the goal is not wasted: she can turn back before it.
            goal_moves = np.maximum(distances.argmin(axis=0), _BRAKING_MOVES)
            costs += _POWER_PILL_COST * (exposed.sum(axis=0) <= goal_moves)
        return costs


def _first_with_target(scene: Scene, *names: str) -> tuple[Macro, targets.Field]:
    for name in names:
        if (field := MACROS[name].target(scene)) is not None:
            return MACROS[name], field
    return MACROS[names[0]], np.zeros(scene.maze.size, np.float32)


def _goal_costs(distances: NDArray[np.float32], away: bool) -> NDArray[np.float32]:
    """A cost per route, from the [move, route] distances to the target along it."""
    if away:
        return -(_FLEE_WEIGHTS @ distances)
    return (MOVES + _LEFT_OVER_COST * distances)[1:].min(axis=0)
