"""The named learners and their parts, beside textbook loops and steps worked out by hand."""

from dataclasses import dataclass, replace
from math import e, log, sqrt
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tabrl import InputError, MarkovGame
from tabrl.engine.batch import Player
from tabrl.engine.match import Match
from tabrl.engine.settings import settings_of
from tabrl.learners import (
    TD,
    UCB,
    Backup,
    Boltzmann,
    DecayingEpsilon,
    Expected,
    Max,
    Minimax,
    Observation,
    OneCell,
    OnPolicy,
    Traces,
    TwoTables,
    WoLF,
)
from tests.games import one_state, random_game, tensor, train

ALPHA, GAMMA, EPSILON = 0.3, 0.8, 0.4
LEGAL = np.array([[1, 1, 1], [0, 1, 1], [1, 1, 1], [1, 0, 1], [1, 1, 1]], dtype=bool)
GAME = replace(random_game(5, 3, 1, seed=1), legal_row=torch.tensor(LEGAL), time_limit=9)


class Move(NamedTuple):
    state: int
    action: int
    reward: float
    after: int
    terminated: bool
    truncated: bool
    coin: float


def played(**parts):
    """The tables of one run on `GAME`, and the moves that it made."""
    moves = []

    class Recording(TD):
        def update(self, context, move):
            seen = move.before.state, move.action, move.reward, move.after.state, *move[-2:]
            moves.append(Move(*(part.item() for part in (*seen, context.uniform("table")))))
            super().update(context, move)

    settings = {"alpha": ALPHA, "gamma": GAMMA, "epsilon": EPSILON, "metrics": []}
    tables = train(GAME, Recording(**parts), steps=200, eval_every=200, **settings).tables
    assert any(move.terminated for move in moves)
    assert any(move.truncated and not move.terminated for move in moves)
    return {name: table[0].numpy() for name, table in tables.items()}, moves[-200:]


def best(q, state):
    """bool, for each action."""
    return LEGAL[state] & (q[state] == q[state, LEGAL[state]].max())


def target(move, next_value):
    return move.reward + (0 if move.terminated else GAMMA * next_value)


def greedy_value(q, state):
    return q[state, LEGAL[state]].max()


def exploring_value(q, state):
    return (1 - EPSILON) * greedy_value(q, state) + EPSILON * q[state, LEGAL[state]].mean()


def test_expected_sarsa_is_the_textbooks():
    tables, moves = played(backup=Expected())
    q = np.zeros((5, 3))
    for move in moves:
        q[move[:2]] += ALPHA * (target(move, exploring_value(q, move.after)) - q[move[:2]])
    np.testing.assert_allclose(tables["q"], q)


def test_double_q_is_van_hasselts():
    tables, moves = played(update_rule=TwoTables())
    pair = np.zeros((2, 5, 3))
    for move in moves:
        own, other = pair[::-1] if move.coin < 0.5 else pair
        next_value = other[move.after, best(own, move.after)].mean()
        own[move[:2]] += ALPHA * (target(move, next_value) - own[move[:2]])
    np.testing.assert_allclose(tables["q_pair"], np.moveaxis(pair, 0, -1))
    np.testing.assert_allclose(tables["q"], pair.mean(0))


def test_double_q_does_not_maximise_noise():
    """From the start, one move leads to eight fair bets, which are worth 0."""

    def step(state, a, b):
        return [(1, "bets", 0, False)] if state == "start" else [(0.5, 0, r, True) for r in (-1, 1)]

    game = MarkovGame.from_rules(step, "start", (8, 1))
    keywords = {"steps": 300, "seeds": 100, "alpha": 0.5, "epsilon": 1, "metrics": []}
    single, double = (
        train(game, name, **keywords).q[:, game.index("start")].mean() for name in ("q", "double-q")
    )
    assert single > 0.5
    assert abs(double) < 0.08


def test_each_of_two_tables_counts_its_own_updates():
    result = train(one_state([[1]]), "double-q", schedule="visits", alpha=0.5, power=1, steps=3)
    left = {0: 1, 1: 1 / 2, 2: 3 / 8, 3: 5 / 16}
    counts = result.tables["updates"].flatten().tolist()
    assert sum(counts) == 3
    assert result.tables["q_pair"].flatten().tolist() == pytest.approx(
        [1 - left[n] for n in counts]
    )


@pytest.mark.parametrize(("backup", "length"), [(Max, 100), (Max, 2), (Expected, 100), (Max, 1)])
def test_traces_are_watkins_replacing_ones(backup, length):
    tables, moves = played(backup=backup(), update_rule=Traces(0.9, length))
    q, traces = np.zeros((5, 3)), {}
    for move in moves:
        if backup is Max and not best(q, move.state)[move.action]:
            traces = {}
        traces.pop(move[:2], None)
        traces = dict([*traces.items(), (move[:2], 1)][-length:])
        next_value = (greedy_value if backup is Max else exploring_value)(q, move.after)
        error = target(move, next_value) - q[move[:2]]
        for cell, trace in traces.items():
            q[cell] += ALPHA * error * trace
        ended = move.terminated or move.truncated
        traces = {} if ended else {cell: GAMMA * 0.9 * trace for cell, trace in traces.items()}
    np.testing.assert_allclose(tables["q"], q)


@pytest.mark.parametrize(("envs", "step"), [(1, lambda x: x), (2, lambda x: 1 - (1 - x) ** 2)])
def test_one_episode_of_q_lambda_reaches_back_along_a_corridor(envs, step):
    corridor = MarkovGame.from_rules(lambda s, a, b: [(1, (s + 1) % 3, s == 2, s == 2)], 0, 1)
    settings = {"alpha": 0.5, "gamma": 0.8, "trace_decay": 0.5}
    q = train(corridor, "q-lambda", steps=3 * envs, num_envs=envs, **settings).q
    assert_close(q.flatten(), step(tensor([0.08, 0.2, 0.5])))


def test_wolf_phc_is_bowling_and_velosos():
    tables, moves = played(backup=WoLF(0.05, 0.2, 30))
    q, visits = np.zeros((5, 3)), np.zeros(5)
    policy, mean = LEGAL / LEGAL.sum(1, keepdims=True), np.zeros((5, 3))
    for move in moves:
        s = move.state
        q[move[:2]] += ALPHA * (target(move, greedy_value(q, move.after)) - q[move[:2]])
        visits[s] += 1
        mean[s] += (policy[s] - mean[s]) / visits[s]
        delta = (0.05 if (policy[s] - mean[s]) @ q[s] > 0 else 0.2) * 30 / (29 + visits[s])
        for action in np.flatnonzero(LEGAL[s] & ~best(q, s)):
            given = min(policy[s, action], delta / (LEGAL[s].sum() - 1))
            policy[s, action] -= given
            policy[s, best(q, s)] += given / best(q, s).sum()
    np.testing.assert_allclose(tables["policy"], policy, atol=1e-12)


class Shifting(gymnasium.Env):
    """Random states, rewards, masks and ends."""

    observation_space, action_space = gymnasium.spaces.Discrete(3), gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        state, *_, info = self.step(0)
        return state, info

    def step(self, action):
        state, barred = self.np_random.integers(3, size=2)
        reward, *ends = self.np_random.random(3)
        return state, reward, *(end < 0.15 for end in ends), {"action_mask": np.arange(3) != barred}


@pytest.mark.parametrize("env", [GAME, Shifting], ids=["game", "stepped"])
def test_sarsa_backs_up_the_action_that_it_then_takes(env):
    steps = []

    class Watching(OneCell):
        def changes(self, view, transition, target):
            legal = transition.before.legal.gather(0, transition.action[None])
            assert legal.all()
            q = view.context["q"][transition.after.state]
            options = transition.reward + GAMMA * q.masked_fill(~transition.after.legal, torch.nan)
            ends = transition.terminated, transition.truncated
            steps.append((transition.action.clone(), options, target, *ends))
            return super().changes(view, transition, target)

    learner = TD(backup=OnPolicy(), update_rule=Watching())
    train(env, learner, steps=300, num_envs=3, seeds=2, gamma=GAMMA, epsilon=0.5, metrics=[])
    action, options, targets, terminated, truncated = map(torch.stack, zip(*steps, strict=True))
    taken = options[:-1].gather(1, action[1:, None])[:, 0]
    goes_on, cut = ~(terminated | truncated)[:-1], truncated & ~terminated
    assert_close(targets[:-1][goes_on], taken[goes_on])
    assert (taken < options[:-1].nan_to_num(-9).amax(1))[goes_on].any()  # it does explore
    assert cut.any()
    assert torch.isclose(options, targets[:, None]).any(1)[cut].all()


def seated(q, legal=None, other_legal=None, clock=0, **parts):
    """A learner, its context, and an observation of a state with this Q."""
    learner, q = TD(**parts), tensor(q)
    settings = {path: [own.value] for path, own in settings_of(learner) if own.numeric}
    match = Match(one_state(q.view(len(q), -1).tolist()), {"row": Player(learner, settings)}, [0])
    match.tensors["row/q"][0, 0] = q
    match.tensors["clock"] += clock
    masks = (mask and torch.tensor(mask).bool().view(-1, 1, 1) for mask in (legal, other_legal))
    return *match.between_steps("row"), Observation(torch.zeros(1, 1).long(), *masks)


def behaviour(learner, context, observation):
    return learner.view(context, observation).behaviour.flatten().tolist()


@pytest.mark.parametrize(
    ("q", "temperature", "weights"),
    [
        ([9, 1, 2], 0.5, [0, 1, e**2]),
        ([9, 1e6, 1e6 + 1], 1, [0, 1, e]),
        ([9, 1, 2], 1e-320, [0, 0, 1]),
    ],
)
def test_boltzmann(q, temperature, weights):
    shares = behaviour(*seated(q, [0, 1, 1], explorer=Boltzmann(temperature)))
    assert shares == pytest.approx([weight / sum(weights) for weight in weights])


def test_a_joint_q_is_explored_against_the_best_legal_reply():
    q, parts = [[1, 3, -9], [2, 5, 9]], {"explorer": Boltzmann(1), "backup": Minimax()}
    shares = behaviour(*seated(q, other_legal=[1, 1, 0], **parts))
    assert shares == pytest.approx([1 / (1 + e), e / (1 + e)])


@pytest.mark.parametrize(("clock", "epsilon"), [(0, 0.9), (25, 0.7), (100, 0.1), (10**12, 0.1)])
def test_epsilon_decays_in_a_line(clock, epsilon):
    shares = behaviour(*seated([1, 0], clock=clock, explorer=DecayingEpsilon(0.9, 0.1, 100)))
    assert shares == pytest.approx([1 - epsilon / 2, epsilon / 2])


def test_ucb_is_ucb1_on_a_bandit():
    rewards, q, visits = [0.2, 0.9, 0.5], np.zeros(3), np.zeros(3, dtype=int)
    for step in range(60):
        bounds = [x + 0.7 * sqrt(log(step) / n) if n else 9 for x, n in zip(q, visits, strict=True)]
        arm = np.argmax(bounds)
        q[arm], visits[arm] = rewards[arm], visits[arm] + 1
    result = train(one_state([[r] for r in rewards]), "ucb-q", steps=60, seeds=3, alpha=1, c=0.7)
    assert result.tables["visits"].tolist() == [[visits.tolist()]] * 3


def test_ucb_tries_each_legal_action_first():
    learner, context, observation = seated([0, 9, 0, 0], [1, 1, 1, 0], explorer=UCB())
    context["visits"].data[0, 0, 1] = 1
    assert behaviour(learner, context, observation) == [0.5, 0, 0.5, 0]


@pytest.mark.parametrize(("backup", "value"), [(Max, 5), (WoLF, 5), (Expected, 0.9 * 5 + 0.1 * 1)])
def test_backups_leave_out_illegal_actions(backup, value):
    learner, context, seen = seated([9, 1, 0, 0, 5, 0], [0, 1, 0, 0, 1, 0], backup=backup())
    assert learner.backup.value(learner.view(context, seen)).item() == pytest.approx(value)


def test_wolf_plays_on_when_its_favourite_is_barred():
    learner, context, observation = seated([0, 0, 0], [0, 1, 1], backup=WoLF())
    context["strategy"].data[0, 0] = tensor([1, 0, 0])
    assert learner.policy(context, observation).flatten().tolist() == [0, 0.5, 0.5]


@pytest.mark.parametrize(
    ("keywords", "steps"),
    [
        ({"schedule": "linear", "final_alpha": 0.1, "alpha_steps": 2}, [0.5, 0.3, 0.1, 0.1]),
        ({"settle": 0.25}, [0.1, 0.1, 0.25 / 3, 0.25 / 4]),
        ({"settle": 1.2, "alpha": 0.5}, [0.5, 0.5, 0.4, 0.3]),
    ],
)
def test_schedules(keywords, steps):
    q = train(one_state([[1]]), "q", steps=4, **keywords).q.item()
    assert q == pytest.approx(1 - np.prod(1 - np.array(steps)))


@pytest.mark.parametrize(
    ("keywords", "schedule"),
    [({}, "settling"), ({"alpha": 0.5}, "constant"), ({"settings": [{"alpha": 0.5}]}, "constant")],
)
def test_alpha_alone_means_a_constant_step(keywords, schedule):
    result = train("four-cell", "q", steps=1, metrics=[], **keywords)
    again = train(**result.config)
    assert ("updates" in result.tables) == ("updates" in again.tables) == (schedule == "settling")


def test_a_rival_inherits_a_constant_alpha():
    result = train(one_state([[-1]]), "minimax-q", opponent="sarsa", steps=1, alpha=0.25)
    assert result.runs[0]["opponent.alpha"] == 0.25


@dataclass
class MixesRuns(Backup):
    def value(self, view):
        return view.q.max()


@pytest.mark.parametrize(
    ("learner", "keywords", "message"),
    [
        ("sarsa", {"update": "two-tables"}, "TwoTables update does not go with the OnPolicy"),
        ("minimax-q", {"update": "traces"}, "Traces update does not go with the Minimax"),
        ("q-lambda", {"num_envs": 1024}, "trace_length times num_envs"),
        ("q-lambda", {"trace_length": 0}, "trace_length should be greater"),
        ("q", {"explorer": "boltzmann", "temperature": 0}, "temperature should be greater"),
        ("q", {"backup": MixesRuns()}, r"must give \[envs, runs\]"),
    ],
)
def test_bad_input(learner, keywords, message):
    with pytest.raises(InputError, match=message):
        train("four-cell", learner, steps=1, metrics=[], **keywords)
