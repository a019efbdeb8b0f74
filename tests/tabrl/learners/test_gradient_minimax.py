from functools import partial

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import tabrl
from tabrl import InputError
from tests.games import one_state, random_game, tensor, train

learn = partial(train, learner="gradient-minimax-q", num_envs=256, epsilon=1.0, metrics=[])
PENNIES = [[2, -1], [-1, 1]]


def fork(state, a, b):
    """From 0 a coin leads to state 1, which pays 1, or to state 2, which pays -1."""
    if state == 0:
        return [(0.5, 1, 0, False), (0.5, 2, 0, False)]
    return [(1, state, 1 if state == 1 else -1, True)]


@pytest.mark.parametrize("gradient", ["semi", "residual", "naive-residual"])
def test_one_step_is_the_gradient_worked_by_hand(gradient):
    """Every cell is 1 and pays 1 for ever, so the error is gamma, and the value spreads evenly."""
    game = one_state([[1, 1], [1, 1]], done=False)
    options = {"optimizer": "sgd", "lr": 0.1, "q_init": 1, "num_envs": 1, "batch_size": 1}
    q = learn(game, gradient=gradient, steps=1, **options).q.flatten()
    through_value = 0.1 * 0.9 * 0.9 / 4 if gradient == "naive-residual" else 0
    assert_close(q.sort().values, tensor([1, 1, 1, 1.09]) - through_value)


@pytest.mark.parametrize(
    ("gradient", "worth"), [("semi", 1), ("residual", 1), ("naive-residual", 0.5)]
)
def test_one_draw_biases_the_residual_gradient_and_two_do_not(gradient, worth):
    """With one draw, the least of `w**2 + (1 - w)**2` is found, though state 1 is worth 1."""
    game = tabrl.MarkovGame.from_rules(fork, 0, (1, 1))
    options = {"optimizer": "sgd", "lr": 1, "lr_decay": 0.2, "num_envs": 16, "batch_size": 16}
    result = learn(game, gradient=gradient, gamma=1, steps=4000, seeds=200, **options)
    assert result.q[:, game.index(1)].mean() == pytest.approx(worth, abs=0.08)


@pytest.mark.parametrize(
    "options", [{}, {"gradient": "residual"}, {"network": "mlp", "solver": "exact"}], ids=str
)
def test_it_finds_the_planners_answer(options):
    game = one_state(PENNIES, done=False)
    result = learn(game, gamma=0.5, lr=0.1, steps=256 * 100, **options)
    assert_close(result.q[0], tabrl.plan(game, 0.5).q, atol=0.03, rtol=0)
    assert_close(result.policy[0, 0], tensor([0.4, 0.6]), atol=0.01, rtol=0)


def test_illegal_actions_are_neither_played_nor_backed_up():
    legal = torch.tensor([[True, True, False]])
    game = one_state([*PENNIES, [0, 0]], done=False, legal_row=legal)
    result = learn(game, gamma=0.5, lr=0.2, q_init=3, epsilon=0.5, steps=256 * 100, solver="exact")
    assert_close(result.q[0, 0], tensor([[2.2, -0.8], [-0.8, 1.2], [3, 3]]), atol=0.1, rtol=0)
    assert result.policy[0, 0, 2] == 0


def test_it_acts_on_what_it_has_learned():
    game = one_state([[0, 0], [1, 1]])
    result = learn(game, epsilon=0.2, steps=256 * 10, metrics=["mean_return"], solver="exact")
    assert result.runs[0]["mean_return"] == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("options", [{"gradient": "residual"}, {"network": "mlp"}], ids=str)
def test_a_run_does_not_depend_on_its_neighbours(options):
    options |= {"episodes": 12, "num_envs": 2, "batch_size": 6, "solver": "exact", "epsilon": 0.9}
    many = learn(random_game(4, 2, 3), seeds=3, lr=[0.01, 0.1], eval_every=12, **options)
    alone = learn(random_game(4, 2, 3), seeds=[2], lr=0.1, eval_every=5, **options)
    assert_close(alone.q[0], many.q[-1], atol=1e-5, rtol=0)
    assert not torch.allclose(many.q[-2], many.q[-1])


def test_a_given_module_is_the_start_of_every_run_and_is_left_alone():
    module = nn.Sequential(nn.Embedding(1, 4), nn.Dropout(), nn.Unflatten(1, (2, 2)))
    start = module[0].weight.detach().clone().view(2, 2)
    result = learn(one_state(PENNIES), network=module, lr=[0, 0.1], steps=256, solver="exact")
    assert_close(result.q[0, 0], start.double())
    assert_close(
        (result.q[1, 0] - start).abs(), torch.full((2, 2), 0.1).double(), atol=1e-4, rtol=0
    )
    assert torch.equal(module[0].weight.view(2, 2), start)


def test_a_loaded_network_plays_continuous_observations(tmp_path):
    options = {"network": "mlp", "hidden": 4, "num_envs": 1, "batch_size": 8, "out": tmp_path}
    result, loaded = learn("CartPole-v1", steps=32, **options), tabrl.load(tmp_path)
    assert tabrl.evaluate(loaded, episodes=2) == tabrl.evaluate(result, episodes=2)


def test_a_folder_never_runs_the_network_that_it_names(tmp_path):
    code = tmp_path / "net.py"
    code.write_text("import torch\nmake = lambda layout: torch.nn.Linear(4, 2)")
    learn("CartPole-v1", network=f"{code}:make", steps=2, num_envs=1, out=tmp_path / "run")
    code.write_text("raise SystemExit")
    with pytest.raises(InputError, match="needs your own"):
        tabrl.load(tmp_path / "run").act([0, 0, 0, 0])


def test_an_explorer_with_memory_counts_its_visits():
    result = train(one_state(PENNIES), "gradient-minimax-q", explorer="ucbq", steps=9, num_envs=3)
    assert result.tables["visits"].sum() == 9


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("four-cell", {"network": nn.Embedding(12, 4)}, r"must give \[batch, 3, 3\]"),
        ("four-cell", {"network": nn.ReLU()}, "with parameters"),
        ("four-cell", {"network": 3}, "must be an nn.Module"),
        ("four-cell", {"batch_size": 0}, "batch_size"),
        ("CartPole-v1", {}, "need a network"),
    ],
)
def test_bad_input(env, options, message):
    with pytest.raises(InputError, match=message):
        learn(env, steps=256, **options)


@pytest.mark.slow
def test_four_cell():
    result = train("four-cell", "gradient-minimax-q", seeds=8)
    assert result.curves["exploitability"][:, -1].max() < 0.02
