import pytest
import torch
from torch.testing import assert_close

from tabrl import InputError, exploitability, make_env, plan
from tests.games import tensor

PAYOFF = [[2, -1], [-1, 1]]  # of value 0.2


@pytest.mark.parametrize("recall", [False, True])
@pytest.mark.parametrize(("rounds", "worth"), [(None, 10), (1, 1), (3, 1 + 0.9 + 0.81)])
def test_each_round_is_worth_the_matrix_games_value(rounds, worth, recall):
    game = make_env("matrix", payoff=PAYOFF, rounds=rounds, recall=recall)
    best = plan(game, 0.9)
    assert float(best.value @ game.start) == pytest.approx(0.2 * worth)
    assert_close(best.row, tensor([0.4, 0.6]).expand_as(best.row))


def test_recall_shows_the_last_round():
    game = make_env("rock-paper-scissors", recall=True)
    assert game.states[game.next_state[0, 1, 0, 0]] == "after paper,rock"
    assert game.reward[:, 1, 0].eq(1).all()
    (mirror,) = game.symmetries
    assert game.states[mirror.states[game.index("after paper,rock")]] == "after rock,paper"


def test_a_habit_loses_every_round():
    assert exploitability("matching-pennies", [[1, 0]], 0.9).item() == pytest.approx(10)


def test_the_payoff_keeps_its_gradient():
    payoff = tensor(PAYOFF).requires_grad_()
    plan(make_env("matrix", payoff=payoff, rounds=1)).value.backward()
    assert_close(payoff.grad, tensor([[0.16, 0.24], [0.24, 0.36]]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "missing a required argument: 'payoff'"),
        ({"payoff": [1, 2]}, "must be a matrix"),
        ({"payoff": [[torch.nan]]}, "finite"),
        ({"payoff": PAYOFF, "actions": ["a", "a"]}, "name each row and column"),
        ({"payoff": PAYOFF, "rounds": 0}, "rounds should be"),
        ({"payoff": PAYOFF, "rounds": 10**9}, "too large"),
    ],
)
def test_bad_games(options, message):
    with pytest.raises(InputError, match=message):
        make_env("matrix", **options)
