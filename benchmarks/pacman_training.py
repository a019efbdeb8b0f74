"""Frames a second while the paper's agent trains, on one core and on two, beside the bare emulator.

Run `python benchmarks/pacman_training.py`. It exits with 1 if a target is missed.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from pacman_env import bare_seconds_per_frame

import tabrl
from tabrl.pacman import MsPacman

PAPER = {"q_init": 50, "reward_scale": 0.03, "gamma": 0.9, "route": "compiled", "progress": False}


class Counted(MsPacman):
    """Leaves its count of frames in a file, since it may play in another process."""

    def __init__(self, tally):
        super().__init__()
        self.tally, self.frames = tally, 0

    def reset(self, **keywords):
        self.frames += self.emulator.frame_count
        return super().reset(**keywords)

    def close(self):
        with Path(self.tally).open("a") as file:
            print(self.frames + self.emulator.frame_count, file=file)


def frames_per_second(seeds, workers, steps):
    """Over the whole call, with starting the workers and the emulators."""
    with TemporaryDirectory() as folder:
        tally, started = Path(folder, "frames"), time.perf_counter()
        keywords = {"seeds": seeds, "workers": workers, "steps": steps, "env.tally": tally}
        tabrl.train(Counted, "ucb-fuzzy-q", **keywords, **PAPER)
        seconds = time.perf_counter() - started
        return sum(map(int, tally.read_text().split())) / seconds


def main():
    frames_per_second(1, 1, 10)  # compiles
    bare = 1 / min(bare_seconds_per_frame() for _ in range(3))
    alone = frames_per_second(1, 1, 40_000)
    one, two = frames_per_second(8, 1, 10_000), frames_per_second(8, 2, 20_000)
    print(f"bare emulator: {bare:,.0f}")
    print(f"1 run, one core: {alone:,.0f} ({alone / bare:.2f} of bare)")
    print(f"8 runs, one core: {one:,.0f} ({one / bare:.2f} of bare)")
    print(f"8 runs, two cores: {two:,.0f} ({two / one:.2f} times one core)")
    return min(alone, one) < bare / 2 or two < 1.7 * one


if __name__ == "__main__":
    sys.exit(main())
