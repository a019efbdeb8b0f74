"""One seat of a game as a Gymnasium env."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from ..checks import Seat
from ..envs import finite_game
from ..errors import InputError, unknown_name
from ..planning import plan
from ..planning.evaluation import checked_policy
from .live import RENDER_MODES, LiveGame
from .markov_game import MarkovGame
from .sampling import drawn


class GameEnv(gymnasium.Env):
    """The row player's side, against a policy `[S, B]`. Observations are state numbers."""

    def __init__(self, game: MarkovGame, opponent: Any, render_mode: str | None = None) -> None:
        self.live, self.opponent = LiveGame(game, render_mode), opponent
        self.observation_space, self.action_space = map(Discrete, game.shape[:2])
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": 4}
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.live.reset(self.np_random)
        return self.live.observation, self.live.info(0)

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        reply = drawn(self.opponent[self.live.state], self.np_random)
        outcome = self.live.step([action, reply], self.np_random)
        return self.live.observation, *outcome, self.live.info(0)

    def render(self) -> Any:
        return self.render_mode and self.live.text()


def to_gymnasium(
    game: Any,
    opponent: Any = "random",
    seat: Seat = "row",
    gamma: float = 0.9,
    render_mode: str | None = None,
) -> GameEnv:
    """`opponent` is "random", "optimal" for this `gamma`, or probabilities `[S, its actions]`."""
    game = finite_game(game).to("cpu").seen_from(seat)
    theirs = game.seen_from("col")
    if isinstance(opponent, str):
        if opponent not in ("random", "optimal"):
            raise unknown_name("opponent", opponent, ("random", "optimal"))
        opponent = theirs.random_policy() if opponent == "random" else plan(theirs, gamma).row
    policy = checked_policy(theirs, opponent, "opponent")
    if policy.ndim != 2:
        raise InputError(f"opponent must be a single policy, not {list(policy.shape)}")
    return GameEnv(game, policy.detach().numpy(), render_mode)
