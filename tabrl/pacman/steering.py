"""From a route to the joystick."""

from .maze import Maze
from .screen import Direction, Point, direction


def steer(maze: Maze, player: Point, route: list[int]) -> Direction:
    """The push that follows a route's first three cells.

    On a diagonal push the player keeps going and takes the first turn that opens. A junction can
    go by within a step, so every turn is pushed as a diagonal, a cell before it comes.
    """
    here, following, later = (maze.centres[cell] for cell in route)
    across, down = direction(here, following)
    to_here = direction(player, here)
    turn = direction(following, later)
    if across:
        return across, to_here[1] or turn[1]
    return to_here[0] or turn[0], down
