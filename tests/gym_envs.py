"""Small Gymnasium envs whose right answers can be worked out by hand."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Scripted(gymnasium.Env):
    """Shows the given observations in a cycle, pays `rewards[action]`, and lists the actions."""

    def __init__(self, observations, rewards, infos=({},), length=None, ending="terminated"):
        self.observations, self.rewards, self.infos = np.array(observations, float), rewards, infos
        self.length, self.ending, self.actions = length, ending, []
        self.observation_space = Box(0, 10, self.observations.shape[1:], np.float64)
        self.action_space = Discrete(len(rewards))

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.observations[0], self.infos[0]

    def step(self, action):
        self.actions.append(action)
        self.time += 1
        ends = [
            self.time == self.length and self.ending == end for end in ("terminated", "truncated")
        ]
        seen = self.observations[self.time % len(self.observations)]
        return seen, self.rewards[action], *ends, self.infos[self.time % len(self.infos)]


class Echo(gymnasium.Env):
    """Pays 1 for repeating the observation. Both count from -1."""

    observation_space, action_space = Discrete(3, start=-1), Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(-1, 2))
        return self.shown, {}

    def step(self, action):
        assert action in self.action_space
        return self.shown, float(action == self.shown), True, False, {}
