"""Measure the Ms. Pac-Man env: its cost beside the bare emulator, and its controls' scores."""

import argparse
import time

import numpy as np

from tabrl.envs import trainable
from tabrl.pacman import HUNTER
from tabrl.pacman.emulator import JOYSTICK, Emulator
from tabrl.pacman.rules import RULES
from tabrl.pacman.screen import FRAME_SKIP
from tabrl.runners.episodes import play
from tabrl.runners.scoring import pacman_controls

OPTIONS = {"paper": {}, "hunter": HUNTER}


def bare_seconds_per_frame(frames: int = 40_000) -> float:
    """The emulator alone under a random joystick, with no screen read."""
    ale = Emulator().ale
    pushes = list(JOYSTICK.values())
    choices = np.random.default_rng(0).integers(len(pushes), size=frames // FRAME_SKIP).tolist()
    start = time.process_time()
    for choice in choices:
        for _ in range(FRAME_SKIP):
            ale.act(pushes[choice])
        if ale.game_over():
            ale.reset_game()
    return (time.process_time() - start) / frames


def main() -> None:
    rule_names = ["random", *RULES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("options", choices=OPTIONS)
    parser.add_argument("--rules", nargs="+", choices=rule_names, default=rule_names)
    parser.add_argument("--games", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="of the games")
    arguments = parser.parse_args()
    env = trainable("ms-pacman", OPTIONS[arguments.options])
    bare = bare_seconds_per_frame()
    print(f"bare emulator: {1e6 * FRAME_SKIP * bare:.0f} us per four frames")
    for name, contender in pacman_controls(arguments.rules).items():
        moves = play(env, contender(), arguments.seed, range(arguments.games))
        next(moves)  # which loads the emulators
        start = time.process_time()
        games = [episode.info for _, episode in moves if episode.over]
        cost = (time.process_time() - start) / sum(game["frames"] for game in games)
        scores = [game["score"] for game in games]
        print(
            f"{name}: {np.mean(scores):,.0f} ± {np.std(scores, ddof=1) / len(games) ** 0.5:,.0f},"
            f" level {np.mean([game['level'] for game in games]):.1f},"
            f" {1e6 * FRAME_SKIP * cost:.0f} us per four frames ({cost / bare:.2f} x bare)"
        )


if __name__ == "__main__":
    main()
