"""The keywords of `train` that belong neither to the env nor to a learner, and their limits."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ..checks import Seat
from ..engine.routes import Route
from .metrics import Metric

MAX_ENVS = 1024  # collisions are found pairwise

Count = Annotated[int, Field(ge=1, lt=2**62)]


class Options(BaseModel):
    seat: Seat
    steps: Count | None
    episodes: Count | None
    eval_every: Count | None
    num_envs: Annotated[int, Field(ge=1, le=MAX_ENVS)]
    metrics: tuple[Metric, ...] | None
    q_curves: list[Any]
    settings: Annotated[list[dict[str, Any]], Field(min_length=1)] | None
    route: Route
    workers: Count | Literal["auto"]
