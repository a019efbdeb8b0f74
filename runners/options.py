"""The keywords of `train` that belong neither to the env nor to a learner, and their limits."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt

from ..checks import Seat
from ..engine.routes import Route
from ..learners.named import LEARNERS

MAX_ENVS = 1024  # collisions are found pairwise

Count = Annotated[int, Field(ge=1, lt=2**62)]
Entries = Annotated[list[dict[str, Any]], Field(min_length=1)]
Metric = Literal[
    "exploitability",
    "q_error",
    "mean_return",
    "win_rate",
    "best_return",
    "untried",
    "greedy_return",
]


class Options(BaseModel):
    """Those that each batch may have its own of."""

    seat: Seat
    steps: Count | None = None
    episodes: Count | None = None
    eval_every: Count | None = None
    eval_episodes: Annotated[int, Field(ge=1, le=1000)] | None = None
    num_envs: Annotated[int, Field(ge=1, le=MAX_ENVS)] = 1
    metrics: tuple[Metric, ...] | None = None
    q_curves: list[Any]
    settings: Entries | None = None
    route: Route


class StudyOptions(BaseModel):
    """Those that hold for all the batches. None of them changes what is learned."""

    workers: Count | Literal["auto"] = "auto"
    cluster: Literal["slurm", "local"] | None = None
    checkpoint_every: Annotated[float, Field(ge=0)] = 60  # seconds
    rank_by: str | None = None
    board_settings: Annotated[int, Field(ge=1, le=1000)] = 32  # past 40, it ticks no run
    board_seeds: Annotated[int, Field(ge=0, le=100)] = 0
    report: bool = True


class SweepOptions(BaseModel):
    """Those that are used up in listing the batches."""

    settings: Entries | None = None
    batches: Entries | None = None
    samples: Annotated[int, Field(ge=1, le=100_000)] | None = None
    sample_seed: NonNegativeInt = 0


KEYWORDS = [
    *("env", "learner", "preset", "opponent", "seeds", "device", "out", "resume", "progress"),
    *(name for model in (Options, StudyOptions, SweepOptions) for name in model.model_fields),
]

FIXED = ("random", "optimal")
OPPONENTS = (*FIXED, "self", *LEARNERS)

CLUSTER = "cluster."
CHANGEABLE = ("steps", "episodes", "device", *StudyOptions.model_fields)


def may_change(keyword: str) -> bool:
    """Whether a resumed run may have another value than it began with."""
    return keyword in CHANGEABLE or keyword.startswith(CLUSTER)
