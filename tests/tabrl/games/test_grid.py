import pytest
import torch
from torch.testing import assert_close

from tabrl import InputError, make_env, plan

MAZE = "S..\n.#H\n..G\n"


def test_russell_and_norvigs_grid_has_their_values():
    game = make_env("grid", map=["...G", ".#.H", "S..."], slip=0.2, step_reward=-0.04)
    values = dict(zip(game.states, plan(game, 1).value.tolist(), strict=True))
    known = {(0, 0): 0.812, (0, 2): 0.918, (1, 2): 0.660, (2, 0): 0.705, (2, 3): 0.388}
    assert {cell: values[cell] for cell in known} == pytest.approx(known, abs=1e-3)


def test_the_board_and_the_moves():
    game = make_env("grid", map=MAZE, exits={"H": -5}, time_limit=9)
    assert (game.board.background, game.time_limit) == (MAZE.split(), 9)
    assert game.board.row_cells.tolist() == [list(cell) for cell in game.states]
    corner, south, east = game.index((0, 2)), *map(game.actions[0].index, "SE")
    assert game.board.row_moves[corner, [south, east]].tolist() == [[1, 0], [0, 1]]
    assert (game.reward[corner, south].item(), game.done[corner, south].item()) == (-5, True)
    assert game.next_state[corner, east].item() == corner
    assert game.reward_bounds == (-5, 1)


def test_several_starts_and_a_users_exit():
    game = make_env("grid", map="S.$S", exits={"$": 10})
    assert float(plan(game, 0.5).value @ game.start) == pytest.approx((5 + 10) / 2)


@pytest.mark.parametrize(
    "saved",
    [
        MAZE.replace("\n", "\r\n").encode("utf-8-sig"),
        MAZE.encode("utf-16"),
        b"\n  S . .\n  . # H  \n\n  . . G",
        b"S\t.\t.\n.\t#\tH\n.\t.\tG\n",
        b"SFF\nF#H\nFFG",
    ],
)
def test_maps_as_people_save_them(saved, tmp_path):
    (path := tmp_path / "maze.TXT").write_bytes(saved)
    for game in (make_env(path), make_env("grid", map=str(path))):
        assert game.board.background == MAZE.split()
        assert_close(plan(game).value @ game.start, torch.tensor(0.9**3).double())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "..G"}, "needs a start"),
        ({"map": ""}, "needs a start"),
        ({"map": "S..\n\n.G"}, "line 3 of the map has 2 cells, but line 1 has 3"),
        ({"map": "S..\n.xG"}, "line 2 of the map has 'x'"),
        ({"map": "missing.txt"}, "no file missing.txt"),
        ({"map": 5}, "map should be"),
        ({"map": "S" * 2_000_000}, "at most"),
        ({"map": MAZE, "slip": 2}, "slip should be"),
        ({"map": MAZE, "exits": {"#": 1}}, "exits"),
    ],
)
def test_bad_maps(options, message):
    with pytest.raises(InputError, match=message):
        make_env("grid", **options)


def test_a_row_of_spaces_is_not_dropped():
    with pytest.raises(InputError, match="line 2 of the map is all spaces"):
        make_env("grid", map="S#G\n   \n.#.")
