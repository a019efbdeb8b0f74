import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tabrl
from tabrl.planning.elimination import Elimination, elimination


@pytest.mark.parametrize(("states", "ways"), [(1, 1), (2, 5), (30, 1), (40, 3), (300, 2)])
def test_it_agrees_with_a_dense_solve(states, ways, device):
    rng = np.random.default_rng(states)
    next_state = (np.arange(states)[:, None] + rng.integers(-4, 5, (states, ways))) % states
    flow, income = 0.99 * rng.dirichlet(np.ones(ways), (5, states)), rng.normal(size=(5, states))
    dense = (flow[..., None] * np.eye(states)[next_state]).sum(2)
    expected = np.linalg.solve(np.eye(states) - dense, income[..., None])[..., 0]
    next_state, flow, income = (torch.tensor(x, device=device) for x in (next_state, flow, income))
    assert_close(elimination(next_state).accumulated(flow, income).cpu().numpy(), expected)


def test_a_pattern_that_fills_in_is_declined():
    generator = torch.Generator().manual_seed(0)
    assert elimination(torch.randint(500, (500, 8), generator=generator)) is None


def test_a_batch_of_policies_on_an_mdp_takes_one_solve(monkeypatch):
    pytest.importorskip("gymnasium")
    game, solve, solves = tabrl.make_env("FrozenLake-v1"), Elimination.accumulated, []
    monkeypatch.setattr(Elimination, "accumulated", lambda *x: solves.append(1) or solve(*x))
    policies = torch.rand(20, *game.shape[:2], generator=torch.Generator().manual_seed(0))
    policies = (9 * policies).softmax(-1)
    alone = [tabrl.best_response(game, policy, 0.99).value for policy in policies]
    assert_close(tabrl.best_response(game, policies, 0.99).value, torch.stack(alone))
    assert len(solves) == 1
