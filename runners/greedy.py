"""The frozen policy of one run on a stepped env."""

from typing import Any

import numpy as np
import torch

from ..engine.batch import Player
from ..engine.learner import Learner, Observation
from ..engine.stepped import SEAT, Stepped
from ..errors import InputError
from ..learners.named import LEARNERS, PARTS
from ..stepped_env import Spaces, SteppedEnv
from .learner_setup import LearnerSetup


def rebuilt_learner(config: dict[str, Any]) -> Learner:
    """Enough of a saved learner to play greedily. A folder's word alone never runs users' code."""
    wanted: dict[str, Any] = {
        kind: config[kind] for kind in ("encoder", "backup") if kind in config
    }
    foreign = [name for kind, name in wanted.items() if name not in PARTS[kind]]
    foreign += [config["learner"]] if config["learner"] not in LEARNERS else []
    if foreign:
        raise InputError(
            f"playing this run needs your own {foreign[0]}; use the result that train returned"
        )
    setup = LearnerSetup.of(config["learner"], wanted)
    setup.apply({key: config[key] for key in setup.defaults(numeric=False) if key in config})
    return setup.learner


class Greedy:
    def __init__(
        self, spaces: Spaces, learner: Learner, record: dict[str, Any], tables: dict[str, Any]
    ) -> None:
        setup = LearnerSetup(learner, {})
        settings = setup.per_run([setup.defaults(numeric=True) | record])
        batch = Stepped(
            SteppedEnv(lambda: None, spaces), Player(learner, settings), [0]
        )  # never stepped
        self.learner, self.context = batch.between_steps(SEAT)
        for name in tables.keys() & self.context.memory.keys():
            self.context[name].data[0] = tables[name]

    @torch.no_grad()
    def probabilities(self, states: list[Any], legal: list[Any]) -> np.ndarray:
        """`[observations, actions]`."""
        state, mask = (torch.from_numpy(np.array(rows).T[..., None]) for rows in (states, legal))
        return self.learner.policy(self.context, Observation(state, mask > 0))[..., 0].T.numpy()
