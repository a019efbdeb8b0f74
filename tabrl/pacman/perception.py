"""What is going on in the game, worked out from the screen and the points alone."""

from functools import cached_property

import numpy as np

from .ghosts import Ghosts, Kind
from .maze import DOOR, PILL_PIXELS, START, read_maze
from .pills import Pills
from .screen import (
    FRAME_SKIP,
    FRUITS,
    GHOSTS,
    PLAYER,
    SPRITE_HEIGHT,
    SPRITE_WIDTH,
    WHITE,
    WIDTH,
    Frames,
    Point,
    Sprite,
    gap,
)

_PILL_POINTS = 10
_POWER_PILL_POINTS = 50
_GHOST_POINTS = 200  # for the first; ghosts and fruit are worth whole hundreds
_TOUCHING = 7  # pixels: a collision needs 4, and a flickering ghost's picture may be 3 old
_GHOST_EATEN_FRAMES = 20  # the freeze lasts at least this long, counted in whole steps


def edible_duration(level: int) -> int:
    """Frames for which a power pill works, at a level counted from 1."""
    return 8 * max(70 - 8 * level, 8)


class Scene:
    """The state of one game. Call `update` after every step of the emulator."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self.between_lives = True
        self._level_cleared = True
        self._frozen_frames_left = 0
        self.level = 0
        self.deaths = 0
        self.edible_frames = 0
        self.player = START
        self.frozen = True
        """Nothing moves, and the joystick has no effect."""
        self.settled = False
        """In play, with no collision or end of a level whose outcome is yet to be seen."""

    def update(self, points: int) -> None:
        """Take in the four new frames, and the points that were gained in them."""
        self.__dict__.pop("fruit", None)  # forget the cached sighting
        self.frozen, self.settled = True, False
        if WHITE in self._frames.wall_colours():
            self.between_lives = self._level_cleared = True
            return
        previous = self.player
        if sprite := self._frames.find(PLAYER):
            self.player = _player_position(sprite)
        if self.between_lives:
            if not self._at_start():
                return
            self._begin_life()
        self.player_cell = self.maze.cell(self.player)
        edible = self.ghosts.of_kind(Kind.EDIBLE) if points >= _GHOST_POINTS else []
        ate_ghost = any(gap(ghost.sighting, self.player) <= 2 * _TOUCHING for ghost in edible)
        self.ghosts.look(self._frames)
        if not self.ghosts.seen:
            # The ghosts vanish only while the player spins and dies.
            self.deaths += 1
            self.between_lives = True
            return
        self._update_pills(points)
        self._frozen_frames_left -= FRAME_SKIP
        if ate_ghost:
            self._frozen_frames_left = _GHOST_EATEN_FRAMES
        # One sprite alone can seem to move, when another covers part of it.
        moved = self.ghosts.moved + (self.player != previous)
        self.frozen = moved < 2 or self._frozen_frames_left > 0 or self._waiting()
        if not self.frozen:
            self.edible_frames = max(0, self.edible_frames - FRAME_SKIP)
            self.settled = self.pills.count + self.power_pills.count > 0 and not self._touched()

    @cached_property
    def fruit(self) -> Point | None:
        """Where the fruit is. Looked for only on demand, once a step."""
        for colour in FRUITS:
            frames = self._frames
            if colour == self._wall_colour:
                frames = self._without_maze
                np.bitwise_and(self._frames.fields, self._not_maze, out=frames.fields)
            if sprite := frames.find(colour):
                return sprite.centre
        return None

    @cached_property
    def _without_maze(self) -> Frames:
        return Frames()

    def _at_start(self) -> bool:
        red = self._frames.find(GHOSTS[-1])
        return self.player == START and red is not None and red.centre == DOOR

    def _waiting(self) -> bool:
        return self.player == START and self.ghosts.all[-1].sighting == DOOR

    def _touched(self) -> bool:
        return any(
            gap(ghost.sighting, self.player) <= _TOUCHING
            for ghost in self.ghosts.all
            if ghost.kind is Kind.DANGEROUS
        )

    def _begin_life(self) -> None:
        if self._level_cleared:
            self.level += 1
            self._wall_colour = self._frames.wall_colours()[-1]
            walls = self._frames.latest == self._wall_colour
            self._not_maze = np.where(walls | PILL_PIXELS, 0, 255).astype(np.uint8)
            self.maze = read_maze(walls)
            self.pills = Pills(self.maze, power=False)
            self.power_pills = Pills(self.maze, power=True)
        self.between_lives = self._level_cleared = False
        self.ghosts = Ghosts(self.maze)
        self.edible_frames = 0

    def _update_pills(self, points: int) -> None:
        self.pills.look(self._frames.latest, self._wall_colour)
        self.power_pills.look(self._frames.latest, self._wall_colour)
        pill_points = points % 100 // 10 * 10  # drops the stray point that comes at 10,000
        if pill_points in (_PILL_POINTS, _PILL_POINTS + _POWER_PILL_POINTS):
            self.pills.eat(self.player_cell)
        if pill_points >= _POWER_PILL_POINTS:
            self.power_pills.eat(self.player_cell)
            self.ghosts.frighten()
            self.edible_frames = edible_duration(self.level)


def _player_position(sprite: Sprite) -> Point:
    """An open mouth shortens her box on the side that she faces; her bow tells which that is."""
    left, top = sprite.left, sprite.top
    if sprite.width < SPRITE_WIDTH and sprite.pixels[0, 2:3].any():
        left -= SPRITE_WIDTH - sprite.width
    if sprite.height < SPRITE_HEIGHT and not sprite.pixels[0, 3:4].any():
        top -= SPRITE_HEIGHT - sprite.height
    return (left + SPRITE_WIDTH // 2) % WIDTH, top + SPRITE_HEIGHT // 2
