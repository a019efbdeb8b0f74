from dataclasses import replace

import pytest
import torch
from torch.autograd import gradcheck
from torch.testing import assert_close

import tabrl
from tests.games import one_state, random_arrays, random_game, tensor


@pytest.mark.parametrize("gamma", [0.9, 1.0])
def test_plan_passes_gradcheck(gamma):
    transition, reward, start, terminal = random_arrays(3, 2, 2, seed=3)

    def planned(logits, reward):
        game = tabrl.MarkovGame.from_dense(logits.softmax(-1), reward, start, terminal)
        return tabrl.plan(game, gamma)[:2]

    inputs = tensor(transition).log().requires_grad_(), tensor(reward).requires_grad_()
    assert gradcheck(planned, inputs, eps=1e-5, atol=1e-4, fast_mode=True)


def test_a_repeated_game_has_the_gradient_of_one_over_the_discount():
    game = one_state([[2, -1], [-1, 1]], done=False)
    reward = game.reward.clone().requires_grad_()
    value = tabrl.plan(game.replace(reward=reward), 0.999).value
    assert value.item() == pytest.approx(200)
    expected = 1000 * tensor([[0.16, 0.24], [0.24, 0.36]])
    assert_close(torch.autograd.grad(value, reward)[0][0, ..., 0], expected)


def test_a_transition_that_never_happens_has_a_gradient():
    transition = tensor([[1, 0], [0, 1]]).view(2, 1, 1, 2).requires_grad_()
    game = tabrl.MarkovGame.from_dense(transition, tensor([0, 1]).view(2, 1, 1), [1, 0])
    (gradient,) = torch.autograd.grad(tabrl.plan(game, 0.5).value[0], transition)
    assert gradient[0, 0, 0, 1].item() == pytest.approx(0.5 * 2 / (1 - 0.5))


@pytest.mark.parametrize("seat", ["row", "col"])
def test_exploitability_passes_gradcheck(seat):
    game = random_game(4, 3, 3)
    logits = torch.randn(2, 4, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))

    def judged(logits, reward):
        return tabrl.exploitability(game.replace(reward=reward), logits.softmax(-1), 0.9, seat)

    inputs = logits.requires_grad_(), game.reward.clone().requires_grad_()
    assert gradcheck(judged, inputs, eps=1e-5, atol=1e-4, fast_mode=True)


@pytest.mark.parametrize("gamma", [0.9, 1.0])
def test_gradients_are_finite_where_all_is_tied_and_play_never_ends(gamma):
    game = one_state([[0, 0], [0, 0]], done=False)
    reward, policy = game.reward.clone().requires_grad_(), tensor([[0.5, 0.5]]).requires_grad_()
    game = game.replace(reward=reward)
    total = tabrl.plan(game, gamma).value.sum() + tabrl.exploitability(game, policy, gamma)
    assert all(x.isfinite().all() for x in torch.autograd.grad(total, (reward, policy)))


def test_illegal_actions_get_no_gradient():
    game = one_state([[2, -1], [-1, 1], [9, 9]], legal_row=torch.tensor([[True, True, False]]))
    reward = game.reward.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(tabrl.plan(game.replace(reward=reward)).value, reward)
    assert_close(gradient[0, ..., 0], tensor([[0.16, 0.24], [0.24, 0.36], [0, 0]]))


def test_a_long_corridor_where_gmres_gives_up():
    states = torch.arange(400).view(-1, 1, 1, 1)
    reward = torch.ones(states.shape, dtype=torch.float64, requires_grad=True)
    start = torch.eye(400)[0]
    game = tabrl.MarkovGame((states + 1) % 400, reward.detach(), reward, states == 399, start)
    (gradient,) = torch.autograd.grad(tabrl.plan(game, 0.999).value[0], reward)
    assert_close(gradient, 0.999 ** states.double())


def test_what_is_kept_for_backward_does_not_grow_with_the_iterations(four_cell):
    def kept(gamma):
        sizes = []
        game = replace(four_cell, reward=four_cell.reward.clone().requires_grad_())
        with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.numel()), id):
            assert tabrl.plan(game, gamma).value.requires_grad
        return sum(sizes)

    assert kept(0.1) == kept(0.999) < 20 * four_cell.reward.numel()
