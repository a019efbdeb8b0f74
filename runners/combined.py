"""The result of a sweep over structure."""

from typing import Any

import torch
from torch import Tensor

from ..games import MarkovGame
from .result import Result


class Combined(Result):
    """The runs of all its batches in turn, and the curves that they share. Tables stay in those."""

    def __init__(self, batches: list[Result], config: dict[str, Any]) -> None:
        first = batches[0]
        aligned = all(batch.steps.equal(first.steps) for batch in batches)
        shared = [name for name in first.curves if all(name in batch.curves for batch in batches)]
        super().__init__(
            runs=[run for batch in batches for run in batch.runs],
            steps=first.steps if aligned else first.steps[:0],
            curves={
                n: torch.cat([batch.curves[n] for batch in batches]) for n in shared if aligned
            },
            tables={},
            game=None,
            seat=first.seat,
            route=", ".join(dict.fromkeys(batch.route for batch in batches)),
            config=config,
        )
        self._batches = batches

    @property
    def batches(self) -> list[Result]:
        return self._batches

    @property
    def q(self) -> Tensor:
        raise AttributeError("each batch has its own Q: see result.batches")

    @property
    def policy(self) -> Tensor:
        raise AttributeError("each batch has its own policy: see result.batches")

    def act(self, observation: Any, run: int = 0, *more: Any, **options: Any) -> int:
        batch, run = batch_of(self, run)
        return batch.act(observation, run, *more, **options)


def batch_of(result: Result, run: Any) -> tuple[Result, int]:
    """The batch that holds a run, and the run's number there."""
    run = result.checked_run(run)
    for batch in result.batches:
        if run < len(batch.runs):
            break
        run -= len(batch.runs)
    return batch, run


def joined(batches: list[Result]) -> Result:
    config = joint_config([batch.config for batch in batches])
    return batches[0] if len(batches) == 1 else Combined(batches, config)


def joint_config(configs: list[dict[str, Any]]) -> dict[str, Any]:
    """The keywords that all batches share, with the rest under "batches"."""
    if len(configs) == 1:
        return configs[0]
    shared = {
        key: value
        for key, value in configs[0].items()
        if all(key in other and _same(other[key], value) for other in configs)
    }
    rest = [{key: value for key, value in own.items() if key not in shared} for own in configs]
    return shared | {"batches": rest}


def _same(one: Any, other: Any) -> bool:
    return one is other or (not isinstance(one, MarkovGame | Tensor) and repr(one) == repr(other))


def batch_configs(config: dict[str, Any]) -> list[dict[str, Any]]:
    shared = {key: value for key, value in config.items() if key != "batches"}
    return [shared | own for own in config.get("batches", [{}])]
