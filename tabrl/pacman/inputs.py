"""The numbers that an observation can hold, all in units of distance along the maze."""

from collections.abc import Callable
from typing import NamedTuple

from . import targets
from .danger import FRAMES_PER_MOVE
from .ghosts import Kind
from .maze import CELL_COST
from .perception import Scene

FAR = 900.0
"""The cap on every input, and its value when there is no such thing. No path is this long."""


class Input(NamedTuple):
    measure: Callable[[Scene], float]
    peaks: tuple[float, ...]
    """Of its triangular fuzzy sets."""


def _distance_to(target: targets.Target) -> Callable[[Scene], float]:
    def measure(scene: Scene) -> float:
        field = target(scene)
        return FAR if field is None else CELL_COST * field.item(scene.player_cell)

    return measure


def _pack_distance(scene: Scene) -> float:
    """The mean distance to the four ghosts, which is small when a power pill would pay most."""
    cells = targets.free_ghost_cells(scene, Kind.DANGEROUS)
    moves = sum(scene.maze.distances.item(scene.player_cell, cell) for cell in cells)
    count = len(scene.ghosts.all)
    return (CELL_COST * moves + FAR * (count - len(cells))) / count


def _edible_reach(scene: Scene) -> float:
    """How far the player can travel before the power pill wears off."""
    return min(FAR, CELL_COST * scene.edible_frames / FRAMES_PER_MOVE)


INPUTS = {
    "ghost": Input(_distance_to(targets.ghost), (40, 100, 200)),
    "pill": Input(_distance_to(targets.pill), (20, 80, 200)),
    "power_pill": Input(_distance_to(targets.power_pill), (20, 80, 200)),
    "edible_ghost": Input(_distance_to(targets.edible_ghost), (60, 300, FAR)),
    "fruit": Input(_distance_to(targets.fruit), (60, 300, FAR)),
    "pack": Input(_pack_distance, (100, 200, 350)),
    "edible_reach": Input(_edible_reach, (0, 150, 500)),
}
