"""A game as a PettingZoo parallel env."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Discrete

from ..envs import finite_game
from ..extras import needed
from .live import RENDER_MODES, LiveGame
from .markov_game import MarkovGame

if TYPE_CHECKING:
    from pettingzoo import ParallelEnv
else:
    ParallelEnv = needed("pettingzoo", extra="pettingzoo").ParallelEnv

ByAgent = dict[str, Any]


class ParallelGameEnv(ParallelEnv):
    """Its agents are "row" and "col", and both observe the state's number."""

    def __init__(self, game: MarkovGame, render_mode: str | None = None) -> None:
        self.live, self.dice = LiveGame(game, render_mode), np.random.default_rng()
        self.possible_agents = ["row", "col"]
        self.agents: list[str] = []
        self.observation_spaces = self._both(Discrete(game.shape[0]), Discrete(game.shape[0]))
        self.action_spaces = self._both(*map(Discrete, game.shape[1:]))
        self.metadata = {"name": "tabrl_game_v0", "render_modes": RENDER_MODES}
        self.render_mode = render_mode

    def observation_space(self, agent: str) -> Discrete:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self.dice = self.dice if seed is None else np.random.default_rng(seed)
        self.live.reset(self.dice)
        self.agents = self.possible_agents.copy()
        return self._shown()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        reward, *ends = self.live.step([*map(actions.get, self.possible_agents)], self.dice)
        self.agents = [] if self.live.over else self.agents
        observations, infos = self._shown()
        terminated, truncated = (self._both(end, end) for end in ends)
        return observations, self._both(reward, -reward), terminated, truncated, infos

    def render(self) -> Any:
        return self.render_mode and self.live.text()

    def _shown(self) -> tuple[ByAgent, ByAgent]:
        state = self.live.observation
        return self._both(state, state), self._both(self.live.info(0), self.live.info(1))

    def _both(self, row: Any, col: Any) -> ByAgent:
        return {"row": row, "col": col}


def to_pettingzoo(game: Any, render_mode: str | None = None) -> ParallelGameEnv:
    return ParallelGameEnv(finite_game(game), render_mode)
