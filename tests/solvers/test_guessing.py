import numpy as np
import torch

from tabrl.solvers import solve
from tabrl.solvers.guessing import guessed
from tests.matrix_games import gap, gaussian, unit


def test_a_guess_is_right_just_when_the_actions_stay_or_are_a_saddle_point():
    rng = np.random.default_rng(0)
    games = gaussian(rng, 500, 4, 3)
    changed = unit(games + 0.5 * gaussian(rng, 500, 4, 3))
    before, after = solve(games), solve(changed)
    row, col, wrong = guessed(torch.tensor(changed).movedim(0, -1), before.row.T, before.col.T)

    used, using = (torch.cat([found.row, found.col], 1) > 0 for found in (before, after))
    stay, saddle = (used == using).all(1), using.sum(1) == 2
    assert all(case.any() for case in (stay & ~saddle, saddle & ~stay, ~stay & ~saddle))
    assert torch.equal(~wrong, stay | saddle)
    assert gap(changed, row.T, col.T)[~wrong.numpy()].max() <= 1e-10
