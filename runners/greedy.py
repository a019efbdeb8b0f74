"""The frozen policy of one run on a stepped env."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from ..engine.learner import Context, Learner
from ..engine.settings import with_values
from ..engine.stepped import alone
from ..engine.streams import Stream, keys
from ..errors import InputError
from ..learners.named import LEARNERS, PARTS
from ..naming import is_file_reference
from ..stepped_env import Spaces
from .learner_setup import LearnerSetup

if TYPE_CHECKING:
    from .result import Result


def rebuilt_learner(config: dict[str, Any]) -> Learner:
    """Enough of a saved learner to play greedily. A folder's word alone never runs users' code."""
    wanted: dict[str, Any] = {
        kind: config[kind] for kind in ("encoder", "backup") if kind in config
    }
    foreign = [name for kind, name in wanted.items() if name not in PARTS[kind]]
    _refuse(foreign + ([config["learner"]] if config["learner"] not in LEARNERS else []))
    setup = LearnerSetup.of(config["learner"], wanted)
    own = {key: config[key] for key in setup.defaults(numeric=False) if key in config}
    own.pop("optimizer", None)  # of no use in play
    _refuse([name for name in own.values() if is_file_reference(name) or str(name).startswith("<")])
    setup.apply(own)
    return setup.learner


def _refuse(foreign: list[str]) -> None:
    if foreign:
        raise InputError(
            f"playing this run needs your own {foreign[0]}; use the result that train returned"
        )


class Greedy:
    """By asking the learner, which continuous observations and changing masks need."""

    def __init__(
        self, spaces: Spaces, learner: Learner, record: dict[str, Any], tables: dict[str, Any]
    ) -> None:
        setup = LearnerSetup(learner, {})
        settings = setup.per_run([setup.defaults(numeric=True) | record])
        values = {path: torch.tensor(own, dtype=torch.float64) for path, own in settings.items()}
        layout = replace(spaces.layout(envs=1, runs=1), seeds=(0,))
        self.learner = with_values(learner.fitted(layout), values)
        memory, clock = self.learner.init(layout), layout.register(dtype=torch.int64).data
        for name in tables.keys() & memory.keys():
            memory[name].data[0] = tables[name]
        self.context = Context(layout, memory, clock, Stream(keys(clock), clock[None]), "row")

    @torch.no_grad()
    def probabilities(self, states: list[Any], legal: list[Any]) -> np.ndarray:
        """`[observations, actions]`."""
        state, mask = (torch.from_numpy(np.array(rows).T[..., None]) for rows in (states, legal))
        seen = alone(self.context.layout, state, mask > 0)
        return self.learner.policy(self.context, seen)[..., 0].T.numpy()


class Tabulated:
    """By its table of probabilities. If a mask leaves none of them, by the best Q that it does."""

    def __init__(self, policy: Tensor, q: Tensor | None = None) -> None:
        q = torch.zeros_like(policy) if q is None or q.shape[:2] != policy.shape else q
        self.policy, self.q = policy.numpy(), q.reshape(*policy.shape, -1).amin(2).numpy()

    def probabilities(self, states: list[Any], legal: list[Any]) -> np.ndarray:
        weights, scores = self.policy[states] * legal, np.where(legal, self.q[states], -np.inf)
        best = scores == scores.max(1, keepdims=True)
        weights = np.where(weights.any(1, keepdims=True), weights, best)
        return weights / weights.sum(1, keepdims=True)


Policy = Greedy | Tabulated


def own_spaces(result: "Result") -> Spaces:
    if result.game:
        return Spaces.of_game(result.game.seen_from(result.seat))
    assert result.spaces
    return result.spaces.seen_from(result.seat)


def _can_be_asked(result: "Result") -> bool:
    try:
        return bool(result.learner or rebuilt_learner(result.config))
    except InputError:  # it is the user's own
        return False


def frozen(result: "Result", run: int) -> Callable[[], Policy]:
    """A maker of one run's policy, which can be sent to a worker."""
    spaces = own_spaces(result)
    if result.game or (spaces.states and (spaces.other or not _can_be_asked(result))):
        names = [name for name in ("policy", "q") if name in result.tables]
        return partial(Tabulated, *(result.tables[name][run].detach().clone() for name in names))
    if not result.learner and result.seat != result.config.get("seat", "row"):
        raise InputError("playing this run's opponent needs the result that train returned")
    return partial(Greedy, spaces, *result.greedy_parts(run))
