"""Our games as Gymnasium and PettingZoo envs."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import tabrl
from tabrl import InputError, MarkovGame
from tests.games import one_state, train


@pytest.mark.parametrize("name", ["four-cell", "matching-pennies", "Taxi-v4"])
def test_they_pass_the_libraries_own_checks(name):
    check_env(tabrl.to_gymnasium(name), skip_render_check=True)
    checks = pytest.importorskip("pettingzoo.test")
    checks.parallel_api_test(tabrl.to_pettingzoo(name), num_cycles=250)
    checks.parallel_seed_test(lambda: tabrl.to_pettingzoo(name))


@pytest.mark.parametrize("seat", ["row", "col"])
def test_optimal_play_wins_its_known_share_against_random(four_cell, seat):
    env, dice = tabrl.to_gymnasium(four_cell, seat=seat), np.random.default_rng(0)
    policy, verdicts = getattr(tabrl.plan(four_cell), seat).numpy(), []
    for seed in range(1500):
        (state, _), over = env.reset(seed=seed), False
        while not over:
            state, reward, over, *_ = env.step(dice.choice(3, p=policy[state]))
        verdicts += [reward > 0] * (reward != 0)
    assert np.mean(verdicts) == pytest.approx(0.706, abs=0.04)


def test_the_opponent_can_be_given():
    game = one_state([[3, 1, 2]])
    for opponent, reward in (("optimal", 1), ([[0, 0, 1]], 2)):
        env = tabrl.to_gymnasium(game, opponent)
        env.reset()
        assert env.step(0)[1:4] == (reward, True, False)


def test_masks_time_limits_and_both_rewards():
    pytest.importorskip("pettingzoo")
    env = tabrl.to_pettingzoo(one_state([[9, 1], [9, 2]], False, legal_col=[[0, 1]], time_limit=2))
    assert [info["action_mask"].tolist() for info in env.reset()[1].values()] == [[1, 1], [0, 1]]
    for over in (False, True):
        _, rewards, terminated, truncated, _ = env.step({"row": 1, "col": 0})
        assert rewards == {"row": 2, "col": -2}  # the illegal action was replaced
        assert (terminated["col"], truncated["col"], not env.agents) == (False, over, over)
    with pytest.raises(InputError, match="call reset"):
        env.step({"row": 1, "col": 1})


def test_text_and_bad_input():
    game = MarkovGame.from_rules(lambda *_: [(1, "here", 0, True)], "here", 2)
    env = tabrl.to_gymnasium(game, render_mode="ansi")
    env.reset()
    assert env.render() == "here"
    with pytest.raises(InputError, match="from 0 to 1, not -1"):
        env.step(-1)
    with pytest.raises(InputError, match="did you mean 'optimal'"):
        tabrl.to_gymnasium(game, "optimum")


def test_an_observation_is_not_taken_for_a_label():
    def step(left, action, _):
        yield 1, left - 1, action == (left == 0), left == 0

    game = tabrl.MarkovGame.from_rules(step, 2, (2, 1))
    result, env = train(game, "q", steps=100, epsilon=1), tabrl.to_gymnasium(game)
    state, _ = env.reset(seed=0)
    for _ in range(3):
        state, reward, *_ = env.step(result.act(state))
        assert reward == 1
