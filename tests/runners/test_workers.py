import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tabrl.errors import InputError, WorkerError
from tabrl.runners.workers import side_by_side


def local_jobs():
    """Nested, so that they travel to the workers by value."""

    def endless():
        yield os.getpid()
        time.sleep(600)

    def chatty():
        print("not part of the results")
        yield from range(3)

    def dying():
        yield os.kill(os.getpid(), signal.SIGKILL)

    def failing():
        raise InputError("the cause")

    return endless, chatty, dying, failing


ENDLESS, CHATTY, DYING, FAILING = local_jobs()


def test_each_jobs_items_arrive_in_order():
    items = list(side_by_side([CHATTY, CHATTY]))
    assert [[item for job, item in items if job == n] for n in (0, 1)] == [[0, 1, 2]] * 2


@pytest.mark.parametrize(
    ("job", "error", "message"),
    [(DYING, WorkerError, "worker 1 died with exit code -9"), (FAILING, InputError, "the cause")],
)
def test_a_failure_ends_all_the_workers(job, error, message):
    before = set(psutil.Process().children())
    with pytest.raises(error, match=message):
        list(side_by_side([ENDLESS, job]))
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_parent(ending):
    script = (
        "import os, signal, time\n"
        "from tabrl.runners.workers import side_by_side\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def job():\n    yield os.getpid(); time.sleep(600)\n"
        "for _, pid in side_by_side([job, job]): print(pid, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.send_signal(ending)
    _, alive = psutil.wait_procs(workers, timeout=20)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
