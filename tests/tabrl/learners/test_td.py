from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl import ConvergenceError, InputError, MarkovGame, make_env, plan
from tabrl.engine.batch import Player
from tabrl.engine.match import Match
from tabrl.learners import (
    TD,
    Backup,
    Changes,
    Constant,
    Explorer,
    Learner,
    Minimax,
    Observation,
    Schedule,
)
from tabrl.learners.collisions import merged_change
from tabrl.solvers import UnsolvedGameError, simplex
from tests.games import one_state, random_game, tensor, train
from tests.matrix_games import guarantee, highs_value


def recorded(backup):
    """A learner that also lists the moves of its first run."""
    moves = []

    class Recording(TD):
        def update(self, context, move):
            live = context["q"].live
            if live is None or live[0]:
                parts = move.before.state, *move[1:4], move.after.state, move.terminated
                moves.append([part[0, 0].item() for part in parts])
            super().update(context, move)

    return Recording(backup=backup), moves


@pytest.mark.parametrize(
    ("game", "solver"),
    [
        (make_env("four-cell"), "exact"),
        (random_game(4, 5, 4), "exact"),
        (random_game(4, 2, 4), "cvxpylayers"),
    ],
    ids=["vertices", "pivoting", "layer"],
)
@pytest.mark.parametrize("seat", ["row", "col"])
def test_minimax_q_is_littmans_update(game, solver, seat):
    if solver == "cvxpylayers":
        pytest.importorskip("cvxpylayers")
    learner, moves = recorded(Minimax(solver))
    result = train(
        game, learner, seat=seat, steps=200, eval_every=200, seeds=3, alpha=0.7, q_init=0.5
    )
    q = np.full(game.seen_from(seat).shape, 0.5)
    for state, a, b, reward, after, done in moves:
        target = reward + (0 if done else 0.9 * highs_value(q[after]))
        q[state, a, b] += 0.7 * (target - q[state, a, b])
    assert len(moves) == 200
    np.testing.assert_allclose(result.q[0], q, atol=1e-7)
    values = [highs_value(matrix) for matrix in q]
    np.testing.assert_allclose(guarantee(q, result.policy[0]), values, atol=1e-7)


def test_q_is_watkins_update():
    learner, moves = recorded(TD().backup)
    result = train(random_game(4, 3, 2), learner, steps=200, alpha=0.3, gamma=0.8)
    q = np.zeros((4, 3))
    for state, a, _, reward, after, done in moves:
        q[state, a] += 0.3 * (reward + 0.8 * (not done) * q[after].max() - q[state, a])
    np.testing.assert_allclose(result.q[0], q)


@pytest.mark.parametrize(
    ("done", "time_limit", "target"), [(False, 1, 10), (True, None, 1), (True, 1, 1)]
)
def test_only_a_true_end_stops_the_bootstrap(done, time_limit, target):
    game = one_state([[1]], done, time_limit=time_limit)
    result = train(game, "q", steps=1, alpha=1, gamma=0.9, q_init=10)
    assert result.q.item() == pytest.approx(target)
    assert result.runs[0]["mean_return"] == 1


def test_three_hits_on_one_cell():
    assert train(one_state([[1]]), "q", steps=3, num_envs=3, alpha=0.5).q.item() == 0.875


def test_hits_move_a_cell_to_their_mean_target():
    rows, actions = torch.tensor([[4, 4, 4, 2], [0, 0, 1, 0]]).view(2, 1, 4, 1)
    errors = tensor([1, 3, 5, 7]).view(1, 4, 1)
    change = merged_change(Changes((rows, actions), errors, errors), torch.full_like(errors, 0.5))
    assert change.flatten().tolist() == [1.5, 1.5, 2.5, 3.5]


def test_envs_draw_their_own_moves():
    result = train(one_state([[1]] * 8), "q", steps=64, num_envs=64, alpha=1, epsilon=1)
    assert (result.q == 1).all()


@pytest.mark.parametrize(
    ("schedule", "left"),
    [
        ({"schedule": "decay", "alpha": 0.5, "decay": 0.5}, 0.5 * 0.75 * 0.875),
        ({"schedule": "visits", "alpha": 0.5, "power": 1}, 0.5 * 0.75 * (5 / 6)),
    ],
)
def test_schedules(schedule, left):
    assert train(one_state([[1]]), "q", steps=3, **schedule).q.item() == pytest.approx(1 - left)


def test_small_steps_do_not_stall():
    game = one_state([[1]], done=False)
    result = train(game, "q", steps=10, alpha=1e-4, gamma=0.99, q_init=97)
    assert result.q.item() == pytest.approx(100 - 3 * (1 - 1e-6) ** 10, abs=1e-10)


def seated(q, epsilon):
    settings = {"gamma": [0.9], "q_init": [0], "explorer.epsilon": [epsilon]}
    match = Match(one_state([[0]] * len(q)), {"row": Player(TD(), settings)}, [0], envs=20_000)
    match.tensors["row/q"][0, 0] = tensor(q)
    return match.seat("row", match.memory, match.stream(match.tensors))


@pytest.mark.parametrize(("epsilon", "shares"), [(0, [0.5, 0, 0.5]), (0.3, [0.45, 0.1, 0.45])])
def test_ties_are_broken_at_random(epsilon, shares):
    learner, context = seated([2, 1, 2], epsilon)
    actions = learner.act(context, Observation(torch.zeros(20_000, 1).long()))
    assert (actions.flatten().bincount() / 20_000).tolist() == pytest.approx(shares, abs=0.015)


def test_illegal_actions_are_neither_taken_nor_bootstrapped():
    learner, context = seated([9, 1, 0, 0, 5, 0], epsilon=0.5)
    legal = torch.tensor([0, 1, 0, 0, 1, 0]).bool().view(6, 1, 1)
    view = learner.view(context, Observation(torch.zeros(1, 1).long(), legal))
    assert view.behaviour.flatten().tolist() == [0, 0.25, 0, 0, 0.75, 0]
    assert learner.backup.value(view).item() == 5


def test_minimax_q_reproduces_the_independent_simulation():
    """The medians of 16 seeds from a separate scalar implementation, at the paper's settings."""
    keywords = {"steps": 10**6, "seeds": 16, "alpha": 0.001, "epsilon": 1, "route": "compiled"}
    for opponent, q_error, exploitability in [("random", 1.47, 0.040), ("optimal", 78.3, 0.31)]:
        curves = train("four-cell", opponent=opponent, **keywords).curves
        assert curves["q_error"][:, -1].median() == pytest.approx(q_error, rel=0.05)
        assert curves["exploitability"][:, -1].median() == pytest.approx(exploitability, abs=0.01)


def test_the_defaults_learn_four_cell():
    result = train("four-cell", seeds=8, route="compiled")
    assert result.curves["exploitability"][:, -1].median() < 0.1


def test_q_converges_on_an_mdp():
    game = random_game(4, 2, 1)
    result = train(game, "q", steps=40_000, num_envs=32, schedule="visits", epsilon=1, gamma=0.7)
    assert_close(result.q[0], plan(game, 0.7).q[..., 0], atol=0.1, rtol=0)


def test_a_game_that_the_step_did_not_solve_is_reported(monkeypatch):
    monkeypatch.setattr(simplex, "PIVOT_LIMIT", 1 / 8)
    with pytest.raises(UnsolvedGameError, match=r"runs \[0"):
        train(random_game(3, 4, 4), steps=100, alpha=1, metrics=[])


@dataclass
class Overshoot(Schedule):
    def step_size(self, context, changes):
        return tensor(1e200)


def test_divergence_is_reported():
    with pytest.raises(ConvergenceError, match="no longer finite"):
        train(one_state([[1]]), "q", schedule=Overshoot(), steps=5)


@dataclass
class Softmax(Explorer):
    temperature: float = 0.0

    def probabilities(self, view):
        return (view.q / self.temperature).softmax(0)


def test_a_faulty_explorer_is_reported():
    with pytest.raises(ConvergenceError, match="NaN"):
        train("four-cell", "q", explorer=Softmax(), steps=5)
    with pytest.raises(InputError, match=r"must give \[actions, envs, runs\]"):
        train("four-cell", "minimax-q", explorer=Softmax(), steps=5)


@dataclass
class Expected(Backup):
    trust: float = 1.0

    def value(self, view):
        return self.trust * (view.behaviour * view.q).sum(0)


def test_a_users_part_sweeps_its_own_settings():
    game = one_state([[1], [1]], done=False)
    learner = TD(backup=Expected(), schedule=Constant(1.0), gamma=0.5)
    result = train(game, learner, steps=200, epsilon=1, trust=[1, 0.5])
    assert_close(result.q[:, 0, 0], tensor([2, 4 / 3]))


@dataclass
class Imitator(Learner):
    """Plays what the other player played last."""

    def init(self, layout):
        return {"last": layout.table(layout.states, dtype=torch.int64)}

    def policy(self, context, observation):
        actions = torch.arange(context.layout.actions)[:, None, None]
        return (actions == context["last"][observation.state]).double()

    def update(self, context, transition):
        context["last"][transition.before.state] = transition.other_action


def test_a_learner_needs_no_parts():
    result = train(one_state([[0] * 3] * 3), Imitator(), opponent=[[0, 0, 1]], steps=2)
    assert result.policy.tolist() == [[[0, 0, 1]]]


def test_episodes_stand_in_for_steps():
    game = MarkovGame.from_rules(lambda *_: [(0.2, 0, 1, True), (0.8, 0, 0, False)], 0, 1)
    result = train(game, "q", schedule="visits", episodes=7, eval_every=2, seeds=6)
    assert result.steps.tolist() == [2, 4, 6, 7]
    assert (result.curves["mean_return"] == 1).all()
    assert len(result.tables["updates"].unique()) > 1
    timed = train(
        replace(game, done=game.done & False, time_limit=3), "q", schedule="visits", episodes=7
    )
    assert timed.tables["updates"].item() == 21


def test_an_episode_that_never_ends_is_reported(monkeypatch):
    monkeypatch.setattr("tabrl.engine.match.LONGEST_EPISODE", 100)
    game = MarkovGame.from_rules(lambda s, a, b: [(1, s, 0, b == 1)], 0, 2)
    with pytest.raises(ConvergenceError, match="has not ended"):
        train(game, "q", opponent=[[1, 0]], episodes=1)
