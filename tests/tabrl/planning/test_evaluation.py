from itertools import product

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl import InputError, best_response, exploitability, outcome_rates, plan
from tabrl.planning import evaluation
from tests.games import one_state, random_arrays, random_game, tensor


def policy_value(arrays, row, col, gamma):
    transition, reward, _, terminal = arrays
    play = row[:, :, None] * col[:, None] * ~terminal[:, None, None]
    flow = np.einsum("sab,sabt->st", play, transition)
    return np.linalg.solve(np.eye(len(flow)) - gamma * flow, (play * reward).sum((1, 2)))


@pytest.mark.parametrize("gamma", [0, 0.9, 1])
def test_the_best_response_beats_every_pure_policy(gamma):
    arrays = random_arrays(4, 2, 3)
    row = np.random.default_rng(0).dirichlet([1, 1], size=4)
    replies = [np.eye(3)[list(actions)] for actions in product(range(3), repeat=4)]
    worst = np.min([policy_value(arrays, row, col, gamma) for col in replies], axis=0)
    found = best_response(random_game(4, 2, 3), row, gamma)
    np.testing.assert_allclose(found.value, worst, atol=1e-9)
    np.testing.assert_allclose(policy_value(arrays, row, found.policy.numpy(), gamma), worst)


def test_exploitability_by_hand():
    game = one_state([[2, -1], [-1, 1]], done=False)  # worth 0.2 a move
    policies = [[[1, 0]], [[0.5, 0.5]], [[0.4, 0.6]]]
    assert_close(exploitability(game, policies, 0.5), tensor([2.4, 0.4, 0]))
    assert_close(exploitability(game, policies, 0.5, seat="col"), tensor([3.6, 0.6, 0]))


def test_optimal_policies_cannot_be_exploited(device):
    game = random_game(6, 4, 3).to(device)
    best = plan(game, 0.95)
    assert exploitability(game, best.row, 0.95) < 1e-8
    assert exploitability(game, best.col, 0.95, seat="col") < 1e-8
    assert exploitability(game, best.row.roll(1, -1), 0.95) > 0.1


def test_batches_of_any_shape(four_cell, monkeypatch):
    policies = torch.randn(2, 5, 12, 3, generator=torch.Generator().manual_seed(0)).softmax(-1)
    alone = torch.stack([exploitability(four_cell, policy) for policy in policies.flatten(0, 1)])
    monkeypatch.setattr(evaluation, "CHUNK_ENTRIES", 1000)
    assert_close(exploitability(four_cell, policies), alone.view(2, 5))


def test_optimal_play_against_random(four_cell):
    win, loss, draw, _ = outcome_rates(four_cell, plan(four_cell).row, torch.ones(12, 3) / 3)
    assert 100 * win / (win + loss) == pytest.approx(70.60, abs=0.005)
    assert win + loss + draw == pytest.approx(1)


def test_rates_by_hand():
    rates = outcome_rates(one_state([[1, -2], [0, 3]]), [[[0.2, 0.8]], [[1, 0]]], [[0.5, 0.5]])
    assert_close(torch.stack(rates), tensor([[0.5, 0.5], [0.1, 0.5], [0.4, 0], [0, 0]]))


def test_play_that_never_ends_is_counted():
    assert outcome_rates(one_state([[0]], done=False), [[1]], [[1]]).unfinished == 1


def test_bad_policies(four_cell):
    with pytest.raises(InputError, match=r"policy must be \[..., 12, 3\], not \[12, 2\]"):
        exploitability(four_cell, torch.ones(12, 2) / 2)
    with pytest.raises(InputError, match=r"policy\[0\] sum to 3, not 1"):
        exploitability(four_cell, torch.ones(12, 3))
