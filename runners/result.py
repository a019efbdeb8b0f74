"""What training gives back."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from ..checks import Seat
from ..engine.learner import Learner
from ..envs import trainable
from ..errors import InputError
from ..fuzzy import Partition
from ..games import MarkovGame
from ..learners.fuzzy_encoder import Fuzzy, learned_sets
from ..naming import is_file_reference
from ..stepped_env import Spaces, SteppedEnv
from .greedy import Policy, frozen, own_spaces, rebuilt_learner


@dataclass(eq=False)
class Result:
    """One seat's outcome. Tensors are on the CPU, with the runs first, in the order of `runs`."""

    runs: list[dict[str, Any]] = field(repr=False)  # seed, settings and final metrics
    steps: Tensor = field(repr=False)  # [points]; it counts episodes if `episodes=` was given
    curves: dict[str, Tensor] = field(repr=False)  # each [runs, points]
    tables: dict[str, Tensor] = field(repr=False)  # all that the learner stored
    game: MarkovGame | None = field(repr=False)
    seat: Seat
    route: str
    config: dict[str, Any]
    opponent: "Result | None" = field(default=None, repr=False)
    spaces: Spaces | None = field(default=None, repr=False)  # of a stepped env, in place of a game
    # These two may hold users' code, so they are not saved.
    env: SteppedEnv | None = field(default=None, repr=False)
    learner: Learner | None = field(default=None, repr=False)
    _policies: dict[int, Policy] = field(default_factory=dict, repr=False, init=False)

    @property
    def q(self) -> Tensor:
        """`[runs, S, own actions]`, with the other's actions last if the learner models them."""
        if "q" not in self.tables:
            raise AttributeError("this player has no Q table")
        return self.tables["q"]

    @property
    def policy(self) -> Tensor:
        """`[runs, S, own actions]`, leaving out exploration."""
        return self.tables["policy"]

    @property
    def batches(self) -> "list[Result]":
        return [self]

    @property
    def metrics(self) -> list[str]:
        """The keys of `runs` that are measures and not settings."""
        names = [name for batch in self.batches for name in (*batch.curves, "greedy_return")]
        return [n for n in dict.fromkeys(names) if any(n in b.runs[0] for b in self.batches)]

    @property
    def diverged(self) -> list[int]:
        """The runs whose numbers stopped being finite. Their tables and metrics are NaN."""
        broken = [batch.policy.flatten(1).isnan().any(1) for batch in self.batches]
        return torch.cat(broken).nonzero().flatten().tolist()

    def act(
        self,
        observation: Any,
        run: int = 0,
        generator: torch.Generator | None = None,
        action_mask: Any = None,
    ) -> int:
        """An action drawn from one run's policy. A game's state may be a number or a label."""
        run, spaces = self.checked_run(run), own_spaces(self)
        if self.policy[run].isnan().any():
            raise InputError(f"run {run} diverged, so it has no policy")
        row = self.game.index(observation) if self.game else observation
        state, mask = spaces.read(row, action_mask)
        if spaces.states and mask is None:
            weights = self.policy[run, state]
        else:
            if run not in self._policies:
                self._policies[run] = frozen(self, run)()
            masked = self._policies[run].probabilities([state], [spaces.legal(mask)])
            weights = torch.from_numpy(masked[0])
        return spaces.first_action + int(torch.multinomial(weights, 1, generator=generator))

    def sets(self, run: int = 0) -> list[Partition]:
        """One run's fuzzy sets as training left them, a partition for each input."""
        encoder = getattr(self.learner or rebuilt_learner(self.config), "encoder", None)
        if not (isinstance(encoder, Fuzzy) and self.spaces and self.spaces.box):
            raise InputError("this learner has no fuzzy sets")
        return learned_sets(encoder, self.spaces.box, self.tables, self.checked_run(run))

    def checked_run(self, run: Any) -> int:
        if str(run).isdecimal() and int(run) < len(self.runs):
            return int(run)
        raise InputError(f"run must be from 0 to {len(self.runs) - 1}, not {run!r}")

    def facing(self, opponent: "Result") -> None:
        self.opponent, opponent.opponent = opponent, self

    def greedy_parts(self, run: int) -> tuple[Learner, dict[str, Any], dict[str, Tensor]]:
        """All that a `Greedy` player needs of one run."""
        tables = {name: table[run].clone() for name, table in self.tables.items()}
        return self.learner or rebuilt_learner(self.config), self.runs[run], tables

    def stepped_env(self, env: Any = None, **more: Any) -> SteppedEnv:
        """The env that it learned on, or `env` in its place, made with `more` options."""
        if env is None and self.env and not more:
            return self.env
        saved = self.config["env"]
        if env is None and (is_file_reference(saved) or saved.startswith("<")):
            raise InputError(f"this run learned on your own env ({saved}); pass it again as env")
        options = {
            k.removeprefix("env."): x for k, x in self.config.items() if k.startswith("env.")
        }
        options = {} if hasattr(env, "action_space") else options  # it is already built
        made = trainable(saved if env is None else env, options | more | {"stepped": True})
        wanted = Spaces.of_game(self.game) if self.game else self.spaces
        if not isinstance(made, SteppedEnv) or made.spaces != wanted:
            raise InputError("the env's observations or actions differ from those of the run")
        return made
