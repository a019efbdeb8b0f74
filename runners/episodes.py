"""Playing whole episodes of a stepped env, by a learned policy or by a fixed rule."""

from collections.abc import Callable, Generator, Iterable
from typing import Any

import numpy as np

from ..stepped_env import Episode, SteppedEnv
from .greedy import Greedy

# Weights [episodes, actions] for episodes in play.
Chooser = Callable[[list[Episode]], Any]

MAX_MOVES = 30_000  # more than the longest Atari game
SIDE_BY_SIDE = 4  # episodes, which share each call of the policy


def learned(*greedy: Any) -> Chooser:
    policy = Greedy(*greedy)
    return lambda playing: policy.probabilities(
        [episode.state for episode in playing], [episode.legal for episode in playing]
    )


def at_random(playing: list[Episode]) -> list[Any]:
    return [episode.legal for episode in playing]


def by_rule(rule: Callable[..., int]) -> Chooser:
    """For a rule of `tabrl.pacman.rules`."""

    def choose(playing: list[Episode]) -> Any:
        game = playing[0].env.unwrapped
        actions = [rule(game.inputs, game.macros, e.observation, e.legal) for e in playing]
        return np.eye(len(game.macros))[actions]

    return choose


def play(
    env: SteppedEnv, choose: Chooser, seed: int, numbers: Iterable[int], max_moves: int = MAX_MOVES
) -> Generator[tuple[int, Episode], None, None]:
    """Each numbered episode, after each of its moves.

    An episode depends on its number and the seed alone, and never has a training episode's seed.
    """
    waiting = list(numbers)[::-1]
    made = env.copies(min(SIDE_BY_SIDE, len(waiting)))
    idle = made.copy()
    playing: dict[int, tuple[Episode, np.random.Generator]] = {}
    try:
        while waiting or playing:
            while waiting and idle:
                number = waiting.pop()
                dice = np.random.default_rng([2, number, seed])
                playing[number] = Episode(idle.pop(), env.spaces, 1, number, seed), dice
            weights = choose([episode for episode, _ in playing.values()])
            for (number, (episode, dice)), own in zip(list(playing.items()), weights, strict=True):
                edges = np.cumsum(own)
                episode.step(int(edges.searchsorted(dice.random() * edges[-1], side="right")))
                yield number, episode
                if episode.over or episode.moves == max_moves:
                    idle.append(playing.pop(number)[0].env)
    finally:
        for gym_env in made:
            gym_env.close()
