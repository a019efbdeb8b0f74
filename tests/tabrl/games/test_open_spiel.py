import sys

import numpy as np
import pytest

from tabrl import InputError, make_env, plan

pyspiel = pytest.importorskip("pyspiel")

SMALL_FIELD = "A.O\n..B"


@pytest.mark.parametrize(
    ("name", "gamma"),
    [
        ("goofspiel(num_cards=3)", 1),
        ("goofspiel(num_cards=3,returns_type=point_difference,points_order=descending)", 1),
        ("oshi_zumo(coins=4,size=1,min_bid=1)", 1),
        ("oshi_zumo(coins=3,size=1)", 0.5),
        pytest.param("markov_soccer", 0.3, marks=pytest.mark.slow),
    ],
)
def test_the_planner_agrees_with_its_value_iteration(name, gamma):
    pytest.importorskip("ecos")
    from benchmarks.open_spiel_peer import value_iteration

    game, theirs = make_env(name), value_iteration(name, gamma, threshold=1e-5)
    ours = plan(game, gamma).value
    assert ours.abs().max() > 0.9
    np.testing.assert_allclose(ours, [theirs[state] for state in game.states], atol=1e-4)


@pytest.mark.parametrize(
    "name", ["markov_soccer", "oshi_zumo(coins=5,size=2,horizon=3)", "goofspiel(num_cards=4)"]
)
def test_real_play_follows_the_tensors(name):
    real, dice = pyspiel.load_game(name), np.random.default_rng(0)
    game = make_env(real)

    def after_chance(state):
        while state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(dice.choice(outcomes, p=chances))
        return state

    def shown(number):
        return game.states[number].partition("Moves: ")[0]

    for _ in range(20):
        state = after_chance(real.new_initial_state())
        (now,) = {n for n in game.start.nonzero()[:, 0].tolist() if shown(n) == str(state)}
        while not state.is_terminal():
            legal = [
                game.legal_actions(seat)[now].nonzero()[:, 0].tolist() for seat in ("row", "col")
            ]
            assert legal == [state.legal_actions(0), state.legal_actions(1)]
            move = [dice.choice(own) for own in legal]
            state.apply_actions(move)
            after_chance(state)
            fields = game.probability, game.next_state, game.reward, game.done
            wanted = state.player_return(0), state.is_terminal()
            now, *_ = [
                after
                for chance, after, *end in zip(
                    *(x[now, *move].tolist() for x in fields), strict=True
                )
                if chance and tuple(end) == wanted and (wanted[1] or shown(after) == str(state))
            ]


def test_a_horizon_is_a_time_limit():
    game = make_env("markov_soccer", horizon=5, grid=SMALL_FIELD)
    assert game.time_limit == 5
    assert game.reward[game.done].ne(0).all()  # only goals end it


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("openspiel:matrix_pd", {}, "not zero-sum"),
        ("goofspiel", {"num_cards": 3, "returns_type": "total_points"}, "not zero-sum"),
        ("goofspiel", {"players": 3}, "has 3 players"),
        ("goofspiel", {"imp_info": True}, "hides part of its state"),
        ("openspiel:tic_tac_toe", {}, "has turns"),
        ("goofspiel", {}, "too large"),
        ("oshi_zumo", {}, "too large"),
        ("markov_soccer", {"max_outcomes": 1000}, "too large"),
        ("oshi_zumo", {"coin": 3}, "did you mean 'coins'"),
        ("oshi_zumo", {"coins": 0.5}, "must be of type int"),
        ("openspiel:gofspiel", {}, "did you mean 'goofspiel'"),
    ],
)
def test_games_that_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        make_env(name, **options)


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(InputError, match=r"pip install 'tabrl\[openspiel\]'"):
        make_env("markov_soccer")
