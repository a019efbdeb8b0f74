from itertools import product

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tabrl
from tabrl import InputError, MarkovGame, best_response, exploitability, outcome_rates, plan
from tabrl.solvers import solve
from tests.games import one_state, random_arrays, tensor, train
from tests.matrix_games import highs_value

ROW = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 1], [0, 0, 0]], dtype=bool)  # the last is terminal
COL = np.array([[0, 1, 1, 0], [1, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 0]], dtype=bool)


def masked_game(seed=0, junk=np.nan):
    transition, reward, start, terminal = random_arrays(4, 3, 4, seed)
    illegal = ~(ROW[:, :, None] & COL[:, None])
    reward[illegal] = junk
    if np.isnan(junk):
        transition[illegal] = 0
    return MarkovGame.from_dense(transition, reward, start, terminal, legal_row=ROW, legal_col=COL)


def by_value_iteration(seed, stage_value, sweeps=25):
    transition, reward, *_ = random_arrays(4, 3, 4, seed)
    value = np.zeros(4)
    for _ in range(sweeps):
        q = reward + 0.4 * transition @ value
        value[:3] = [stage_value(s, q[s][ROW[s]][:, COL[s]]) for s in range(3)]
    return value


@pytest.mark.parametrize(("seed", "junk"), [(0, np.nan), (1, 1e30), (2, -1e30)])
def test_planning_leaves_them_out(seed, junk):
    game = masked_game(seed, junk)
    best = plan(game, 0.4)
    expected = by_value_iteration(seed, lambda _, q: highs_value(q))
    np.testing.assert_allclose(best.value, expected, atol=1e-8)
    assert not best.row[:3][~ROW[:3]].any()
    assert not best.col[:3][~COL[:3]].any()
    assert_close(solve(best.q).value, best.value)
    assert exploitability(game, best.row, 0.4) < 1e-8
    assert exploitability(game, best.col, 0.4, seat="col") < 1e-8

    reply = best_response(game, game.random_policy(), 0.4)
    expected = by_value_iteration(seed, lambda _, q: q.mean(0).min())
    np.testing.assert_allclose(reply.value, expected, atol=1e-8)
    assert not reply.policy[:3][~COL[:3]].any()


def test_an_illegal_way_to_go_on_for_ever_does_not_count():
    game = MarkovGame.from_dense(
        [[[[1, 0]], [[0, 1]]]] * 2, [[[1], [2]]] * 2, [1, 0], [0, 1], legal_row=[[0, 1]] * 2
    )
    assert plan(game, gamma=1).value[0] == 2


def test_rules_are_asked_only_about_legal_moves():
    def step(pile, take, guess):
        assert max(take, guess) <= pile
        yield 1, pile - take, -1 if take == guess else take, take == pile

    game = MarkovGame.from_rules(step, 2, [1, 2, 3], legal=lambda n: [range(1, n + 1)] * 2)
    assert game.states == [2, 1]
    assert game.legal_row.tolist() == game.legal_col.tolist() == [[1, 1, 0], [1, 0, 0]]
    assert plan(game, 1).value.tolist() == pytest.approx([-0.4, -1])
    rates = outcome_rates(game, game.random_policy(), game.random_policy("col"))
    assert (rates.win, rates.loss) == (0.25, 0.75)
    with pytest.raises(InputError, match=r"row plays 3 in state 2, where that is illegal"):
        outcome_rates(game, torch.ones(2, 3) / 3, game.random_policy("col"))
    with pytest.raises(InputError, match=r"legal\(2\) must give .* its actions, \[1, 2, 3\]"):
        MarkovGame.from_rules(step, 2, [1, 2, 3], legal=lambda n: ([1], [0]))
    with pytest.raises(InputError, match=r"legal\(2\) must return \(row actions"):
        MarkovGame.from_rules(step, 2, [1, 2, 3], legal=lambda n: [1, 2])


def test_bad_masks():
    with pytest.raises(InputError, match="legal_col leaves no action in state 0"):
        one_state([[1, 2]], legal_col=[[0, 0]])
    with pytest.raises(InputError, match=r"legal_row must have shape \[1, 1\]"):
        one_state([[1, 2]], legal_row=[[1, 0]])
    with pytest.raises(InputError, match="only true and false"):
        one_state([[1, 2]], legal_col=[[1, 2]])
    assert one_state([[1, 2]], legal_col=[[1, 1]]).legal_col is None


def test_only_legal_actions_are_chosen_and_bootstrapped_from():
    # Q starts at 9 and alpha is 1, so the legal cells end at 1 + 0.8 * 5 and 0 + 0.8 * 5.
    game = one_state([[9], [0], [0], [0], [1], [0]], done=False, legal_row=[[0, 1, 0, 0, 1, 0]])
    result = train(game, "q", steps=300, gamma=0.8, alpha=1, q_init=9, epsilon=0.5)
    assert_close(result.q[0, 0], tensor([9, 4, 9, 9, 5, 9]))
    assert result.policy[0, 0].tolist() == [0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(("seat", "opponent"), [*product(["row", "col"], ["random", "self"])])
def test_neither_seat_ever_plays_one(seat, opponent, tmp_path):
    game = masked_game(junk=1e30)
    result = train(game, "q", opponent=opponent, seat=seat, steps=40, seeds=16, out=tmp_path)
    result = tabrl.load(tmp_path)
    assert result.q.abs().max() < 100
    assert max(abs(run["mean_return"]) for run in tabrl.evaluate(result, 20)) < 100
    for side in (result, result.opponent):
        assert not side.policy[:, ~result.game.legal_actions(side.seat)].any()
