"""Shards as the jobs of a cluster, through submitit. They report through their checkpoints."""

import subprocess
import time
from collections.abc import Generator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import InputError, WorkerError
from .gathering import Report
from .shard import Shard, reports, saved_report
from .study import Study
from .workers import send_user_code_by_value

POLL_SECONDS = 0.5
QUEUE_POLLS = 60  # between two looks at the queue
TIMEOUT_MINUTES = 60  # a job that reaches it is queued again
REQUEUES = 10_000
GENERAL = ("name", "timeout_min", "mem_gb", "cpus_per_task", "gpus_per_node")


class _Job:
    def __call__(self, shard: Shard) -> None:
        for _ in reports(shard.on_its_device()):
            pass

    def checkpoint(self, shard: Shard) -> Any:
        """submitit calls this on pre-emption, by when the shard has saved itself."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, shard)


class Cluster:
    def __init__(self, study: Study, logs: Path) -> None:
        self.kind, self.logs = study.options.cluster, logs
        on_gpu = any(batch.device.type == "cuda" for batch in study.batches)
        given = {"name": "tabrl", "timeout_min": TIMEOUT_MINUTES, "gpus_per_node": int(on_gpu)}
        self.parameters = {
            name if name in GENERAL else f"{self.kind}_{name}": value
            for name, value in (given | study.cluster_options).items()
            if value or name != "gpus_per_node"
        }
        with TemporaryDirectory() as scratch:  # refuses bad options before the folder is made
            self._executor(Path(scratch))

    def _executor(self, logs: Path) -> Any:
        try:
            from submitit import AutoExecutor
        except ImportError:
            raise InputError(
                "cluster needs submitit: install tabrl with its cluster extra"
            ) from None
        try:
            executor = AutoExecutor(logs, self.kind, **{f"{self.kind}_max_num_timeout": REQUEUES})
            executor.update_parameters(**self.parameters)
        except (RuntimeError, NameError, ValueError, AssertionError) as error:
            raise InputError(
                f"cluster {self.kind!r}: {' '.join(str(error).split())[:300]}"
            ) from None
        return executor

    def news(self, shards: list[Shard]) -> Generator[tuple[int, Report | Exception], None, None]:
        from submitit.core.utils import FailedJobError, FailedSubmissionError

        if not shards:
            return
        send_user_code_by_value()
        try:
            jobs = self._executor(self.logs).map_array(_Job(), shards)
        except (FailedJobError, FailedSubmissionError) as error:
            raise WorkerError(
                f"the cluster refused the jobs: {error}".partition("\n")[0]
            ) from error
        waiting = {shard.number: (shard, job) for shard, job in zip(shards, jobs, strict=True)}
        seen: dict[int, int | None] = {}
        try:
            for poll in takewhile(lambda _: waiting, count(1)):
                time.sleep(POLL_SECONDS)
                queued = _queued() if self.kind == "slurm" and not poll % QUEUE_POLLS else None
                for number, (shard, job) in [*waiting.items()]:
                    ended = job.done() or (queued is not None and job.job_id not in queued)
                    written = _written(shard)
                    if not ended and written == seen.get(number):
                        continue
                    seen[number], report = written, saved_report(shard)
                    if report:
                        yield number, report
                    if report and report.tables:
                        del waiting[number]
                    elif ended:
                        del waiting[number]
                        yield number, _failure(job)
        finally:
            for job in jobs:  # one that finished while being pre-empted is still queued
                job.cancel(check=False)


def _queued() -> list[str] | None:
    """Without Slurm's accounting, submitit never learns of a job that was killed outright."""
    words = ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]
    listing = subprocess.run(words, capture_output=True, text=True)
    return None if listing.returncode else listing.stdout.split()


def _written(shard: Shard) -> int | None:
    with suppress(FileNotFoundError):
        return shard.checkpoint.stat().st_mtime_ns if shard.checkpoint else None
    return None


def _failure(job: Any) -> WorkerError:
    log = (job.stderr() or "").strip().rpartition("\n")[2]
    return WorkerError(f"job {job.job_id} ended early; {job.paths.stderr} ends with {log!r}")
