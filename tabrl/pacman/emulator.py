"""The Atari emulator with the dynamics of ALE/MsPacman-v5, keeping every frame of a step."""

import numpy as np
from ale_py import Action, ALEInterface, LoggerMode, roms

from .screen import Direction, Frames

STICKINESS = 0.25
FRAME_CAP = 108_000

JOYSTICK: dict[Direction, Action] = {
    (0, 0): Action.NOOP,
    (0, -1): Action.UP,
    (1, 0): Action.RIGHT,
    (-1, 0): Action.LEFT,
    (0, 1): Action.DOWN,
    (1, -1): Action.UPRIGHT,
    (-1, -1): Action.UPLEFT,
    (1, 1): Action.DOWNRIGHT,
    (-1, 1): Action.DOWNLEFT,
}


class Emulator:
    """One console. Frame skip and sticky actions are applied here, so that a seed replays."""

    def __init__(self) -> None:
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.ale = ALEInterface()
        self.ale.setInt("random_seed", 0)
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.loadROM(str(roms.get_rom_path("ms_pacman")))
        self.ale.reset_game()
        self._new_game = self.ale.cloneState()
        self.frames = Frames()
        self.reset(np.random.default_rng(0))

    def reset(self, generator: np.random.Generator) -> None:
        """Start a game whose sticky actions are drawn from `generator`."""
        self.ale.restoreState(self._new_game)
        self._generator = generator
        self._held: Direction = (0, 0)
        self.frame_count = 0
        self.score = 0
        self.game_over = False

    def step(self, direction: Direction) -> int:
        """Push the joystick for four frames, which land in `frames`; return the points gained."""
        points = 0
        for screen in self.frames.screens:
            if direction != self._held and self._generator.random() >= STICKINESS:
                self._held = direction
            points += self.ale.act(JOYSTICK[self._held])
            self.ale.getScreen(screen)
        self.frame_count += len(self.frames.screens)
        self.score += points
        self.game_over = self.ale.game_over()
        return points

    @property
    def out_of_time(self) -> bool:
        return self.frame_count >= FRAME_CAP
