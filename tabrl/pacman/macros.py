"""The macro actions: each picks one of the routes from the player's cell, afresh at every step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabrl.pacman import targets
from tabrl.pacman.danger import danger_in
from tabrl.pacman.perception import Scene
from tabrl.pacman.routes import HORIZON, Routes, routes_by_start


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
    "lurk": Macro(targets.power_pill),
}

# Costs are relative to the goal's, which is 0 for the best route and 1 for the worst.
_CAUTION = 8.0
_PATIENCE = 150  # steps without points that halve the caution; else she may dodge for ever
_POWER_PILL_COST = 1.5
_REVERSAL_COST = 0.05
_LEFT_OVER_COST = 3  # per move still to go, so that a route which gets there wins

_MOVES = np.arange(HORIZON + 1, dtype=np.float32)[:, None]
_FLEE_WEIGHTS = 0.7 ** _MOVES[:, 0]


def is_available(macro: str, scene: Scene) -> bool:
    return MACROS[macro].target(scene) is not None


class Navigator:
    """Plans routes for one game."""

    def __init__(self, scene: Scene, avoid_danger: bool) -> None:
        self._scene = scene
        self._avoid_danger = avoid_danger
        self._cell = self._previous_cell = -1

    def plan(self, name: str, idle_steps: int) -> NDArray[np.intp]:
        """The cells of the macro's route. With nothing to head for, it goes for what is left."""
        scene = self._scene
        routes = routes_by_start(scene.maze)[scene.player_cell]
        for macro in MACROS[name], MACROS["pill"], MACROS["power_pill"]:
            if (field := macro.target(scene)) is not None:
                costs = _goal_costs(field.take(routes), macro.away)
                break
        else:
            costs = np.zeros(routes.shape[1], np.float32)
        if self._avoid_danger:
            costs -= costs.min()
            costs /= costs.max() or 1
            costs += self._safety_costs(macro, routes, idle_steps)
        return routes[:, costs.argmin()]

    def _safety_costs(self, macro: Macro, routes: Routes, idle_steps: int) -> NDArray[np.float32]:
        scene = self._scene
        if scene.player_cell != self._cell:
            self._previous_cell, self._cell = self._cell, scene.player_cell
        costs = np.float32(_REVERSAL_COST) * (routes[1] == self._previous_cell)
        exposed = None
        power = scene.power_pills.distances
        if power is not None and power[scene.player_cell] <= HORIZON:
            exposed = np.logical_and.accumulate(power.take(routes) > 0, axis=0)
            if not macro.eats_power_pills:
                costs += _POWER_PILL_COST * ~exposed[-1]
        caution = _CAUTION / (1 + idle_steps / _PATIENCE)
        return costs + caution * danger_in(scene.maze).of_routes(scene, routes, exposed)


def _goal_costs(distances: NDArray[np.float32], away: bool) -> NDArray[np.float32]:
    """A cost per route, from the [move, route] distances to the target along it."""
    if away:
        return -(_FLEE_WEIGHTS @ distances)
    return (_MOVES + _LEFT_OVER_COST * distances)[1:].min(axis=0)
