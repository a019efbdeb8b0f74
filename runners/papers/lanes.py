"""Running a reproduction's trainings, a lane of them on each core."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from joblib import cpu_count

from ...checks import checked
from ..configuring import choose_device
from ..options import Count
from ..progress import progress_bar
from ..sweep import seed_list
from ..workers import side_by_side

Item = TypeVar("Item")


def shared_keywords(seeds: int, steps: int, device: str) -> dict[str, Any]:
    """Of `train`, checked before any lane starts."""
    size = {"seeds": seed_list(seeds), "steps": checked("steps", steps, Count)}
    return size | {"device": str(choose_device(device)), "progress": False, "report": False}


def run_lanes(lanes: Sequence[Sequence[Callable[[], Item]]], progress: bool) -> list[Item]:
    """What the stages return, as they finish. A lane's stages run in order."""
    stages = [*chain(*lanes)]
    jobs = [partial(_in_turn, lane) for lane in (lanes if cpu_count() > 1 else [stages])]
    with progress_bar(progress) as bar, closing(side_by_side(jobs)) as finished:
        description = "Training (the first time, also compiling)"
        return [item for _, item in bar.track(finished, len(stages), description=description)]


def _in_turn(stages: Sequence[Callable[[], Item]]) -> Iterator[Item]:
    return (stage() for stage in stages)
