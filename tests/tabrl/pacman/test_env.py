"""The environment's contract, its options, and how well its macros play."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tabrl.pacman import HUNTER, MsPacman, emulator
from tabrl.pacman.inputs import FAR, INPUTS
from tabrl.pacman.macros import MACROS
from tabrl.pacman.rules import always_pill, hunt


def play(env, rule, seed, steps=None):
    """The results of every step of a game, or of its first `steps`."""
    observation, info = env.reset(seed=seed)
    results = []
    while len(results) != steps and not (results and any(results[-1][2:4])):
        results.append(env.step(rule(env.inputs, env.macros, observation, info["action_mask"])))
        observation, info = results[-1][0], results[-1][-1]
    return results


def trace(results):
    return [(obs.tolist(), reward, info["frames"]) for obs, reward, _, _, info in results]


@pytest.mark.parametrize("options", [{}, HUNTER, {"render_mode": "rgb_array_list"}])
def test_passes_gymnasiums_checks(options):
    spec = gymnasium.envs.registration.EnvSpec("MsPacman-v0", MsPacman, kwargs=options)
    check_env(gymnasium.make(spec).unwrapped)


def test_imports_no_torch():
    code = "import sys, tabrl.pacman.rules; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_seed_replays_whatever_was_played_before():
    used = MsPacman(**HUNTER)
    other_seed = trace(play(used, hunt, seed=1, steps=300))
    replayed = trace(play(used, hunt, seed=2, steps=300))
    assert replayed == trace(play(MsPacman(**HUNTER), hunt, seed=2, steps=300))
    assert replayed != other_seed


def test_a_quarter_of_frames_repeat_the_previous_push():
    class Console:
        def __init__(self):
            self.pushes = []

        def act(self, action):
            self.pushes.append(action)
            return 0

        def __getattr__(self, name):
            return lambda *args: False

    machine = emulator.Emulator()
    machine.ale = console = Console()
    for _ in range(2000):
        machine.step((1, 0))
        machine.step((-1, 0))
    late = np.reshape(console.pushes, (-1, 8))[:, 4:] != emulator.JOYSTICK[-1, 0]
    assert late.mean(axis=0) == pytest.approx(0.25 ** np.arange(1, 5), abs=0.03)


def test_a_whole_game_pays_points_and_three_penalties():
    env = MsPacman(caught_reward=-7)
    results = play(env, always_pill, seed=0)
    score = 0
    for observation, reward, _, truncated, info in results:
        assert observation in env.observation_space
        assert reward in (-7, info["score"] - score)
        assert not truncated
        assert not info["cut"]
        score = info["score"]
    assert [reward for _, reward, *_ in results].count(-7) == 3
    assert results[-1][1:3] == (-7, True)
    assert score == int(bytes(env.emulator.ale.getRAM()[122:119:-1]).hex())
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_the_frame_cap_truncates(monkeypatch):
    monkeypatch.setattr(emulator, "FRAME_CAP", 400)
    _, _, terminated, truncated, info = play(MsPacman(), always_pill, seed=0)[-1]
    assert (terminated, truncated, info["frames"]) == (False, True, 400)


def test_a_macro_lasts_its_steps():
    frames = [info["frames"] for *_, info in play(MsPacman(macro_steps=3), always_pill, 0, 5)]
    assert np.diff(frames).tolist() == [12] * 4


def test_the_first_observation_is_in_the_order_asked_for():
    env = MsPacman(inputs=("fruit", "edible_reach", "pill"))
    fruit, edible_reach, pill = env.reset(seed=0)[0]
    assert (fruit, edible_reach) == (FAR, 0)
    assert 0 < pill <= 24
    assert env.fuzzy_peaks == tuple(INPUTS[name].peaks for name in env.inputs)


@pytest.mark.parametrize(
    ("options", "mask"),
    [
        ({"macros": ("pill", "chase", "fruit"), "mask_unavailable": True}, [1, 0, 0]),
        ({"macros": ("pill", "chase", "fruit")}, [1, 1, 1]),
        ({"macros": ("chase", "fruit"), "mask_unavailable": True}, [1, 1]),
    ],
)
def test_action_mask(options, mask):
    given = MsPacman(**options).reset(seed=0)[1]["action_mask"]
    assert (given.tolist(), given.dtype) == (mask, np.int8)


def test_the_power_pill_macro_makes_ghosts_edible_and_chasing_eats_one():
    env = MsPacman(inputs=("edible_ghost",), macros=("power_pill", "chase"), avoid_danger=True)
    results = play(env, lambda _, __, observation, ___: int(observation[0] < FAR), 0, 250)
    rewards = [reward for _, reward, *_ in results]
    assert rewards.index(50) < [reward >= 200 for reward in rewards].index(True)


def test_a_macro_without_a_target_goes_for_pills():
    chasing, eating = (MsPacman(macros=(macro,)) for macro in ("fruit", "pill"))
    assert trace(play(chasing, always_pill, 0, 50)) == trace(play(eating, always_pill, 0, 50))


def test_fleeing_outlives_eating():
    def first_life(macro, seed):
        results = play(MsPacman(macros=(macro,)), always_pill, seed, steps=1500)
        return next((step for step, result in enumerate(results) if result[1] < 0), len(results))

    lives = {macro: sum(first_life(macro, seed) for seed in range(4)) for macro in ("flee", "pill")}
    assert lives["flee"] > lives["pill"]


def test_the_fixed_rule_scores_ten_times_the_paper():
    env = MsPacman(**HUNTER)
    assert np.mean([play(env, hunt, seed)[-1][-1]["score"] for seed in range(2)]) > 35_600


def test_a_clip_has_a_picture_for_every_four_frames_and_does_not_change_the_game():
    env = MsPacman(**HUNTER, render_mode="rgb_array_list")
    results = play(env, hunt, seed=0, steps=20)
    clip = env.render()
    assert len(clip) == results[-1][-1]["frames"] // 4
    assert env.render() == []
    plain = MsPacman(**HUNTER, render_mode="rgb_array")
    assert trace(play(plain, hunt, seed=0, steps=20)) == trace(results)
    assert np.array_equal(plain.render(), clip[-1])
    assert not np.array_equal(clip[-1], clip[-2])


@pytest.mark.parametrize(
    "options",
    [
        {"inputs": ()},
        {"inputs": ("ghost", "ghost")},
        {"inputs": 3},
        {"macros": ("pill", "jump")},
        {"macro_steps": 0},
        {"macro_steps": 1.5},
        {"caught_reward": float("nan")},
        {"caught_reward": "much"},
        {"avoid_danger": "maybe"},
        {"cut_when_caught": 2},
        {"mask_unavailable": None},
        {"render_mode": "human"},
    ],
    ids=str,
)
def test_a_bad_option_is_named_in_one_line(options):
    with pytest.raises(ValueError, match=rf"^{next(iter(options))} (must|should) [^\n]*$"):
        MsPacman(**options)


@pytest.mark.parametrize("action", [-1, 3])
def test_a_bad_action_is_refused(action):
    env = MsPacman()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 2"):
        env.step(action)


@pytest.mark.parametrize(
    ("seen", "masked", "expected"),
    [
        ({}, (), "pill"),
        ({}, ("pill",), "power_pill"),
        ({"edible_ghost": 100, "edible_reach": 300, "fruit": 50}, (), "chase"),
        ({"edible_ghost": 400, "edible_reach": 100, "fruit": 50}, (), "fruit"),
        ({"pack": 100, "power_pill": 30}, (), "power_pill"),
        ({"pack": 500, "power_pill": 30}, (), "pill"),
    ],
)
def test_the_hunt_rule(seen, masked, expected):
    observation = np.array([seen.get(name, FAR) for name in INPUTS], np.float32)
    mask = np.array([macro not in masked for macro in MACROS], np.int8)
    assert list(MACROS)[hunt(list(INPUTS), list(MACROS), observation, mask)] == expected
