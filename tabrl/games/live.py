"""A game played one move at a time, for other libraries' agents."""

from typing import Any

import numpy as np

from ..errors import InputError
from .markov_game import TENSORS, MarkovGame, StateNumber
from .sampling import drawn

RENDER_MODES = ["ansi"]


class LiveGame:
    def __init__(self, game: MarkovGame, render_mode: str | None) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode must be None or 'ansi', not {render_mode!r}")
        self.game = game = game.to("cpu")
        *self.outcomes, self.start = (getattr(game, name).detach().numpy() for name in TENSORS)
        self.masks = [game.legal_actions(seat).numpy() for seat in ("row", "col")]
        self.state, self.moves, self.over = 0, 0, True

    def reset(self, dice: np.random.Generator) -> None:
        self.state, self.moves, self.over = drawn(self.start, dice), 0, False

    @property
    def observation(self) -> int:
        return StateNumber(self.state)

    def info(self, player: int) -> dict[str, Any]:
        return {"action_mask": self.masks[player][self.state].astype(np.int8)}

    def step(self, actions: list[Any], dice: np.random.Generator) -> tuple[float, bool, bool]:
        """The row player's reward, whether play has ended, and whether time has run out.

        Many agents never look at masks, so an illegal action becomes a random legal one.
        """
        if self.over:
            raise InputError("call reset before step, and again after each episode")
        played = []
        for action, masks in zip(actions, self.masks, strict=True):
            legal = masks[self.state]
            if action not in range(len(legal)):
                raise InputError(f"an action must be from 0 to {len(legal) - 1}, not {action!r}")
            played.append(int(action) if legal[int(action)] else drawn(legal, dice))
        next_state, probability, reward, done = (x[self.state, *played] for x in self.outcomes)
        outcome = drawn(probability, dice)
        self.state, self.moves = int(next_state[outcome]), self.moves + 1
        terminated, truncated = bool(done[outcome]), self.moves == self.game.time_limit
        self.over = terminated or truncated
        return float(reward[outcome]), terminated, truncated

    def text(self) -> str:
        return str(self.game.states[self.state])
