"""Following the four ghosts through flicker, and through the time when they all look alike."""

from dataclasses import dataclass
from enum import Enum
from itertools import chain

from tabrl.pacman.maze import DOOR, NO_CELL, Maze
from tabrl.pacman.screen import BLUE, GHOSTS, WHITE, WIDTH, Frames, Point

_EYES_HEIGHT = 5
_SAME_GHOST = 3  # pixels that an edible ghost can move within a step
_JUMP = 3  # cells; a longer move means that two look-alikes were swapped


class Kind(Enum):
    DANGEROUS = "dangerous"
    EDIBLE = "edible"
    EYES = "eyes"


@dataclass(slots=True)
class Ghost:
    colour: int
    position: Point = DOOR
    kind: Kind = Kind.DANGEROUS
    cell: int = NO_CELL
    previous_cell: int = NO_CELL
    """Where it came from, which gives its heading; NO_CELL when that is unknown."""


def gap(first: Point, second: Point) -> int:
    """The larger of the two offsets in pixels, on a screen whose sides are joined."""
    across = abs(first[0] - second[0])
    return max(min(across, WIDTH - across), abs(first[1] - second[1]))


class Ghosts:
    """The ghosts of one life in one maze."""

    def __init__(self, maze: Maze) -> None:
        self._maze = maze
        self.all = [Ghost(colour, cell=maze.cell(DOOR)) for colour in GHOSTS]
        self.seen = 0
        self.moved = 0

    def of_kind(self, kind: Kind) -> list[Ghost]:
        return [ghost for ghost in self.all if ghost.kind is kind]

    def look(self, frames: Frames) -> None:
        """Update every ghost, and count in `seen` and `moved` those that were drawn and moved."""
        self.seen = self.moved = 0
        missing = []
        for ghost in self.all:
            sprite = frames.find(ghost.colour)
            if sprite is None:
                missing.append(ghost)
            else:
                kind = Kind.EYES if sprite.height <= _EYES_HEIGHT else Kind.DANGEROUS
                self._place(ghost, sprite.centre, kind)
        if missing:
            self._match_edible(missing, _edible_positions(frames, len(missing)))

    def frighten(self) -> None:
        """A power pill was eaten: the ghosts turn round, and older frames show stale colours."""
        for ghost in self.of_kind(Kind.DANGEROUS):
            ghost.kind = Kind.EDIBLE
            ghost.previous_cell = NO_CELL

    def _match_edible(self, missing: list[Ghost], positions: list[Point]) -> None:
        pairs = sorted(
            (gap(ghost.position, position), number, position)
            for number, ghost in enumerate(missing)
            for position in positions
        )
        matches: dict[int, Point] = {}
        for _, number, position in pairs:
            if number not in matches and position not in matches.values():
                matches[number] = position
        # Ghosts that travel together show as one.
        for distance, number, position in pairs:
            if distance <= 2 * _SAME_GHOST:
                matches.setdefault(number, position)
        for number, position in matches.items():
            self._place(missing[number], position, Kind.EDIBLE)

    def _place(self, ghost: Ghost, position: Point, kind: Kind) -> None:
        self.seen += 1
        ghost.kind = kind
        if position == ghost.position:
            return
        self.moved += 1
        ghost.position = position
        cell = self._maze.cell(position)
        if cell != ghost.cell:
            jumped = self._maze.distances[ghost.cell, cell] > _JUMP
            ghost.previous_cell = NO_CELL if jumped else ghost.cell
            ghost.cell = cell


def _edible_positions(frames: Frames, expected: int) -> list[Point]:
    positions: list[Point] = []
    for sprite in chain(frames.find_all(BLUE), frames.find_all(WHITE)):
        centre = sprite.centre
        if sprite.height > _EYES_HEIGHT and all(
            gap(centre, known) > _SAME_GHOST for known in positions
        ):
            positions.append(centre)
            if len(positions) == expected:
                break
    return positions
