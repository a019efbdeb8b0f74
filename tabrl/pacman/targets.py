"""The things that the agent measures its distance to, and that macros head for."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .ghosts import Kind
from .maze import in_house
from .perception import Scene

Field = NDArray[np.float32]
"""For every cell, the moves to the nearest thing of some kind."""

Target = Callable[[Scene], Field | None]
"""Gives None when there is no such thing."""


def free_ghost_cells(scene: Scene, kind: Kind) -> list[int]:
    """The cells of the ghosts of this kind that are outside their house."""
    return [
        ghost.cell
        for ghost in scene.ghosts.all
        if ghost.kind is kind and not in_house(ghost.sighting)
    ]


def _nearest_ghost(scene: Scene, kind: Kind) -> Field | None:
    cells = free_ghost_cells(scene, kind)
    return scene.maze.distances_to(cells) if cells else None


def ghost(scene: Scene) -> Field | None:
    return _nearest_ghost(scene, Kind.DANGEROUS)


def edible_ghost(scene: Scene) -> Field | None:
    return _nearest_ghost(scene, Kind.EDIBLE)


def pill(scene: Scene) -> Field | None:
    return scene.pills.distances


def power_pill(scene: Scene) -> Field | None:
    return scene.power_pills.distances


def fruit(scene: Scene) -> Field | None:
    return None if scene.fruit is None else scene.maze.distances[scene.maze.cell(scene.fruit)]
