from dataclasses import replace

import numpy as np
import pytest
import torch

from tabrl import make_env, plan
from tabrl.engine.batch import Player
from tabrl.engine.learner import Observation, Transition
from tabrl.engine.match import Match
from tabrl.learners import TD, Minimax, minimax
from tabrl.learners.frozen import Frozen
from tabrl.solvers import simplex
from tests.games import one_state, random_game, tensor, train
from tests.matrix_games import guarantee, highs_value

ROUTES = {"vertices": (3, 3, "exact"), "pivoting": (5, 4, "exact"), "layer": (3, 4, "cvxpylayers")}


def masked_game(a, b, seats):
    game, rng = random_game(5, a, b), np.random.default_rng(1)
    masks = {}
    for seat, size in zip(("row", "col"), (a, b), strict=True):
        legal = rng.random((5, size)) < 0.6
        legal[np.arange(5), rng.integers(size, size=5)] = True
        masks[f"legal_{seat}"] = torch.tensor(legal) if seat in seats else None
    return replace(game, **masks)


def match(game, seeds, backup=None, **settings):
    settings = {"gamma": 0.9, "q_init": 0, "schedule.alpha": 0.5, "explorer.epsilon": 1} | settings
    settings = {name: [value] * len(seeds) for name, value in settings.items()}
    players = {
        "row": Player(TD(backup=backup or Minimax()), settings),
        "col": Player(Frozen(game.random_policy("col")[None]), {}),
    }
    return Match(game, players, seeds)


def advance(batch, steps):
    """Gives the number of calls."""
    calls = []

    def repeat(count):
        calls.append(count)
        for _ in range(count):
            batch.step(batch.tensors)

    batch.advance(steps, repeat)
    return sum(calls)


@pytest.mark.parametrize("seats", [["row"], ["col"], ["row", "col"]], ids="+".join)
@pytest.mark.parametrize("route", ROUTES)
def test_games_are_solved_over_the_legal_actions(route, seats):
    a, b, solver = ROUTES[route]
    if solver == "cvxpylayers":
        pytest.importorskip("cvxpylayers")
    game = masked_game(a, b, seats)
    rows, cols = (game.legal_actions(seat).numpy() for seat in ("row", "col"))
    # Illegal cells keep their start, which tempts one player in each of the two runs.
    result = train(game, solver=solver, steps=60, alpha=1, epsilon=0.5, q_init=[3, -3], metrics=[])
    assert not result.policy[:, ~rows].any()
    tables = (result.tables[name].numpy() for name in ("q", "policy", "value"))
    for q, policy, values in zip(*tables, strict=True):
        for state, (row, col) in enumerate(zip(rows, cols, strict=True)):
            payoff = q[state][row][:, col]
            assert values[state] == pytest.approx(highs_value(payoff), abs=1e-7)
            assert guarantee(payoff, policy[state, row]) == pytest.approx(values[state], abs=1e-7)


@pytest.mark.parametrize("size", [3, 4])
def test_masks_may_come_with_the_observation_alone(size):
    payoff = np.full((size, size), 9.0)
    payoff[:2, :2], payoff[:2, 2:] = [[2, -1], [-1, 1]], -9
    batch = match(one_state(payoff), [0], **{"schedule.alpha": 1})
    batch.tensors["row/q"][0, 0] = tensor(payoff)
    learner, context = batch.seat("row", batch.bind(batch.tensors, torch.tensor([True])), None)
    zero, legal = torch.zeros(1, 1).long(), (torch.arange(size) < 2)[:, None, None]
    seen = Observation(zero, legal, legal)
    assert learner.policy(context, seen).flatten().tolist() == [0.5, 0.5, 0, 0][:size]
    learner.update(context, Transition(seen, zero, zero, zero + 2.0, seen, zero == 0, zero == 1))
    assert learner.policy(context, seen).flatten().tolist() == pytest.approx(
        [0.4, 0.6, 0, 0][:size]
    )
    assert context["value"].data.item() == pytest.approx(0.2)
    elsewhere = Observation(zero, ~legal)
    assert learner.policy(context, elsewhere)[2:].sum() == 1


def test_a_move_takes_as_many_calls_as_its_game_needs(monkeypatch):
    """Q is at its fixed point, so each move meets the same game."""
    monkeypatch.setattr(simplex, "PIVOTS_PER_CALL", [1])
    for payoff, pivots in (np.arange(16.0).reshape(4, 4), 1), (np.diag([1.0, 2, 3, 4]), 4):
        batch = match(one_state(payoff), [0])
        batch.tensors["row/q"][0, 0] = tensor(payoff)
        assert 5 * pivots <= advance(batch, 5) <= 5 * pivots + 2  # calls come at least in twos
        assert batch.tensors["row/value"].item() == pytest.approx(highs_value(payoff))


def test_the_layer_gets_only_the_games_that_changed(monkeypatch):
    pytest.importorskip("cvxpylayers")
    solved, solve = [], minimax.solve
    monkeypatch.setattr(minimax, "solve", lambda q, by: solved.append(len(q)) or solve(q, by))
    game = make_env("four-cell")
    batch = match(game, [*range(4)], Minimax("cvxpylayers"), **{"schedule.alpha": 0.01})
    batch.tensors["row/q"][:] = plan(game).q
    advance(batch, 150)
    assert 4 <= sum(solved) < 4 * 150 / 20
    for q, value in zip(*(batch.tensors[f"row/{name}"][0] for name in ("q", "value")), strict=True):
        assert value.item() in (0, pytest.approx(highs_value(q.numpy()), abs=1e-8))  # 0 if unseen


@pytest.mark.parametrize("pivots", [1, 3])
def test_waiting_for_other_runs_changes_no_bit(monkeypatch, pivots):
    monkeypatch.setattr(simplex, "PIVOTS_PER_CALL", [pivots])
    batch = match(random_game(3, 5, 5), [*range(30)])
    advance(batch, 60)
    before = {name: table.clone() for name, table in batch.tables("row").items()}
    for _ in range(3):
        batch.step(batch.tensors)
    assert all(torch.equal(table, before[name]) for name, table in batch.tables("row").items())
    for q, value in zip(before["q"][:, 0].numpy(), before["value"][:, 0].tolist(), strict=True):
        assert value == pytest.approx(highs_value(q), abs=1e-7)
