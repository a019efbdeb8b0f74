"""Which pills and power pills are left."""

import numpy as np
from numpy.typing import NDArray

from .maze import PILL_SITES, POWER_SITES, Maze
from .screen import BACKGROUND, WIDTH, Point


class Pills:
    """The pills of one kind in a maze, with the distance from every cell to the nearest."""

    def __init__(self, maze: Maze, power: bool) -> None:
        self._maze = maze
        self._blinks = power
        self._sites = [
            site
            for site in PILL_SITES
            if (site in POWER_SITES) == power and maze.centres[maze.cell(site)] == site
        ]
        self._site_cells = np.array([maze.cell(site) for site in self._sites])
        self._site_pixels = np.array([y * WIDTH + x for x, y in self._sites])
        self._present = np.zeros(len(self._sites), bool)
        self._last_look = b""
        self._distances: NDArray[np.float32] | None = None
        self._recount()

    @property
    def positions(self) -> list[Point]:
        return [self._maze.centres[cell] for cell in self.cells]

    @property
    def distances(self) -> NDArray[np.float32] | None:
        """For every cell, the moves to the nearest pill; None when none is left."""
        if self._distances is None and self.count:
            self._distances = self._maze.distances_to(self.cells)
        return self._distances

    def look(self, field: NDArray[np.uint8], colour: int) -> None:
        """Read the sites from a frame. One that a sprite covers keeps its last state."""
        seen = field.take(self._site_pixels)
        look = seen.tobytes()
        if look == self._last_look:
            return
        self._last_look = look
        present = self._present if self._blinks else self._present & (seen != BACKGROUND)
        present = present | (seen == colour)
        if present.tobytes() != self._present.tobytes():
            self._present = present
            self._recount()

    def eat(self, player_cell: int) -> None:
        """Remove the pill that was just scored: the player covers it, so it cannot be seen."""
        if self.count:
            self._present[self._maze.distances[player_cell].take(self._site_cells).argmin()] = False
            self._last_look = b""
            self._recount()

    def _recount(self) -> None:
        self.cells = self._site_cells[self._present]
        self.count = len(self.cells)
        self._distances = None
