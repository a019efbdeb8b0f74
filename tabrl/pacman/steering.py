"""From a route to the joystick."""

from tabrl.pacman.emulator import Direction
from tabrl.pacman.maze import Maze
from tabrl.pacman.screen import WIDTH, Point


def steer(maze: Maze, player: Point, route: list[int]) -> Direction:
    """The push that follows a route's first three cells.

    On a diagonal push the player keeps going and takes the first turn that opens. A junction can
    go by within a step, so every turn is pushed as a diagonal, a cell before it comes.
    """
    here, following, later = (maze.centres[cell] for cell in route)
    across, down = _direction(here, following)
    to_here = _direction(player, here)
    turn = _direction(following, later)
    if across:
        return across, to_here[1] or turn[1]
    return to_here[0] or turn[0], down


def _direction(origin: Point, goal: Point) -> Direction:
    across = (goal[0] - origin[0] + WIDTH // 2) % WIDTH - WIDTH // 2
    down = goal[1] - origin[1]
    return (across > 0) - (across < 0), (down > 0) - (down < 0)
