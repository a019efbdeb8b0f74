"""Perception against the console's RAM."""

from itertools import pairwise

import pytest

from tabrl.pacman import HUNTER
from tabrl.pacman.ghosts import Kind
from tabrl.pacman.maze import POWER_SITES
from tabrl.pacman.screen import gap


def kinds_seen_at(moment, position):
    return [kind for seen, kind in moment.ghosts if gap(seen, position) <= 4]


def test_player_is_within_3_pixels(moments, share):
    assert share(gap(m.player, m.truth.player) <= 3 for m in moments) >= 0.99


def test_all_four_ghosts_are_within_4_pixels(moments, share):
    found = (all(kinds_seen_at(m, position) for position, _ in m.truth.ghosts) for m in moments)
    assert share(found) >= 0.99


@pytest.mark.parametrize("kind", Kind, ids=lambda kind: kind.value)
def test_ghost_kinds(game, kind, share):
    right = (
        kind in kinds_seen_at(moment, position)
        for moment in game.moments
        for position, true_kind in moment.truth.ghosts
        if true_kind is kind
    )
    assert share(right) >= 0.98


def test_pill_map_is_exact(moments, share):
    def exact(moment):
        count = len(moment.pills) + len(moment.power_pills)
        return count == moment.truth.pills_left and all(map(moment.truth.has_pill, moment.pills))

    assert share(map(exact, moments)) >= 0.96


def test_pill_count_is_within_one(moments, share):
    errors = (len(m.pills) + len(m.power_pills) - m.truth.pills_left for m in moments)
    assert share(abs(error) <= 1 for error in errors) >= 0.999


def test_power_pills_are_kept_through_blinking(moments, share):
    assert set(moments[0].power_pills) == set(POWER_SITES)
    assert share(set(m.power_pills) == m.truth.power_pills for m in moments) >= 0.995


def test_fruit_is_within_4_pixels(moments, share):
    with_fruit = [moment for moment in moments if moment.truth.fruit]
    assert share(bool(m.fruit) and gap(m.fruit, m.truth.fruit) <= 4 for m in with_fruit) >= 0.95


def test_no_fruit_is_imagined(moments, share):
    assert share(m.fruit is None for m in moments if not m.truth.fruit) >= 0.995


def test_edible_time_is_within_24_frames(game, share):
    edible = [moment for moment in game.moments if moment.truth.edible_frames]
    assert share(abs(m.edible_frames - m.truth.edible_frames) <= 24 for m in edible) >= 0.99


def test_decisions_fall_outside_freezes(game, share):
    assert share(decision.truth.playing for decision in game.decisions) >= 0.995


def test_steps_last_four_frames_outside_freezes(game, share):
    assert share(decision.frames == 4 for decision in game.decisions) >= 0.98


def test_the_penalty_comes_when_a_life_is_lost_and_only_then(game):
    assert sum(decision.lives_lost for decision in game.decisions) >= 10
    for decision in game.decisions:
        assert (decision.reward == HUNTER["caught_reward"]) == (decision.lives_lost == 1)
        assert decision.info["cut"] == (decision.lives_lost == 1)


def test_a_death_is_charged_to_the_step_of_the_collision(game, share):
    last_decisions = [before for before, after in pairwise(game.decisions) if after.lives_lost]
    assert share(decision.truth.playing for decision in last_decisions) >= 0.9


def test_levels_are_counted(game):
    mazes = {decision.info["level"]: decision.truth.maze for decision in game.decisions}
    assert [mazes[level] for level in range(1, 11)] == [0, 0, 1, 1, 2, 2, 3, 3, 2, 3]
