"""The maze as a graph of cells, read from the picture, with all shortest paths.

Cells lie 4 pixels apart across and 6 apart down. At 3 units per horizontal and 2 per vertical
pixel, which follows the speed of the sprites, every move between cells costs 12 units. Three
closer columns in the middle put a cell on the centre line, where three mazes have a corridor.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from .screen import FIELD_HEIGHT, WIDTH, Point

CELL_WIDTH = 4
CELL_HEIGHT = 6
CELL_COST = 12
DIRECTIONS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # opposites are two apart
NO_CELL = -1
START: Point = (80, 104)
DOOR: Point = (80, 56)  # where ghosts leave their house

PILL_SITES: list[Point] = [
    (x, y) for y in range(8, FIELD_HEIGHT, 12) for x in (*range(10, 75, 8), *range(86, 151, 8))
]
POWER_SITES: list[Point] = [(10, 20), (150, 20), (10, 152), (150, 152)]

_COLUMNS = (*range(2, 75, CELL_WIDTH), 77, 80, 83, *range(86, WIDTH, CELL_WIDTH))
_ROWS = tuple(range(2, FIELD_HEIGHT, CELL_HEIGHT))
_NARROWEST = (12, 8)  # the height and the width of a corridor, in pixels


def _pill_pixels() -> NDArray[np.bool_]:
    pixels = np.zeros((FIELD_HEIGHT, WIDTH), bool)
    for x, y in PILL_SITES:
        pixels[y - 1 : y + 1, x - 2 : x + 2] = True
    for x, y in POWER_SITES:
        pixels[y - 6 : y + 2, x - 2 : x + 2] = True
    return pixels


PILL_PIXELS = _pill_pixels()
"""Wherever a pill can be. Pills have the colour of the walls, so only their place tells."""


def in_house(position: Point) -> bool:
    return abs(position[0] - DOOR[0]) <= 10 and DOOR[1] + 2 < position[1] < START[1] - 6


class Maze:
    """The cells that the player can reach, numbered from 0, and the moves between them."""

    def __init__(self, open_cells: NDArray[np.bool_]) -> None:
        rows, columns = np.nonzero(open_cells)
        self.size = len(rows)
        self.centres: list[Point] = [
            (_COLUMNS[column], _ROWS[row]) for column, row in zip(columns, rows, strict=True)
        ]
        numbers = np.full(open_cells.shape, NO_CELL)
        numbers[rows, columns] = np.arange(self.size)
        # [cell, direction]. Rolling joins the two sides of the screen: those are the tunnels.
        self.neighbours = np.stack(
            [np.roll(numbers, (-dy, -dx), (0, 1))[rows, columns] for dx, dy in DIRECTIONS], axis=1
        )
        cells, directions = np.nonzero(self.neighbours != NO_CELL)
        moves = csr_array((np.ones(len(cells)), (cells, self.neighbours[cells, directions])))
        # [cell, cell], counted in moves.
        self.distances = shortest_path(moves, unweighted=True).astype(np.float32)
        self._cell_at = self._nearest_cells()

    def cell(self, position: Point) -> int:
        """The cell nearest to a position; for the ghosts' house, the one at its door."""
        return self._cell_at[position[1]][position[0]]

    def distances_to(self, cells: list[int] | NDArray[np.intp]) -> NDArray[np.float32]:
        """For every cell, the number of moves to the nearest of `cells`."""
        return self.distances.take(cells, axis=0).min(axis=0)

    def _nearest_cells(self) -> list[list[int]]:
        far_from_cell = np.ones((FIELD_HEIGHT, WIDTH), np.uint8)
        xs, ys = np.transpose(self.centres)
        far_from_cell[ys, xs] = 0
        # Labels count the zeros from 1 in reading order, which is the order of the cells.
        _, labels = cv2.distanceTransformWithLabels(
            far_from_cell, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        nearest = (labels - 1).tolist()
        door = nearest[DOOR[1]][DOOR[0]]
        return [
            [door if in_house((x, y)) else cell for x, cell in enumerate(row)]
            for y, row in enumerate(nearest)
        ]


def read_maze(walls: NDArray[np.bool_]) -> Maze:
    """The maze in a playfield, given its pixels of the walls' colour. Cached per process."""
    solid = (walls & ~PILL_PIXELS).view(np.uint8)
    blocked = cv2.dilate(solid, np.ones(_NARROWEST, np.uint8))
    _, regions = cv2.connectedComponents(1 - blocked, connectivity=4)
    reachable = regions == regions[START[1], START[0]]
    open_cells = reachable[np.ix_(_ROWS, _COLUMNS)]
    return _build_maze(open_cells.tobytes())


@lru_cache(maxsize=8)
def _build_maze(open_cells: bytes) -> Maze:
    return Maze(np.frombuffer(open_cells, bool).reshape(len(_ROWS), len(_COLUMNS)))
