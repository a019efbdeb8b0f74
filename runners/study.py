"""A whole experiment: its batches, and the shards that they are cut into."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import torch

from ..checks import checked
from ..engine.batch import Batch
from ..engine.routes import Route, choose_route
from ..errors import InputError, unknown_name
from .code_marks import code_marks
from .configuring import choose_device, configure
from .experiment import Experiment
from .metrics import checked_metrics
from .options import CLUSTER, StudyOptions, SweepOptions
from .resources import Piece, cut, footprint, indexed
from .structure import labels, variants
from .sweep import MAX_RUNS, seed_list


@dataclass(frozen=True)
class Study:
    batches: list[Experiment]
    options: StudyOptions
    cluster_options: dict[str, Any]
    code: dict[str, str]  # marks of the user's own code
    pieces: list[Piece] = field(default_factory=list)  # the shards
    workers: int = 1

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From the keywords of `train` but `out`, `resume` and `progress`."""
        rest = {"preset": None, **keywords}
        options, sweep = (
            checked(
                "", {name: rest.pop(name) for name in model.model_fields if name in rest}, model
            )
            for model in (StudyOptions, SweepOptions)
        )
        of_cluster = {name: rest.pop(name) for name in keywords if name.startswith(CLUSTER)}
        if of_cluster and not options.cluster:
            raise InputError(f"{next(iter(of_cluster))} is of no use without cluster")
        cluster_options = {name.removeprefix(CLUSTER): x for name, x in of_cluster.items()}
        seeds, asked = seed_list(rest.pop("seeds")), str(rest.pop("device"))
        device = _device(asked, options, cluster_options)
        shared = {"device": asked, **options.model_dump(exclude_none=True), **of_cluster}

        found, batches, runs = variants(rest, sweep), [], 0
        for variant, label in zip(found, labels(found), strict=True):
            batch = configure(variant.keywords, seeds, device)
            batches.append(replace(batch.labelled(label), config=batch.config | shared))
            if (runs := runs + len(batch.records)) > MAX_RUNS:
                raise InputError(f"this sweep passes the limit of {MAX_RUNS:,} runs")
        code = code_marks(value for variant in found for value in variant.keywords.values())
        return cls(batches, options, cluster_options, code)

    @torch.no_grad()
    def fitted(self, out: Path | None, on_compile: Callable[[], object]) -> Self:
        """From a trial of one run of each batch: its route, its final metrics, and the shards."""
        metrics, footprints = [], []
        for batch in self.batches:
            one_run = self._trial(batch)
            metrics.append(checked_metrics(batch, one_run))
            footprints.append(footprint(batch, one_run))
        batches = self._with_greedy_play(metrics, ranked=bool(out and self.options.report))
        pieces, workers = cut(batches, footprints, self.options, self.pieces, out)
        batches = [replace(batch, route=self._route(batch, on_compile)) for batch in batches]
        return replace(self, batches=batches, pieces=pieces, workers=workers)

    def _trial(self, batch: Experiment) -> Batch:
        """A cluster's devices are not at hand."""
        device = torch.device("cpu") if self.options.cluster else indexed(batch.device)
        return replace(batch.part(slice(1)), device=device).batch()

    def _route(self, batch: Experiment, on_compile: Callable[[], object]) -> Route:
        remote_gpu = self.options.cluster and batch.device.type == "cuda"
        if remote_gpu and batch.route != "auto":
            return batch.route
        calls, runs = batch.expected_moves // batch.num_envs, len(batch.records)
        route = choose_route(self._trial(batch), batch.route, calls, runs, on_compile)
        return "cuda-graph" if remote_gpu and route == "compiled" else route

    def _with_greedy_play(self, metrics: list[list[str]], ranked: bool) -> list[Experiment]:
        """Frozen play takes time, so it is done only if it is asked for or the ranking needs it."""
        rank_by = self.options.rank_by
        shared = {"greedy_return", *set(metrics[0]).intersection(*metrics)}
        if rank_by and rank_by.removeprefix("-") not in shared:
            raise unknown_name("rank_by", rank_by, shared)
        by_default = ranked and not rank_by and "exploitability" not in shared
        return [
            replace(batch, greedy_episodes=_greedy_episodes(batch))
            if "greedy_return" in ((rank_by or "").removeprefix("-"), *(batch.metrics or ()))
            or (by_default and batch.metrics is None)
            else batch
            for batch in self.batches
        ]


def _greedy_episodes(batch: Experiment) -> int:
    return batch.config.get("eval_episodes") or min(max(batch.expected_moves // 10_000, 2), 30)


def _device(
    asked: str, options: StudyOptions, cluster_options: dict[str, Any]
) -> torch.device | None:
    if not options.cluster:
        return None if asked == "auto" else choose_device(asked)
    kind = checked("on a cluster, device", asked, Literal["auto", "cpu", "cuda"])
    on_gpu = kind == "cuda" or (kind == "auto" and cluster_options.get("gpus_per_node"))
    return torch.device("cuda" if on_gpu else "cpu")
