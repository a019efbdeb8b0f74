"""One long game through all four mazes, with the console's RAM beside what was perceived."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from tabrl.pacman import HUNTER, MsPacman
from tabrl.pacman.ghosts import Kind
from tabrl.pacman.maze import Maze
from tabrl.pacman.rules import always_pill, hunt
from tabrl.pacman.screen import WIDTH, Point

LAST_LEVEL = 12
LIVES = 123
PILLS_IN_MAZE = (154, 150, 158, 154)


class Truth:
    """The facts in one copy of the RAM, in screen coordinates."""

    def __init__(self, ram):
        self.ram = ram.tolist()
        self.maze = self.ram[0]
        self.playing = self.ram[39] == 255
        self.player = self._position(10, 16)
        self.fruit = self._position(11, 17) if self.ram[11] else None
        self.ghosts = [(self._position(6 + n, 12 + n), self._kind(n)) for n in range(4)]
        self.pills_left = PILLS_IN_MAZE[self.maze] - self.ram[119]
        self.edible_frames = 8 * (self.ram[116] & 63)
        corners = {5: (10, 20), 3: (150, 20), 4: (10, 152), 2: (150, 152)}
        self.power_pills = {site for bit, site in corners.items() if self.ram[117] >> bit & 1}
        self.spare_lives = self.ram[LIVES] & 15

    def has_pill(self, site):
        x, y = site
        column = (x - 10) // 8 if x < 80 else 9 + (x - 86) // 8
        bits = [(0, 6), *((1, b) for b in (7, 5, 3, 1)), *((2, b) for b in (0, 2, 4, 6))]
        bits += [*((1, b) for b in (6, 4, 2, 0)), *((2, b) for b in (1, 3, 5, 7)), (0, 4)]
        byte, bit = bits[column]
        return bool(self.ram[59 + 3 * (y // 12) + byte] >> bit & 1)

    def _position(self, x_byte, y_byte):
        return (self.ram[x_byte] - 8) % WIDTH, self.ram[y_byte] + 6

    def _kind(self, number):
        state = self.ram[1 + number]
        if state >> 4 in (4, 6):
            return Kind.EYES
        return Kind.EDIBLE if state & 128 else Kind.DANGEROUS


@dataclass
class Moment:
    """What was perceived after four frames of play."""

    truth: Truth
    maze: Maze
    player: Point
    ghosts: list[tuple[Point, Kind]]
    pills: list[Point]
    power_pills: list[Point]
    fruit: Point | None
    edible_frames: int


@dataclass
class Decision:
    """One call of `step`, and the RAM after it."""

    truth: Truth
    reward: float
    info: dict
    lives_lost: int
    frames: int


@dataclass
class Game:
    moments: list[Moment] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)


class Recorder(MsPacman):
    def __init__(self):
        super().__init__(**{**HUNTER, "macro_steps": 1})
        self.game = Game()

    def truth(self):
        return Truth(self.emulator.ale.getRAM())

    def _advance(self):
        super()._advance()
        truth, scene = self.truth(), self.scene
        if truth.playing and not scene.between_lives:
            self.game.moments.append(
                Moment(
                    truth,
                    scene.maze,
                    scene.player,
                    [(ghost.position, ghost.kind) for ghost in scene.ghosts.all],
                    scene.pills.positions,
                    scene.power_pills.positions,
                    scene.fruit,
                    scene.edible_frames,
                )
            )


@pytest.fixture(scope="session")
def game():
    """Lives are refilled, and now and then she stops dodging, so that there are deaths to see."""
    env = Recorder()
    observation, info = env.reset(seed=0)
    while info["level"] <= LAST_LEVEL:
        before, frames = env.truth(), info["frames"]
        env.emulator.ale.setRAM(LIVES, before.ram[LIVES] & 0xF0 | 2)
        careless = frames % 4000 > 3500
        env._navigator.avoid_danger = not careless
        rule = always_pill if careless else hunt
        action = rule(env.inputs, env.macros, observation, info["action_mask"])
        observation, reward, _, _, info = env.step(action)
        after = env.truth()
        lost = max(0, 2 - after.spare_lives)
        env.game.decisions.append(Decision(after, reward, info, lost, info["frames"] - frames))
    return env.game


@pytest.fixture(params=range(4), ids=lambda maze: f"maze{maze + 1}")
def moments(request, game):
    """The moments of play in one maze."""
    return [moment for moment in game.moments if moment.truth.maze == request.param]


@pytest.fixture
def share(request):
    """The share of true values, printed so that `pytest -s` reports the accuracy."""

    def measure(outcomes):
        outcomes = list(outcomes)
        assert len(outcomes) >= 10
        print(f"\n{request.node.name}: {np.mean(outcomes):.2%} of {len(outcomes)}")
        return np.mean(outcomes)

    return measure
