"""Playing whole episodes of a stepped env, by a learned policy or by a fixed rule."""

from collections.abc import Callable, Generator, Iterable
from typing import Any

import numpy as np

from ..games.sampling import drawn
from ..stepped_env import Episode, SteppedEnv
from .greedy import Policy

# One seat's weights [episodes, actions], for the episodes in play.
Chooser = Callable[[list[Episode], str], Any]

MAX_MOVES = 30_000  # more than the longest Atari game
SIDE_BY_SIDE = 4  # episodes, which share each call of the policy


def learned(make: Callable[[], Policy]) -> Chooser:
    policy = make()

    def choose(playing: list[Episode], seat: str) -> Any:
        sights = [episode.sights[seat] for episode in playing]
        return policy.probabilities([s.state for s in sights], [s.legal for s in sights])

    return choose


def at_random(playing: list[Episode], seat: str) -> list[Any]:
    return [episode.sights[seat].legal for episode in playing]


def by_seat(policies: dict[str, Callable[[], Policy]]) -> Chooser:
    """A seat with no policy plays at random."""
    choosers = {seat: learned(make) for seat, make in policies.items()}
    return lambda playing, seat: choosers.get(seat, at_random)(playing, seat)


def by_rule(rule: Callable[..., int]) -> Chooser:
    """For a rule of `tabrl.pacman.rules`."""

    def choose(playing: list[Episode], seat: str) -> Any:
        game, sights = playing[0].env.unwrapped, [episode.sights[seat] for episode in playing]
        actions = [rule(game.inputs, game.macros, s.observation, s.legal) for s in sights]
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
            episodes = [episode for episode, _ in playing.values()]
            weights = [choose(episodes, seat) for seat in env.spaces.seats]
            for (number, (episode, dice)), *own in zip([*playing.items()], *weights, strict=True):
                episode.step(*(drawn(seat, dice) for seat in own))
                yield number, episode
                if episode.over or episode.moves == max_moves:
                    idle.append(playing.pop(number)[0].env)
    finally:
        for copy in made:
            copy.close()
