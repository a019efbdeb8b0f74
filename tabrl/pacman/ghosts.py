"""Following the four ghosts through flicker, and through the time when they all look alike."""

from dataclasses import dataclass
from enum import Enum
from itertools import chain

from .maze import DOOR, NO_CELL, Maze
from .screen import (
    BLUE,
    FRAME_SKIP,
    GHOSTS,
    WHITE,
    WIDTH,
    Frames,
    Point,
    Sprite,
    direction,
    gap,
)

_EYES_HEIGHT = 5
_SAME_GHOST = 3  # pixels that an edible ghost can move within a step
_MOST_LEAD = 3  # pixels; it may have turned since
_JUMP = 3  # cells; a longer move means that two look-alikes were swapped


class Kind(Enum):
    DANGEROUS = "dangerous"
    EDIBLE = "edible"
    EYES = "eyes"


@dataclass(slots=True)
class Ghost:
    colour: int
    sighting: Point = DOOR
    """Where it was last drawn."""
    earlier_sighting: Point = DOOR
    age: int = 0
    """Frames since the sighting."""
    kind: Kind = Kind.DANGEROUS
    cell: int = NO_CELL
    previous_cell: int = NO_CELL
    """Where it came from, which gives its heading; NO_CELL when that is unknown."""

    @property
    def position(self) -> Point:
        """Where it is now: a little beyond a sighting that flicker has left to grow old."""
        across, down = direction(self.earlier_sighting, self.sighting)
        lead = min(self.age, _MOST_LEAD)
        x, y = self.sighting
        return (x + lead * across) % WIDTH, y + lead * down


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
                ghost.age += FRAME_SKIP
                missing.append(ghost)
            else:
                kind = Kind.EYES if sprite.height <= _EYES_HEIGHT else Kind.DANGEROUS
                self._place(ghost, sprite, kind)
        if missing:
            self._match_edible(missing, _edible_sprites(frames, len(missing)))

    def frighten(self) -> None:
        """A power pill was eaten: the ghosts turn round, and older frames show stale colours."""
        for ghost in self.of_kind(Kind.DANGEROUS):
            ghost.kind = Kind.EDIBLE
            ghost.previous_cell = NO_CELL

    def _match_edible(self, missing: list[Ghost], sprites: dict[Point, Sprite]) -> None:
        pairs = sorted(
            (gap(ghost.sighting, position), number, position)
            for number, ghost in enumerate(missing)
            for position in sprites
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
            self._place(missing[number], sprites[position], Kind.EDIBLE)

    def _place(self, ghost: Ghost, sprite: Sprite, kind: Kind) -> None:
        self.seen += 1
        ghost.kind = kind
        ghost.age = sprite.age
        position = sprite.centre
        if position == ghost.sighting:
            return
        self.moved += 1
        ghost.earlier_sighting, ghost.sighting = ghost.sighting, position
        cell = self._maze.cell(position)
        if cell != ghost.cell:
            jumped = self._maze.distances[ghost.cell, cell] > _JUMP
            ghost.previous_cell = NO_CELL if jumped else ghost.cell
            ghost.cell = cell


def _edible_sprites(frames: Frames, expected: int) -> dict[Point, Sprite]:
    sprites: dict[Point, Sprite] = {}
    for sprite in chain(frames.find_all(BLUE), frames.find_all(WHITE)):
        centre = sprite.centre
        if sprite.height > _EYES_HEIGHT and all(
            gap(centre, known) > _SAME_GHOST for known in sprites
        ):
            sprites[centre] = sprite
            if len(sprites) == expected:
                break
    return sprites
