import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tabrl
from tabrl import InputError
from tabrl.games.four_cell import S2
from tabrl.learners import TD, Decay
from tests.games import one_state, random_game, train


def column(result, key):
    return [run[key] for run in result.runs]


def test_lists_form_a_grid_in_keyword_order_with_seeds_fastest():
    result = train("four-cell", steps=20, seeds=[7, 8], gamma=[0.5, 0.9], alpha=np.array([0.1, 1]))
    assert column(result, "seed") == [7, 8] * 4
    assert column(result, "alpha") == [0.1, 0.1, 1, 1] * 2
    assert column(result, "gamma") == [0.5] * 4 + [0.9] * 4
    assert (result.q.shape, result.policy.shape) == ((8, 12, 3, 3), (8, 12, 3))
    assert torch.equal(result.q[5], train("four-cell", steps=20, seeds=[8], alpha=0.1).q[0])


def test_listed_settings():
    settings = [{"alpha": 0.2}, {"epsilon": 1}]
    result = train("four-cell", steps=1, alpha=0.5, settings=settings, q_init=[0, 1])
    found = [(run["alpha"], run["epsilon"], run["q_init"]) for run in result.runs]
    assert found == [(0.2, 0.2, 0), (0.2, 0.2, 1), (0.5, 1, 0), (0.5, 1, 1)]


@pytest.mark.parametrize("seat", ["row", "col"])
def test_curves_are_the_exact_measures(four_cell, seat):
    keywords = {"seat": seat, "seeds": 2, "gamma": [0.5, 0.9], "q_curves": [S2]}
    result = train(four_cell, steps=250, eval_every=100, **keywords)
    assert result.steps.tolist() == [100, 200, 250]
    earlier = train(four_cell, steps=200, **keywords)
    for run, record in enumerate(result.runs):
        gamma, optimal = record["gamma"], tabrl.plan(four_cell, record["gamma"]).q
        optimal = optimal if seat == "row" else -optimal.transpose(1, 2)
        expected = {
            "exploitability": tabrl.exploitability(four_cell, earlier.policy[run], gamma, seat),
            "q_error": (earlier.q[run] - optimal).square().sum(),
            "q/Ab|../H,V": earlier.q[run, four_cell.index(S2), 1, 2],
        }
        assert_close({name: result.curves[name][run, 1] for name in expected}, expected)
        assert record["q_error"] == result.curves["q_error"][run, -1]


def test_scores_are_from_the_learners_side():
    game = one_state([[2, 2], [2, 2]])
    result = train(game, seat="col", opponent="q", steps=10)
    assert (result.runs[0]["mean_return"], result.runs[0]["win_rate"]) == (-2, 0)
    assert (result.opponent.runs[0]["mean_return"], result.opponent.runs[0]["win_rate"]) == (2, 1)


def test_sampled_wins_match_the_exact_rate(four_cell):
    keywords = {"steps": 600, "eval_every": 600, "seeds": 200, "epsilon": 1}
    result = train(four_cell, "q", opponent="optimal", **keywords)
    assert result.curves["win_rate"].mean() == pytest.approx(1 - 0.7060, abs=0.01)


def test_the_other_seat_learns_its_own_side():
    game = one_state([[1, 2, 3], [4, 5, 6]])
    result = train(game, opponent="self", steps=200, alpha=1, epsilon=1)
    assert result.q[0, 0].tolist() == [[1, 2, 3], [4, 5, 6]]
    assert result.opponent.q[0, 0].tolist() == [[-1, -4], [-2, -5], [-3, -6]]
    assert (result.act(0), result.opponent.act(0)) == (1, 0)


def test_a_learning_opponent_inherits_settings():
    keywords = {"alpha": [0.1, 0.3], "schedule": "decay", "opponent.epsilon": 0.7}
    result = train("four-cell", opponent="q", steps=1, **keywords)
    assert column(result, "opponent.alpha") == [0.1, 0.3]
    assert column(result, "opponent.q_init") == [1, 1]
    assert (result.runs[0]["epsilon"], result.runs[0]["opponent.epsilon"]) == (0.2, 0.7)
    assert "opponent.decay" in result.runs[0]
    assert result.opponent.q.shape == (2, 12, 3)


def test_an_opponent_object_keeps_its_settings():
    result = train("four-cell", opponent=TD(schedule=Decay(0.4)), steps=1, alpha=0.9)
    assert column(result, "opponent.alpha") == [0.4]


def test_the_optimal_opponent_follows_gamma(four_cell):
    result = train(four_cell, opponent="optimal", steps=1, gamma=[0.5, 0.9], seeds=2)
    state = four_cell.index(S2)
    expected = [tabrl.plan(four_cell, gamma).col[state] for gamma in (0.5, 0.5, 0.9, 0.9)]
    assert_close(result.opponent.policy[:, state], torch.stack(expected))


def test_frozen_opponents_pair_with_seeds(tmp_path):
    game = random_game(3, 2, 3)
    first = train(game, steps=50, seeds=2, out=tmp_path)
    for opponent in (first, tmp_path, str(tmp_path), first.policy):
        second = train(game, "q", opponent=opponent, seat="col", steps=1, seeds=2, alpha=[0.1, 1])
        assert_close(second.opponent.policy, first.policy.repeat(2, 1, 1))
    with pytest.raises(InputError, match="needs seat='col'"):
        train(game, opponent=first)
    with pytest.raises(InputError, match="has 2 policies"):
        train(game, opponent=first, seat="col", seeds=3)


def test_evaluate_matches_the_exact_rates(four_cell):
    result = train(four_cell, seat="col", steps=100, seeds=3)
    win, loss, *_ = tabrl.outcome_rates(four_cell, result.opponent.policy, result.policy)
    means = [run["mean_return"] for run in tabrl.evaluate(result, episodes=20_000)]
    assert means == pytest.approx((loss - win).tolist(), abs=0.03)


def test_evaluate_respects_time_limits_and_reports_endless_play():
    for time_limit, expected in ((5, (5, 0)), (None, (9, 1))):
        result = train(one_state([[1]], done=False, time_limit=time_limit), "q", steps=1)
        (run,) = tabrl.evaluate(result, 3, max_moves=9)
        assert (run["mean_return"], run["unfinished"]) == expected


def test_the_opponent_can_be_evaluated_too():
    result = train(one_state([[1, 2], [3, 4]]), opponent="self", steps=100, alpha=1, epsilon=1)
    assert [tabrl.evaluate(side)[0]["mean_return"] for side in (result, result.opponent)] == [3, -3]


def test_a_gamma_with_no_optimum_still_trains():
    result = train(one_state([[1]], done=False, time_limit=5), "q", steps=10, gamma=[0.9, 1])
    assert result.curves["q_error"][:, -1].isnan().tolist() == [False, True]
    assert column(result, "mean_return") == [5, 5]


def test_a_rate_stands_until_another_episode_ends():
    result = train(one_state([[1]], done=False, time_limit=2), "q", steps=3, eval_every=1)
    assert result.curves["mean_return"].nan_to_num(-1).tolist() == [[-1, 2, 2]]


def test_integer_labels_are_not_taken_for_rows():
    game = tabrl.MarkovGame.from_rules(lambda s, a, b: [(1, s - 1, a == s, s == 1)], 3, (4, 1))
    result = train(game, "q", steps=300, epsilon=1, gamma=0, q_curves=[1])
    assert [result.act(state) for state in (1, 2, 3)] == [1, 2, 3]
    assert "q/1/0" in result.curves
    with pytest.raises(InputError, match="unknown state '0'"):
        result.act(0)


def test_settings_are_inherited_only_with_their_part():
    learner = TD(schedule=Decay())
    (same,) = train("four-cell", learner, opponent="q", steps=1).runs
    assert (same["opponent.alpha"], same["opponent.decay"]) == (1, same["decay"])
    (other,) = train(
        "four-cell", learner, opponent="q", steps=1, **{"opponent.schedule": "constant"}
    ).runs
    assert other["opponent.alpha"] == 0.1


def test_an_undiscounted_policy_that_loses_for_ever_is_infinitely_exploitable():
    game = tabrl.MarkovGame.from_rules(lambda s, stop, _: [(1, s, -1, stop)], 0, (2, 1))
    result = train(game, "q", gamma=1, steps=1, seeds=12, alpha=1)
    assert set(np.round(column(result, "exploitability"), 6)) == {0, float("inf")}


def test_nothing_is_written_without_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("four-cell", steps=5)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"env": "fourcell"}, "unknown env 'fourcell'; did you mean 'four-cell'"),
        ({"learner": "minimaxq"}, "did you mean 'minimax-q'"),
        ({"opponent": "randon"}, "did you mean 'random'"),
        ({"schedule": "decai"}, "did you mean 'decay'"),
        ({"schedule": TD().backup}, "schedule must be a name or a Schedule"),
        ({"env.drw": 0.1}, "did you mean 'draw'"),
        ({"env.draw": 2}, "draw should be less than or equal to 1"),
        ({"epsilom": 0.1}, "did you mean 'epsilon'"),
        ({"stesp": 10}, "did you mean 'steps'"),
        ({"learner": "q", "solver": "exact"}, "unknown setting 'solver'"),
        ({"solver": "simplex"}, "solver should be 'auto', 'exact' or 'cvxpylayers'"),
        ({"alpha": [0.1, 0]}, "alpha should be greater than 0, not 0"),
        ({"alpha": (0.1, 0.2)}, "alpha should be a valid number"),
        ({"alpha": []}, "at least one value"),
        ({"epsilon": -0.1}, "epsilon should be greater than or equal to 0"),
        ({"gamma": float("nan")}, "gamma should be a finite number"),
        ({"learner": TD(gamma=3)}, "gamma should be less than or equal to 1"),
        ({"opponent.alpha": 0.1}, "does not learn"),
        ({"opponent": torch.ones(12, 3)}, "sum to 3, not 1"),
        ({"device": "cuda:99"}, "device 'cuda:99' is missing"),
        ({"device": "gpu"}, "device"),
        ({"steps": 0}, "steps should be greater than or equal to 1"),
        ({"steps": 5, "episodes": 5}, "not both"),
        ({"seeds": [1, 1]}, "seeds must differ"),
        ({"seeds": 10**12}, "seeds should be less than"),
        ({"seeds": 10**6, "alpha": [0.1, 0.2]}, "2,000,000 runs"),
        ({"seeds": 10**5, "steps": 10**6, "eval_every": 1}, "GB of memory"),
        ({"seat": "left"}, "seat should be 'row' or 'col'"),
        ({"metrics": ["regret"]}, "metrics should be"),
        ({"learner": "q", "metrics": ["q_error"]}, "q_error does not apply"),
        ({"q_curves": [12]}, "unknown state"),
        ({"settings": [{"alpha": 0.1}], "alpha": [0.2, 0.3]}, "cannot also be a list"),
        ({"env": None}, "env is needed"),
        ({"rank_by": "regret"}, "unknown rank_by"),
        ({"cluster.partition": "a"}, "of no use without cluster"),
        ({"env": one_state([[1]], done=False), "episodes": 3}, "never end"),
        ({"learner": "missing.py:Mine"}, "no file missing.py"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(keywords, message, tmp_path):
    with pytest.raises(InputError, match=message) as raised:
        train(**{"env": "four-cell", "out": tmp_path / "run"} | keywords)
    assert "\n" not in str(raised.value)
    assert not (tmp_path / "run").exists()
