from zipfile import ZipFile

import numpy as np
import pytest
from torch.testing import assert_close

from tabrl import InputError, make_env, plan
from tabrl.games.storage import game_fields
from tests.games import random_arrays, shapley

ARRAYS = dict(
    zip(("transition", "reward", "start", "terminal"), random_arrays(4, 3, 2), strict=True)
)


def test_a_users_arrays(tmp_path):
    np.savez(tmp_path / "mine.npz", **ARRAYS, states=[*"abcd"], time_limit=7)
    game = make_env(str(tmp_path / "mine.npz"))
    wanted = shapley(ARRAYS["transition"], ARRAYS["reward"], ARRAYS["terminal"], 0.3, sweeps=15)
    np.testing.assert_allclose(plan(game, 0.3).value, wanted, atol=1e-7)
    assert (game.states, game.time_limit) == ([*"abcd"], 7)
    assert make_env(tmp_path / "mine.npz", time_limit=3).time_limit == 3


@pytest.mark.parametrize("name", ["four-cell", "soccer", "rock-paper-scissors", "Taxi-v4"])
def test_a_saved_game_comes_back_whole(name, tmp_path):
    game = make_env(name)
    game.save(tmp_path / "game.npz")
    first, second = game_fields(game), game_fields(make_env(tmp_path / "game.npz"))
    for key in ("states", "actions"):
        assert first.pop(key) == second.pop(key)
    boards = [fields.pop("board") or [] for fields in (first, second)]
    assert boards[0][:2] == boards[1][:2]
    assert_close((first, boards[0][2:]), (second, boards[1][2:]))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (ARRAYS | {"states": np.array([print] * 4)}, "holds object"),
        (ARRAYS | {"rewards": 1}, "did you mean 'reward'"),
        ({"transition": ARRAYS["transition"]}, "lacks reward, start"),
        (ARRAYS | {"row_actions": [1, 2, 3]}, "lacks col_actions"),
        (ARRAYS | {"states": 3}, "must be a list"),
        (ARRAYS | {"start": [1, 1, 0, 0]}, "sum to 2"),
    ],
)
def test_bad_arrays(arrays, message, tmp_path):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=message):
        make_env(tmp_path / "bad.npz")


def test_files_that_cannot_be_read(tmp_path):
    (path := tmp_path / "bad.npz").write_text("1,2\n3,4")
    with pytest.raises(InputError, match=r"not an \.npz file"):
        make_env(path)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**5, 5, 5, 10**5)}
    with ZipFile(path, "w") as archive, archive.open("transition.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match="too large: its arrays need 2,000"):
        make_env(path)
