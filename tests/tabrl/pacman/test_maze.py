"""The mazes that are read from the picture, against play and against a search over pixels."""

import heapq

import numpy as np
import pytest

from tabrl.pacman.maze import CELL_COST, START, in_house
from tabrl.pacman.routes import HORIZON, routes_by_start
from tabrl.pacman.screen import WIDTH, gap
from tabrl.pacman.steering import steer

TUNNEL_ROWS = ({56, 104}, {68, 164}, {104}, {80, 104})


def trodden_pixels(moments):
    """Where the RAM ever had the player or a ghost, with the pixels that a fast move skips."""
    places = {moment.truth.player for moment in moments}
    places |= {place for m in moments for place, _ in m.truth.ghosts if not in_house(place)}
    pixels = set(places)
    for x, y in places:
        for length in range(2, 6):
            if ((x + length) % WIDTH, y) in places and y % 12 == 8:
                pixels |= {((x + step) % WIDTH, y) for step in range(length)}
            if (x, y + length) in places:
                pixels |= {(x, y + step) for step in range(length)}
    return pixels


def travel_costs(pixels, origin):
    """Dijkstra's search, at 3 per horizontal and 2 per vertical pixel."""
    costs, queue = {}, [(0, origin)]
    while queue:
        cost, (x, y) = heapq.heappop(queue)
        if (x, y) in costs or (x, y) not in pixels:
            continue
        costs[x, y] = cost
        for sign in (-1, 1):
            heapq.heappush(queue, (cost + 3, ((x + sign) % WIDTH, y)))
            heapq.heappush(queue, (cost + 2, (x, y + sign)))
    return costs


def test_the_player_never_leaves_the_cells(moments):
    maze = moments[0].maze
    for moment in moments:
        assert gap(moment.truth.player, maze.centres[maze.cell(moment.truth.player)]) <= 3


@pytest.mark.parametrize("origin", [START, (10, 8), (150, 164)])
def test_distances_agree_with_a_search_over_the_trodden_pixels(moments, origin):
    maze = moments[0].maze
    costs = travel_costs(trodden_pixels(moments), origin)
    errors = np.array(
        [
            CELL_COST * maze.distances[maze.cell(origin), cell] - costs[centre]
            for cell, centre in enumerate(maze.centres)
            if centre in costs
        ]
    )
    assert len(errors) >= 0.95 * maze.size
    # Each crossing of the closer middle columns adds a move; an untrodden short cut saves some.
    assert errors.max() <= 2 * CELL_COST
    assert np.mean(errors >= 0) >= 0.95


def test_tunnels_join_the_sides(moments):
    maze = moments[0].maze
    rows = {y for x, y in maze.centres if x == 2}
    assert rows == TUNNEL_ROWS[moments[0].truth.maze]
    for y in rows:
        left, right = maze.cell((2, y)), maze.cell((158, y))
        assert maze.distances[left, right] == 1
        assert steer(maze, (2, y), [left, right, maze.cell((154, y))]) == (-1, 0)


def test_routes_are_walks_that_never_turn_back_and_include_the_shortest(moments):
    maze = moments[0].maze
    for cell, routes in enumerate(routes_by_start(maze)):
        assert (routes[0] == cell).all()
        assert (maze.distances[routes[:-1], routes[1:]] == 1).all()
        assert (routes[:-2] != routes[2:]).all()
        assert set(np.flatnonzero(maze.distances[cell] == HORIZON)) <= set(routes[-1])


def test_a_turn_is_pushed_before_the_junction_and_after_overshooting_it(game):
    maze = game.moments[0].maze
    before, junction, above, further = map(maze.cell, [(62, 104), (58, 104), (58, 98), (58, 92)])
    assert steer(maze, (63, 104), [before, junction, above]) == (-1, -1)
    assert steer(maze, (57, 104), [junction, above, further]) == (1, -1)
    assert steer(maze, (58, 104), [junction, above, further]) == (0, -1)
