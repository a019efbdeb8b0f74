"""The four frames of a step, and finding sprites in them by colour.

Colours are indices of the Atari palette. A position is the centre of a sprite, in screen pixels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

WIDTH = 160
SCREEN_HEIGHT = 210
FIELD_HEIGHT = 172
FRAME_SKIP = 4
SPRITE_WIDTH = 8
SPRITE_HEIGHT = 10

BACKGROUND = 144
PLAYER = 42
GHOSTS = (38, 184, 88, 70)  # orange, cyan, pink, red; their eyes keep the colour
BLUE = 150
WHITE = 12  # edible ghosts near the end of their time, and the walls of a cleared maze
FRUITS = (68, 54, 22, 40, 214)

Point = tuple[int, int]

_FIELD = FIELD_HEIGHT * WIDTH
# A window ends at a sprite's last pixel. The spare row holds the part that wraps round the screen.
_WINDOW = (SPRITE_HEIGHT + 1, 2 * SPRITE_WIDTH - 1)
_MARGIN = SPRITE_HEIGHT * WIDTH + SPRITE_WIDTH - 1

Direction = tuple[int, int]
"""The signs of a move: (rightwards, downwards)."""


def _offset(origin: Point, goal: Point) -> Point:
    """The shorter way, on a screen whose sides are joined."""
    return (goal[0] - origin[0] + WIDTH // 2) % WIDTH - WIDTH // 2, goal[1] - origin[1]


def gap(first: Point, second: Point) -> int:
    """The larger of the two offsets, in pixels."""
    across, down = _offset(first, second)
    return max(abs(across), abs(down))


def direction(origin: Point, goal: Point) -> Direction:
    across, down = _offset(origin, goal)
    return (across > 0) - (across < 0), (down > 0) - (down < 0)


class Sprite(NamedTuple):
    """The bounding box of a sprite, and a mask of its pixels that starts at the box's corner."""

    left: int
    top: int
    width: int
    height: int
    pixels: NDArray[np.uint8]
    age: int
    """Frames since it was drawn."""

    @property
    def centre(self) -> Point:
        return (self.left + self.width // 2) % WIDTH, self.top + self.height // 2


class Frames:
    """Four playfields end to end in one buffer, oldest first.

    Ghosts flicker, so a sprite may be in any of them. One backward byte search over the buffer
    finds its latest picture, and only a small window round that is given to OpenCV.
    """

    def __init__(self) -> None:
        self._end = _MARGIN + FRAME_SKIP * _FIELD
        self._bytes = bytearray(self._end + (SCREEN_HEIGHT - FIELD_HEIGHT) * WIDTH)
        flat = np.frombuffer(self._bytes, np.uint8)
        # Each screen overwrites the score panel of the one before it.
        self.screens = [
            flat[start : start + SCREEN_HEIGHT * WIDTH].reshape(SCREEN_HEIGHT, WIDTH)
            for start in range(_MARGIN, self._end, _FIELD)
        ]
        self.fields = flat[_MARGIN : self._end].reshape(FRAME_SKIP, FIELD_HEIGHT, WIDTH)
        self.latest = self.fields[-1]
        self._windows = as_strided(flat, (FRAME_SKIP * _FIELD, *_WINDOW), (1, WIDTH, 1))

    def wall_colours(self) -> tuple[int, int]:
        """The colour of the maze's corner in the first and the last frame."""
        corner = _MARGIN + WIDTH + 1
        return self._bytes[corner], self._bytes[corner + (FRAME_SKIP - 1) * _FIELD]

    def find(self, colour: int) -> Sprite | None:
        """The latest sprite of this colour."""
        last = self._bytes.rfind(colour, _MARGIN, self._end)
        return None if last < 0 else self._sprite_ending_at(last - _MARGIN, colour)

    def find_all(self, colour: int) -> Iterator[Sprite]:
        """Every sprite of this colour in every frame, latest first.

        Ghosts that would share rows are drawn in different frames, so a hit skips its rows.
        """
        end = self._end
        while (last := self._bytes.rfind(colour, _MARGIN, end)) >= 0:
            sprite = self._sprite_ending_at(last - _MARGIN, colour)
            yield sprite
            end = max(0, last - (sprite.height - 1) * WIDTH - SPRITE_WIDTH)

    def _sprite_ending_at(self, offset: int, colour: int) -> Sprite:
        mask = (self._windows[offset] == colour).view(np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        frame, pixel = divmod(offset, _FIELD)
        row, column = divmod(pixel, WIDTH)
        return Sprite(
            column + x - SPRITE_WIDTH + 1,
            row + y - SPRITE_HEIGHT,
            width,
            height,
            mask[y:, x:],
            FRAME_SKIP - 1 - frame,
        )
