"""One batch of an experiment, with everything checked and spelled out, run by run."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch

from ..checks import Seat
from ..engine.batch import Batch, Player, Unit
from ..engine.match import Match
from ..engine.routes import Route
from ..engine.stepped import Stepped
from ..games import MarkovGame
from ..stepped_env import SteppedEnv
from .plans import Plans

TYPICAL_EPISODE = 500  # a guess, for telling whether a job is long


@dataclass(frozen=True)
class Experiment:
    env: MarkovGame | SteppedEnv
    seat: Seat
    players: dict[str, Player]  # by seat
    records: list[dict[str, Any]]  # each run's seed and settings; seeds vary fastest
    unit: Unit
    points: list[int]  # where curves are measured; the last is the end
    num_envs: int
    metrics: tuple[str, ...] | None
    q_curves: tuple[int, ...]
    device: torch.device
    route: Route
    config: dict[str, Any]  # keywords of `train` that would run it again
    plans: Plans  # exact answers about its game, as far as they have been needed
    label: dict[str, Any] = field(default_factory=dict)  # what sets it apart from other batches
    spaced_automatically: bool = False  # whether `eval_every` was left to us
    greedy_episodes: int = 0  # that each run plays at the end

    @property
    def game(self) -> MarkovGame | None:
        return self.env if isinstance(self.env, MarkovGame) else None

    @property
    def expected_moves(self) -> int:
        """Of one run."""
        return self.points[-1] * (1 if self.unit == "steps" else TYPICAL_EPISODE)

    def labelled(self, label: dict[str, Any]) -> Self:
        records = [{"seed": run["seed"], **label, **run} for run in self.records]
        return replace(self, records=records, label=label)

    def part(self, runs: slice) -> Self:
        players = {
            seat: Player(learner, {path: values[runs] for path, values in settings.items()})
            for seat, (learner, settings) in self.players.items()
        }
        return replace(self, players=players, records=self.records[runs])

    def batch(self) -> Batch:
        seeds = [record["seed"] for record in self.records]
        if isinstance(self.env, SteppedEnv):
            return Stepped(self.env, self.players, seeds, self.num_envs, self.unit)
        return Match(self.env.to(self.device), self.players, seeds, self.num_envs, self.unit)
