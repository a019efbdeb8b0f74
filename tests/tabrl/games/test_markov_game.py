import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl import InputError, MarkovGame, make_env
from tabrl.games.sampling import Sampler, alias_table
from tests.games import random_arrays, random_game


def walk(state, a, b):
    """Try to step right along 0, 1, 2; leaving 2 pays."""
    if a == "wait":
        yield 1, state, 0, False
    else:
        yield 0.25, state, 0, False
        yield 0.75, state + 1, state == 2, state == 2


def test_from_rules_keeps_the_reachable_states():
    game = MarkovGame.from_rules(walk, 0, (["wait", "go"], 1))
    assert (game.states, game.actions) == ([0, 1, 2], [["wait", "go"], [0]])
    assert game.start.tolist() == [1, 0, 0]
    assert game.probability[1, :, 0].tolist() == [[1, 0], [0.25, 0.75]]
    assert game.next_state[1, 1, 0].tolist() == [1, 2]
    assert game.done.nonzero().tolist() == game.reward.nonzero().tolist() == [[2, 1, 0, 1]]


@pytest.mark.parametrize(
    ("actions", "shape"),
    [
        (2, (2, 2)),
        ((2, 3), (2, 3)),
        ([-1, 1], (2, 2)),
        ("abc", (3, 3)),
        ([(0, 1, 2), (3, 4, 5)], (2, 2)),
    ],
)
def test_ways_to_give_actions(actions, shape):
    assert MarkovGame.from_rules(lambda *_: [(1, 0, 0, True)], 0, actions).shape == (1, *shape)


def test_from_rules_names_the_faulty_move():
    with pytest.raises(InputError, match=r"step\('here', 0, 0\).*\[0.5\]"):
        MarkovGame.from_rules(lambda *_: [(0.5, 0, 0, True)], "here", 1)


def test_endless_rules_are_refused():
    with pytest.raises(InputError, match="max_outcomes=100 "):
        MarkovGame.from_rules(lambda s, a, b: [(1, s + 1, 0, False)], 0, 2, max_outcomes=100)


@pytest.mark.parametrize(
    ("place", "index", "value", "message"),
    [
        (0, (1, 0, 1), [0.3, 0.3, 0.3], r"transition\[1, 0, 1\] sum to 0.9, not 1"),
        (0, (1, 0, 1), [1.5, -0.5, 0], "negative"),
        (0, (0, 0, 0, 0), np.nan, "sum to nan"),
        (1, (0, 1, 1), np.inf, r"reward\[0, 1, 1\] must be finite"),
        (2, ..., 0.5, "start sum to 1.5"),
    ],
)
def test_bad_arrays(place, index, value, message):
    arrays = random_arrays(3, 2, 2)
    arrays[place][index] = value
    with pytest.raises(InputError, match=message):
        MarkovGame.from_dense(*arrays)


def test_bad_shapes():
    transition, reward, start, _ = random_arrays(3, 2, 2)
    with pytest.raises(InputError, match=r"reward must have shape \[3, 2, 2\]"):
        MarkovGame.from_dense(transition, reward[..., 0], start)
    with pytest.raises(InputError, match="B = 1 for an MDP"):
        MarkovGame.from_dense(transition[:, :, 0], reward, start)


def test_rows_of_terminal_states_may_be_empty():
    transition, *rest = random_arrays(3, 2, 2)
    transition[-1] = 0
    assert MarkovGame.from_dense(transition, *rest).done[-1, ..., 0].all()


def test_env_from_a_file_sees_each_edit(tmp_path):
    for actions in (2, 3):
        (tmp_path / "mine.py").write_text(
            "import tabrl\n"
            "def game(b):\n"
            f"    return tabrl.MarkovGame.from_rules(lambda *_: [(1, 0, 0, 1)], 0, ({actions}, b))"
        )
        assert make_env(f"{tmp_path}/mine.py:game", b=4).shape == (1, actions, 4)


@pytest.mark.parametrize("slots", [1, 2, 3, 7, 1000])
def test_alias_tables_hold_the_distribution(slots):
    generator = torch.Generator().manual_seed(slots)
    weights = torch.rand(2, 200, slots, dtype=torch.float64, generator=generator)
    weights = torch.cat([weights[0] ** 8, (weights[1] * 3).floor()])  # skewed; ties and zeros
    weights[:, 0] += weights.sum(-1) == 0
    probability = weights / weights.sum(-1, keepdim=True)
    keep, alias = alias_table(probability)
    keep = keep.clamp(0, 1)
    assert_close(keep.scatter_add(-1, alias, 1 - keep) / slots, probability, atol=1e-12, rtol=0)
    assert (probability.gather(-1, alias) > 0).all()


def test_the_sampler_follows_the_arrays():
    transition, reward, start, _ = random_arrays(5, 2, 3)
    sampler = Sampler.of(random_game(5, 2, 3))
    uniform = torch.arange(100_000, dtype=torch.float64) / 100_000
    after, paid, done = sampler.step(*torch.tensor([3, 1, 2]), uniform)
    np.testing.assert_allclose(after.bincount() / 100_000, transition[3, 1, 2], atol=1e-4)
    assert (paid == reward[3, 1, 2]).all()
    assert torch.equal(done, after == 4)
    np.testing.assert_allclose(sampler.start(uniform).bincount() / 100_000, start[:4], atol=1e-4)


def stop(*move):
    return [(1, 0, 0, True)]


@pytest.mark.parametrize("own", [np.arange(3), {"a": 0, "b": 1, "c": 2}, range(3)])
def test_any_ordered_collection_is_a_players_actions(own):
    assert MarkovGame.from_rules(stop, 0, (own, 1)).shape == (1, 3, 1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"actions": ("NSEW", 1)}, "is unclear"),
        ({"actions": [["l", "r"], 1]}, "is unclear"),
        ({"actions": {"l", "r"}}, "labels in order"),
        ({"legal": lambda state: ([True, False], [True, True])}, "some of its actions"),
        ({"start": np.zeros(2)}, "must be hashable"),
        ({"step": lambda *move: None}, "must yield"),
    ],
)
def test_rules_that_could_be_misread(keywords, message):
    with pytest.raises(InputError, match=message):
        MarkovGame.from_rules(**{"step": stop, "start": 0, "actions": 2} | keywords)


def test_replace_drops_what_other_rewards_would_break(four_cell):
    tolled = four_cell.replace(reward=four_cell.reward - 1)
    assert tolled.reward_range() == (-2, 0)
    assert not tolled.symmetries
