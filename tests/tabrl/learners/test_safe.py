from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl import InputError, MarkovGame, best_response, make_env, plan
from tabrl.games import Symmetry
from tabrl.learners.safe import SafeTD
from tabrl.learners.tallies import Tally
from tests.games import one_state, random_arrays, random_game, shapley, tensor, train

FAST = {"num_envs": 32, "seeds": 3, "eval_every": 10**6}


def tallies(result):
    return Tally.unpacked(result.tables["tallies"].movedim(-1, 0))


def recorded():
    """A learner that also lists the moves of its first run."""
    moves = []

    @dataclass
    class Recording(SafeTD):
        def update(self, context, move):
            live = context["q"].live
            if live is None or live[0]:
                parts = move.before.state, *move[1:4], move.after.state, move.terminated
                moves.extend(zip(*(part[:, 0].tolist() for part in parts), strict=True))
            super().update(context, move)

    return Recording(), moves


def with_images(game, moves):
    yield from moves
    for states, row, col, swaps in game.symmetries:
        for state, a, b, reward, after, done in moves:
            a, b = int(row[a]), int(col[b])
            own = (b, a, -reward) if swaps else (a, b, reward)
            yield int(states[state]), *own, int(states[after]), done


TALLIED = {
    "four-cell": make_env("four-cell"),
    "soccer with states that mirror themselves": make_env("soccer", rows=3, columns=2),
    "more next states than places": random_game(7, 2, 2),
}


@pytest.mark.parametrize("seat", ["row", "col"])
@pytest.mark.parametrize("envs", [1, 24])
@pytest.mark.parametrize("name", TALLIED)
def test_every_move_and_its_images_are_tallied(name, envs, seat):
    game, (learner, moves) = TALLIED[name], recorded()
    steps = 60 if envs == 1 else 10 * envs
    result = train(game, learner, seat=seat, steps=steps, num_envs=envs, seeds=2, metrics=[])
    assert len(moves) >= steps
    tally = tallies(result)
    tries, rewards = np.zeros((2, *result.q.shape[1:]))
    arrivals = {cell: Counter() for cell in np.ndindex(tries.shape)}
    for state, a, b, reward, after, done in with_images(game.seen_from(seat), moves):
        tries[state, a, b] += 1
        rewards[state, a, b] += reward
        arrivals[state, a, b].update([] if done else [after])
    np.testing.assert_array_equal(tally.tries[0], tries)
    np.testing.assert_allclose(tally.reward_sum[0], rewards, atol=1e-12)
    for cell, seen in arrivals.items():
        unlisted, states, counts = (field[..., 0, *cell].tolist() for field in tally[3:])
        listed = {state: count for state, count in zip(states, counts, strict=True) if count}
        assert listed.items() <= seen.items()
        assert len(listed) == min(len(seen), 4)
        assert unlisted + sum(listed.values()) == seen.total()


def test_it_solves_four_cell_against_an_opponent_that_avoids_most_actions(four_cell):
    keywords = FAST | {"opponent": "optimal", "steps": 9600}
    safe = train(four_cell, SafeTD(), **keywords)
    assert safe.curves["exploitability"].max() < 0.015
    untried = tallies(safe).tries == 0
    assert untried.any()
    assert safe.q[untried].unique().tolist() == pytest.approx([-10])
    one_seat = train(replace(four_cell, symmetries=()), SafeTD(), **keywords)
    assert one_seat.curves["exploitability"].min() > 0.2


@pytest.mark.parametrize("declared", [True, False])
def test_without_symmetry_it_learns_the_game_in_which_the_untried_is_worst(declared):
    transition, reward, start, terminal = random_arrays(4, 2, 3)
    reward[1, :, 2] = -6  # the opponent never plays this
    opponent = np.ones((4, 3))
    opponent[1, 2] = 0
    game = MarkovGame.from_dense(transition, reward, start, terminal)
    game = replace(game, reward_bounds=(-7, 7) if declared else None)
    opponent /= opponent.sum(1, keepdims=True)
    result = train(game, SafeTD(), opponent=opponent, gamma=0.6, steps=9600, **FAST)

    lowest = -7 if declared else reward[:3][reward[:3] > -6].min()
    reward[1, :, 2], transition[1, :, 2] = lowest / 0.4, terminal
    expected = tensor(shapley(transition, reward, terminal, 0.6, sweeps=16))[:3]
    learned = result.tables["value"][:, :3]
    assert_close(learned, expected.expand(3, -1), atol=0.05 * abs(lowest), rtol=0)
    earned = best_response(game, result.policy, 0.6).value[:, :3]
    assert (earned > learned - 0.35).all() == declared  # only true bounds make it a guarantee


def test_next_states_beyond_the_list_still_count():
    game = random_game(6, 2, 2)
    result = train(game, SafeTD(), successors=1, gamma=0.6, steps=12_800, **FAST)
    assert tallies(result).unlisted_arrivals.sum() > tallies(result).arrivals.sum()
    assert_close(result.q[:, :5].mean(0), plan(game, 0.6).q[:5], atol=0.06, rtol=0)


def test_replay_refreshes_cells_that_are_no_longer_played():
    """Each action is tried while the state is still worth the worst."""
    game = one_state([[1], [0]], done=False, reward_bounds=(-5, 1))
    keywords = {"gamma": 0.5, "epsilon": 0, "c": 1e-9, "steps": 150, "metrics": []}
    result = train(game, SafeTD(), replay=[0.5, 0], **keywords)
    assert result.tables["visits"][:, 0].amin(1).max() < 10
    assert result.q[0].flatten().tolist() == pytest.approx([2, 1], abs=1e-6)
    assert result.q[1].min() < 0


@pytest.mark.parametrize(
    ("bounds", "gamma", "q_init", "start"),
    [((-2, 3), 0.5, 0, -4), ((-2, 3), 1, 0, -2000), ((1, 3), 0.5, 9, 1), (None, 0.5, -7, -7)],
)
def test_q_starts_at_the_worst_return(bounds, gamma, q_init, start):
    game = one_state([[1, 1, 1]], reward_bounds=bounds)
    result = train(game, SafeTD(), steps=1, gamma=gamma, q_init=q_init)
    assert sorted(result.q.flatten().tolist()) == pytest.approx(sorted([start, start, 1]))


@pytest.mark.parametrize("bounds", [(-2, 0), None])
def test_a_horizon_limits_the_pessimism(bounds):
    game = one_state([[-2, 0]], reward_bounds=bounds)
    result = train(game, SafeTD(), opponent=[[1, 0]], steps=40, gamma=0.9, horizon=[1, 3, 50])
    assert result.q[:, 0, 0, 1].tolist() == pytest.approx([-2, -6, -20])


def test_it_learns_from_samples_alone():
    """Games that differ only where nobody played teach it the same."""
    transition, reward, start, terminal = random_arrays(4, 2, 3)
    learned = []
    for _ in range(2):
        game = MarkovGame.from_dense(transition, reward, start, terminal)
        keywords = {"opponent": [[0.5, 0.5, 0]] * 4, "steps": 60, "metrics": []}
        learned.append(train(replace(game, reward_bounds=(-9, 9)), SafeTD(), **keywords).tables)
        reward[..., 2], transition[..., 2, :] = -8, start
    assert_close(*learned, atol=0, rtol=0)


def test_without_symmetry_self_play_finds_the_optimum_among_the_legal_actions():
    legal = torch.tensor([[1, 1, 0], [1, 0, 1], [1, 1, 1], [1, 1, 1]], dtype=torch.bool)
    game = replace(random_game(4, 3, 3, seed=1), legal_row=legal, legal_col=legal.flip(0))
    result = train(game, SafeTD(), opponent="self", gamma=0.6, steps=4800, **FAST)
    for side in (result, result.opponent):
        assert side.curves["exploitability"].max() < 0.03
    assert not tallies(result).tries[:, ~game.legal].any()


def test_the_least_tried_action_is_explored_until_it_is_known():
    game = one_state([[1], [0], [0]], legal_row=torch.tensor([[True, True, False]]))
    visits = train(game, SafeTD(), steps=300, epsilon=0, c=[1e9, 5], seeds=20).tables["visits"]
    assert visits[:20, 0].unique(dim=0).tolist() == [[150, 150, 0]]
    # dn/dt = c / (c + n), so n = sqrt(c^2 + 2ct) - c.
    assert visits[20:, 0, 1].double().mean() == pytest.approx(50, abs=4)


def test_a_symmetry_that_fixes_a_state_teaches_the_other_seat():
    same = torch.arange(3)
    payoff = [[0, -1, 2], [1, 0, -1], [-2, 1, 0]]
    game = one_state(payoff, symmetries=[Symmetry([0], same, same, swaps_seats=True)])
    result = train(game, SafeTD(), opponent=[[0.5, 0.5, 0]], steps=60)
    assert result.q[0, 0].flatten()[:-1].tolist() == pytest.approx(np.ravel(payoff)[:-1])
    assert tallies(result).tries[0, 0, 2, 2] == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"num_envs": 257}, "4 images, so num_envs may be at most 256"),
        ({"backup": "max"}, "does not go with the Max backup"),
        ({"successors": 0}, "successors"),
        ({"horizon": 0.5}, "horizon"),
        ({"env": "MountainCar-v0", "encoder": "fuzzy"}, "a row for each state"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(InputError, match=message):
        train(**{"env": "four-cell", "learner": SafeTD(), "steps": 1} | keywords)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "opponent", "median", "worst"),
    [
        ("four-cell", "optimal", 0.005, 0.02),
        ("four-cell", "self", 0.005, 0.02),
        ("soccer", "random", 0.024, 0.05),
    ],
)
def test_its_defaults_solve_the_open_problem(env, opponent, median, worst):
    keywords = {"seeds": range(1000, 1016), "steps": 10**6, "eval_every": 10**6, "route": "auto"}
    result = train(env, "safe-minimax-q", opponent=opponent, **keywords)
    final = result.curves["exploitability"][:, -1]
    assert final.quantile(0.5) <= median
    assert final.max() <= worst
