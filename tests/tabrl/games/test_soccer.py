from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
import torch
from torch.testing import assert_close

from tabrl import InputError, MarkovGame, Symmetry, exploitability, make_env, plan
from tabrl.engine.batch import Player
from tabrl.engine.match import Match
from tabrl.learners.frozen import Frozen
from tests.games import one_state

STEPS = {"N": (-1, 0), "S": (1, 0), "E": (0, 1), "W": (0, -1), "stand": (0, 0)}


def by_the_book(position, actions, order, rows, columns, mouth):
    cells, ball = {"A": position.a, "B": position.b}, position.ball
    for mover, other in (order, order[::-1]):
        to = tuple(x + dx for x, dx in zip(cells[mover], STEPS[actions[mover]], strict=True))
        if ball == mover and to[0] in mouth and to[1] == {"A": -1, "B": columns}[mover]:
            return None, {"A": 1, "B": -1}[mover]
        if to == cells[other]:
            ball = other
        elif 0 <= to[0] < rows and 0 <= to[1] < columns:
            cells[mover] = to
    return (cells["A"], cells["B"], ball), 0


@pytest.mark.parametrize(
    ("rows", "columns", "mouth", "draw"), [(4, 5, (1, 2), 0), (3, 2, (1,), 0.25), (1, 4, (0,), 0)]
)
def test_every_move_follows_the_rules(rows, columns, mouth, draw):
    game = make_env("soccer", rows=rows, columns=columns, draw=draw)
    table = torch.stack([game.probability, game.next_state, game.reward, game.done], -1).tolist()
    for s, position in enumerate(game.states):
        for (i, a), (j, b) in product(enumerate(STEPS), repeat=2):
            found, expected = Counter(), Counter({(None, 0): draw})
            for p, after, reward, done in table[s][i][j]:
                found[None if done else game.states[int(after)], reward] += p
            for order in ("AB", "BA"):
                result = by_the_book(position, {"A": a, "B": b}, order, rows, columns, mouth)
                expected[result] += (1 - draw) / 2
            assert found == expected


def test_the_known_values():
    game = make_env("soccer")
    starts = [game.index(((1, 3), (2, 1), ball)) for ball in "AB"]
    assert game.shape == (760, 5, 5)
    assert game.start[starts].tolist() == [0.5, 0.5]
    assert plan(game, 0.9).value[starts].tolist() == pytest.approx([0.218484, -0.218484], abs=1e-6)
    assert exploitability(game, game.random_policy(), 0.9) == pytest.approx(0.5537, abs=1e-4)


def test_fields_that_cannot_be():
    with pytest.raises(InputError, match="too large: 199,980,000 states"):
        make_env("soccer", rows=100, columns=100)
    with pytest.raises(InputError, match="columns should be greater"):
        make_env("soccer", columns=1)


@pytest.mark.parametrize("seat", ["row", "col"])
@pytest.mark.parametrize(
    ("name", "options"), [("four-cell", {}), ("soccer", {"rows": 3, "columns": 3})]
)
def test_each_seat_is_told_symmetries_that_its_q_has(name, options, seat):
    game = make_env(name, **options)
    players = {seat: Player(Frozen(game.random_policy()[None]), {})}
    declared = Match(game, players, [0]).layouts[seat].declared
    q = plan(game.seen_from(seat)).q
    assert declared.reward_bounds == (-1, 1)
    assert len({tuple(symmetry.states.tolist()) for symmetry in declared.symmetries}) == 3
    for states, row, col, swaps in declared.symmetries:
        image = -q[states][:, col][:, :, row].mT if swaps else q[states][:, row][:, :, col]
        assert_close(image, q)


def test_declarations_seen_from_the_other_seat():
    turn = Symmetry([0], [1, 0], [2, 1, 0])
    game = one_state([[3, 0, -1], [-1, 0, 3]], symmetries=[turn], reward_bounds=(-1, 4))
    other = replace(game.seen_from("col"))  # checks them again
    assert other.reward_bounds == (-4, 1)
    assert other.symmetries[0].row_actions.tolist() == [2, 1, 0]


def test_false_declarations_are_refused():
    game = make_env("soccer", rows=2, columns=3)
    flip, mirror, _ = game.symmetries
    for wrong in (
        flip._replace(col_actions=range(5)),
        flip._replace(states=mirror.states),
        mirror._replace(swaps_seats=False),
    ):
        with pytest.raises(InputError, match=r"symmetries\[1\] is not a symmetry"):
            replace(game, symmetries=[flip, wrong])
    with pytest.raises(InputError, match="not a symmetry"):  # only the rewards break it
        one_state([[0, 1], [1, 0]], symmetries=[Symmetry([0], [0, 1], [0, 1], True)])
    with pytest.raises(InputError, match="not a symmetry"):  # only the masks do
        one_state([[0], [0]], legal_row=[[1, 0]], symmetries=[Symmetry([0], [1, 0], [0])])
    with pytest.raises(InputError, match="must be a permutation"):
        replace(game, symmetries=[flip._replace(row_actions=[0] * 5)])
    with pytest.raises(InputError, match=r"rewards run from -1\.0 to 1\.0"):
        replace(game, reward_bounds=(0, 1))


def test_a_symmetry_must_keep_the_chances():
    def game(left):
        def step(state, a, b):
            chance = left if a else 0.5
            return [(chance, a, 0, False), (1 - chance, a, 1, True)]

        flip = Symmetry(lambda state: 1 - state, {0: 1, 1: 0}, {})
        return MarkovGame.from_rules(step, 0, (2, 1), symmetries=[flip])

    assert game(0.5).symmetries[0].states.tolist() == [1, 0]
    with pytest.raises(InputError, match="not a symmetry"):
        game(0.501)
