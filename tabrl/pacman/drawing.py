"""The screen, enlarged, with what the agent sees and chooses drawn on it."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from .ghosts import Kind
from .inputs import FAR
from .maze import CELL_WIDTH
from .perception import Scene
from .screen import Point

Colour = tuple[int, int, int]

_SCALE = (3, 2)  # Atari pixels are wider than they are tall
_PANEL_HEIGHT = 64
_PANEL_COLUMNS = 3
_LINE_HEIGHT = 20
_WHITE = (255, 255, 255)
_YELLOW = (255, 235, 60)
_MAGENTA = (255, 120, 255)
_GHOST_COLOURS = {
    Kind.DANGEROUS: (255, 60, 60),
    Kind.EDIBLE: (80, 255, 120),
    Kind.EYES: (170, 170, 170),
}


def draw(
    screen: NDArray[np.uint8],
    scene: Scene,
    route: NDArray[np.intp] | None,
    macro: str,
    distances: dict[str, float],
) -> NDArray[np.uint8]:
    """An RGB picture of the screen with marks on it, above a panel of the macro and the inputs."""
    picture = np.pad(
        screen.repeat(_SCALE[0], axis=1).repeat(_SCALE[1], axis=0),
        ((0, _PANEL_HEIGHT), (0, 0), (0, 0)),
    )
    if not scene.between_lives:
        _mark_things(picture, scene)
    if route is not None:
        for start, end in pairwise(scene.maze.centres[cell] for cell in route):
            if abs(start[0] - end[0]) <= CELL_WIDTH:  # no line across the screen for a tunnel
                cv2.line(picture, _enlarged(start), _enlarged(end), _YELLOW, 2)
    _write(picture, 0, "frozen" if scene.frozen else f"> {macro}", _YELLOW)
    for slot, (name, distance) in enumerate(distances.items(), start=1):
        _write(picture, slot, f"{name} {'-' if distance == FAR else round(distance)}", _WHITE)
    return picture


def _mark_things(picture: NDArray[np.uint8], scene: Scene) -> None:
    for pills, radius in (scene.pills, 1), (scene.power_pills, 4):
        for position in pills.positions:
            cv2.circle(picture, _enlarged(position), radius, _WHITE, cv2.FILLED)
    for ghost in scene.ghosts.all:
        _box(picture, ghost.position, _GHOST_COLOURS[ghost.kind])
    if scene.fruit is not None:
        _box(picture, scene.fruit, _MAGENTA)
    _box(picture, scene.player, _YELLOW)


def _box(picture: NDArray[np.uint8], centre: Point, colour: Colour) -> None:
    x, y = centre
    cv2.rectangle(picture, _enlarged((x - 5, y - 7)), _enlarged((x + 5, y + 6)), colour)


def _write(picture: NDArray[np.uint8], slot: int, text: str, colour: Colour) -> None:
    height, width = picture.shape[:2]
    line, column = divmod(slot, _PANEL_COLUMNS)
    origin = (
        8 + column * width // _PANEL_COLUMNS,
        height - _PANEL_HEIGHT + 14 + line * _LINE_HEIGHT,
    )
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)


def _enlarged(point: Point) -> Point:
    return point[0] * _SCALE[0], point[1] * _SCALE[1]
