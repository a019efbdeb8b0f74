"""The Gymnasium environment."""

from collections.abc import Collection, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from pydantic import FiniteFloat, PositiveInt

from ..checks import checked
from ..errors import InputError
from .drawing import draw
from .emulator import Emulator
from .inputs import FAR, INPUTS
from .macros import MACROS, Navigator, is_available
from .perception import Scene
from .screen import Direction
from .steering import steer

Observation = NDArray[np.float32]
Picture = NDArray[np.uint8]

HUNTER: dict[str, Any] = {
    "inputs": ("ghost", "edible_ghost", "fruit", "edible_reach"),
    "macros": ("pill", "flee", "chase", "fruit"),
    "avoid_danger": True,
    "macro_steps": 8,
    "caught_reward": -1000.0,
    "cut_when_caught": True,
    "mask_unavailable": True,
}
"""The options for high scores; the defaults are the paper's."""


class MsPacman(gymnasium.Env[Observation, np.int64], gymnasium.utils.EzPickle):
    """Whole games of Ms. Pac-Man, with distances as observations and macros as actions.

    Args:
        inputs: The distances that make up an observation, in order.
        macros: The macros that the actions stand for, in order.
        avoid_danger: Route round ghosts and spare power pills, instead of taking shortest paths.
        macro_steps: How many steps of four frames a macro lasts.
        caught_reward: The reward for a step in which the player is caught.
        cut_when_caught: Set `info["cut"]` on such a step, to stop a learner's bootstrapping.
        mask_unavailable: Clear `info["action_mask"]` for macros that have no target.
        render_mode: "rgb_array", or "rgb_array_list" for a picture of every four frames.
    """

    metadata = {"render_modes": ["rgb_array", "rgb_array_list"], "render_fps": 15}  # noqa: RUF012

    def __init__(
        self,
        inputs: Sequence[str] = ("ghost", "pill", "power_pill"),
        macros: Sequence[str] = ("pill", "power_pill", "flee"),
        avoid_danger: bool = False,
        macro_steps: int = 1,
        caught_reward: float = -300.0,
        cut_when_caught: bool = False,
        mask_unavailable: bool = False,
        render_mode: str | None = None,
    ) -> None:
        # Copies are made from these options, since the emulator itself cannot be copied.
        options = inputs, macros, avoid_danger, macro_steps, caught_reward, cut_when_caught
        gymnasium.utils.EzPickle.__init__(self, *options, mask_unavailable, render_mode)
        self.inputs = _names("inputs", inputs, INPUTS)
        self.macros = _names("macros", macros, MACROS)
        self.avoid_danger = checked("avoid_danger", avoid_danger, bool)
        self.cut_when_caught = checked("cut_when_caught", cut_when_caught, bool)
        self.mask_unavailable = checked("mask_unavailable", mask_unavailable, bool)
        self.macro_steps = checked("macro_steps", macro_steps, PositiveInt)
        self.caught_reward = checked("caught_reward", caught_reward, FiniteFloat)
        modes = self.metadata["render_modes"]
        if render_mode is not None and render_mode not in modes:
            raise InputError(f"render_mode must be None or one of {modes}, not {render_mode!r}")
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Box(0.0, FAR, (len(self.inputs),), np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(self.macros))
        self.fuzzy_peaks = tuple(INPUTS[name].peaks for name in self.inputs)
        self.emulator = Emulator()
        self._playing = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.emulator.reset(self.np_random)
        self.scene = Scene(self.emulator.frames)
        self._navigator = Navigator(self.scene, self.avoid_danger)
        self._macro = ""
        self._route: NDArray[np.intp] | None = None
        self._push: Direction = (0, 0)
        self._idle_steps = 0
        self._pictures: list[Picture] = []
        while not self.scene.settled:
            self._advance()
        self._playing = True
        return self._observe(), self._info(cut=False)

    def step(self, action: int | np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise gymnasium.error.ResetNeeded("no game is in play: call reset() first")
        if not 0 <= action < len(self.macros):
            raise InputError(f"the action must be from 0 to {len(self.macros) - 1}, not {action}")
        self._macro = self.macros[action]
        scene, emulator = self.scene, self.emulator
        score, deaths = emulator.score, scene.deaths
        steps = 0
        while self._playing and (steps < self.macro_steps or not scene.settled):
            if not scene.frozen:
                self._route = self._navigator.plan(self._macro, self._idle_steps)
                self._push = steer(scene.maze, scene.player, self._route[:3].tolist())
            self._advance()
            steps += 1
            self._playing = not (emulator.game_over or emulator.out_of_time)
        caught = scene.deaths > deaths or emulator.game_over
        reward = self.caught_reward if caught else float(emulator.score - score)
        truncated = emulator.out_of_time and not emulator.game_over
        info = self._info(cut=caught and self.cut_when_caught)
        return self._observe(), reward, emulator.game_over, truncated, info

    def render(self) -> Any:
        """The annotated screen; in "rgb_array_list" mode, all those since the last call."""
        if self.render_mode is None:
            return None
        if not hasattr(self, "scene"):
            raise gymnasium.error.ResetNeeded("there is nothing to draw: call reset() first")
        if self.render_mode == "rgb_array":
            return self._draw()
        pictures, self._pictures = self._pictures, []
        return pictures

    def _advance(self) -> None:
        points = self.emulator.step(self._push)
        self.scene.update(points)
        if self.scene.frozen:
            self._route = None
        self._idle_steps = 0 if points else self._idle_steps + 1
        if self.render_mode == "rgb_array_list":
            self._pictures.append(self._draw())

    def _observe(self) -> Observation:
        return np.array([INPUTS[name].measure(self.scene) for name in self.inputs], np.float32)

    def _info(self, cut: bool) -> dict[str, Any]:
        allowed = [not self.mask_unavailable or is_available(m, self.scene) for m in self.macros]
        return {
            "score": self.emulator.score,
            "frames": self.emulator.frame_count,
            "level": self.scene.level,
            "action_mask": np.array(allowed if any(allowed) else [1] * len(allowed), np.int8),
            "cut": cut,
        }

    def _draw(self) -> Picture:
        distances = dict(zip(self.inputs, self._observe().tolist(), strict=True))
        screen = self.emulator.ale.getScreenRGB()
        return draw(screen, self.scene, self._route, self._macro, distances)


def _names(option: str, value: str | Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    names = tuple(value) if isinstance(value, tuple | list) else (value,)
    valid = [name for name in names if isinstance(name, str) and name in known]
    if not names or len(set(valid)) < len(names):
        raise InputError(f"{option} must be distinct names from {', '.join(known)}; got {value!r}")
    return tuple(valid)
