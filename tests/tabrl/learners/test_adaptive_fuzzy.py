from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

import tabrl
from tabrl import InputError
from tests.games import tensor, train


class Line(gymnasium.Env):
    """One action. It shows `draw(dice)`, pays `pay` of that, and ends unless it `goes_on`."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,), np.float64)
    action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, draw, pay, goes_on=False):
        self.draw, self.pay, self.goes_on = draw, pay, goes_on

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.draw(self.np_random)
        return np.array([self.x]), {}

    def step(self, action):
        return np.array([0.25]), self.pay(self.x), not self.goes_on, False, {}


learn = partial(train, learner="adaptive-fuzzy-q", metrics=[])


def knots(result, run=0):
    return result.sets(run)[0].knots().detach()


@pytest.mark.parametrize("residual", [0, 1])
def test_one_step_is_the_gradient_worked_by_hand(residual):
    """From 0.75 to 0.25, the table becomes [1, 3] / 8. Q is linear, with slope 1/4 between them."""
    env = Line(lambda dice: 0.75, lambda x: 1.0, goes_on=True)
    options = {"optimizer": "sgd", "lr": 0.1, "alpha": 0.5, "gamma": 0.5, "residual": residual}
    result = learn(env, sets=2, steps=1, **options)
    error = 1 + 0.5 * 3 / 16 - 5 / 16
    shift = -0.1 * error * (1 - 0.5 * residual) / 4
    stretch = 0.1 * error * (0.25 - 0.5 * residual * 0.75) / 4  # the lower knot moves down
    assert_close(knots(result), tensor([shift + 1 - np.exp(stretch), shift + 1]))


def test_coverage_finds_the_quantiles_of_inputs_that_no_set_reached():
    env = Line(lambda dice: dice.uniform(0.6, 1), lambda x: np.sin(1000 * x))
    options = {"sets": [[0, 0.2, 0.4]], "lr": 0.05, "lr_decay": 0.05, "num_envs": 16}
    forgetful = partial(torch.optim.Adam, betas=(0.5, 0.9))
    result = learn(env, optimizer=forgetful, coverage=[0, 50], steps=16 * 120, **options)
    assert_close(knots(result, 0), tensor([0, 0.2, 0.4]))
    assert_close(knots(result, 1), tensor([0.6, 0.8, 1]), atol=0.06, rtol=0)


def test_the_error_alone_moves_a_peak_to_the_kink():
    env = Line(lambda dice: dice.uniform(0, 1), lambda x: abs(x - 0.7))
    options = {"sets": [[0, 0.4, 1]], "coverage": 0, "lr_decay": 0.01, "num_envs": 16}
    result = learn(env, lr=[0, 0.02], steps=16 * 120, **options)
    assert knots(result, 1)[1] == pytest.approx(0.7, abs=0.04)


@pytest.mark.parametrize("shape", ["triangular", "trapezoidal", "gaussian"])
def test_at_rest_it_is_plain_fuzzy_q_learning(shape):
    options = {"shape": shape, "alpha": 0.3, "epsilon": 0.1, "steps": 12}
    plain = train("MountainCar-v0", "ucb-fuzzy-q", preset="blended", c=0, **options)
    resting, moving = learn("MountainCar-v0", lr=[0, 0.1], **options).q
    assert_close(resting, plain.q[0])
    assert not torch.allclose(moving, resting)


def test_a_folder_shows_the_sets_moving_and_gives_them_back(tmp_path):
    result = learn("MountainCar-v0", steps=10, eval_every=5, lr=0.1, out=tmp_path, report=True)
    (events,) = (tmp_path / "tensorboard").iterdir()
    board = EventAccumulator(str(events)).Reload()
    assert {"learner/loss", "learner/gradient_norm"} <= {*board.Tags()["scalars"]}
    first, last = (point.value for point in board.Scalars("learner_sets/0/1"))
    assert first != last == pytest.approx(knots(tabrl.load(tmp_path))[1].item())
    before, after = (board.Images(f"learner_pictures/{tag}")[0] for tag in ("sets", "sets_learned"))
    assert before.encoded_image_string != after.encoded_image_string
    assert_close(knots(tabrl.load(tmp_path)), knots(result))


def test_bad_input():
    with pytest.raises(InputError, match="rules='blend'"):
        learn("MountainCar-v0", rules="strongest", steps=1)
    with pytest.raises(InputError, match="no fuzzy sets"):
        train("four-cell", steps=1).sets()
