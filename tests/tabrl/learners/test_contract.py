"""What every named tabular learner must do. A new entry in the registry joins by itself."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl import MarkovGame
from tabrl.engine.batch import Player
from tabrl.engine.match import Match
from tabrl.engine.routes import _kernel, stepper
from tabrl.engine.settings import settings_of
from tabrl.learners import Expected
from tabrl.learners.frozen import Frozen
from tabrl.learners.named import LEARNERS, PARTS
from tabrl.runners.learner_setup import LearnerSetup
from tests.games import random_arrays, train
from tests.learners import tabular_learners
from tests.matrix_games import highs_value

GAMMA, EPSILON = 0.7, 0.6
TRANSITION, REWARD, START, TERMINAL = random_arrays(4, 3, 2, seed=3)
LEGAL = np.array([[1, 1, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]], dtype=bool)
REWARD[~LEGAL] = 9  # a bait
GAME = replace(
    MarkovGame.from_dense(TRANSITION, REWARD, START, TERMINAL),
    legal_row=torch.tensor(LEGAL),
    time_limit=4,
    reward_bounds=(REWARD.min(), REWARD.max()),
)
PLAYED = LEGAL & ~TERMINAL[:, None]

LEARNER_JOBS = {name: {"learner": name} for name in tabular_learners()}
PART_JOBS = {
    f"q with {name}": {"learner": "q", kind: name}
    for kind in ("explorer", "schedule")
    for name, part in PARTS[kind].items()
    if not any(type(getattr(LEARNERS[own](), kind)) is part for own in LEARNER_JOBS)
}
JOBS = LEARNER_JOBS | PART_JOBS


def fixed_point(backup):
    """By value iteration on the dense arrays. Unless Q is joint, the opponent is part of chance."""

    def stage_value(q):
        if backup.joint:
            return highs_value(q)
        q = q.mean(1)
        return q.max() + isinstance(backup, Expected) * EPSILON * (q.mean() - q.max())

    value = np.zeros(len(REWARD))
    for _ in range(20):
        q = REWARD + GAMMA * TRANSITION @ value
        value = np.where(TERMINAL, 0, [stage_value(q[s, legal]) for s, legal in enumerate(LEGAL)])
    return q if backup.joint else q.mean(2)


def match(job, seeds, gammas=(GAMMA,), envs=1):
    learner = LearnerSetup.of(job["learner"], job).learner
    runs = list(product(gammas, seeds))
    settings = {path: [own.value] * len(runs) for path, own in settings_of(learner) if own.numeric}
    players = {
        "row": Player(learner, settings | {"gamma": [gamma for gamma, _ in runs]}),
        "col": Player(Frozen(torch.full((1, 4, 2), 0.5, dtype=torch.float64)), {}),
    }
    return Match(GAME, players, [seed for _, seed in runs], envs)


def advanced(batch, steps, route="eager"):
    batch.advance(steps, stepper(batch, route))
    return batch


@pytest.mark.parametrize("name", LEARNER_JOBS)
def test_it_converges_to_its_own_fixed_point(name):
    keywords = {"gamma": GAMMA, "epsilon": EPSILON, "schedule": "visits", "metrics": []}
    result = train(GAME, name, steps=16_000, eval_every=16_000, num_envs=16, seeds=16, **keywords)
    errors = (result.q.numpy() - fixed_point(LEARNERS[name]().backup))[:, PLAYED]
    assert errors.std(0).max() < 0.12
    assert abs(errors.mean(0)).max() < 0.06
    assert_close(result.policy.sum(2), torch.ones(16, 4, dtype=torch.float64))
    assert not result.policy[:, ~LEGAL].any()


def test_the_fixed_points_are_far_enough_apart_to_tell():
    greedy, on_policy, minimax = (
        fixed_point(LEARNERS[name]().backup)[PLAYED] for name in ("q", "sarsa", "minimax-q")
    )
    assert min(abs(greedy - other).max() for other in (on_policy, minimax.mean(1))) > 0.2


@pytest.mark.parametrize("envs", [1, 3])
@pytest.mark.parametrize("job", JOBS)
def test_a_run_stands_alone_resumes_and_plays_legally(job, envs):
    batch = advanced(match(JOBS[job], [4, 5], [0.5, GAMMA], envs), 30 * envs)
    q, untrained = batch.tables("row")["q"], match(JOBS[job], [5], envs=envs).tables("row")["q"]
    assert not torch.equal(q[2], q[3])
    assert torch.equal(q[3, ~LEGAL], untrained[0, ~LEGAL])

    alone = match(JOBS[job], [5], envs=envs)
    for steps in (7, 16, 30):  # a fresh batch takes over each time
        stopped, alone = advanced(alone, steps * envs), match(JOBS[job], [5], envs=envs)
        alone.restore(stopped.state())
    # Eager `pow` and sums may round differently by a run's place in the batch.
    last = {name: table[3:] for name, table in batch.tables("row").items()}
    assert_close(alone.tables("row"), last, atol=1e-12, rtol=0)


@pytest.mark.parametrize("job", JOBS)
@torch.no_grad()
def test_the_step_exports(job):
    """Tracing fails on a branch on values, a read by the host, or a fixed number of runs."""
    _kernel(match(JOBS[job], [0])).trace()


@pytest.mark.slow
@pytest.mark.parametrize("envs", [1, 3])
@pytest.mark.parametrize("job", JOBS)
def test_compiled_it_agrees_with_eager_and_stands_alone_bit_for_bit(job, envs):
    eager, batch, alone = (
        advanced(match(JOBS[job], seeds, envs=envs), 300, route).tables("row")
        for seeds, route in ((range(19), "eager"), (range(19), "compiled"), ([3], "compiled"))
    )
    assert_close(batch, eager, atol=1e-9, rtol=0)
    assert torch.equal(alone["q"][0], batch["q"][3])
