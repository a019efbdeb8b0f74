"""Running generators side by side, each in a process of its own.

Workers are fresh interpreters, so users' scripts need no `__main__` guard and threads are safe.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from queue import SimpleQueue
from typing import IO, Any, TypeVar

import cloudpickle

from ..errors import WorkerError

Item = TypeVar("Item")
Job = Callable[[], Iterator[Item]]

GRACE_SECONDS = 120
IN_WORKER = "TABRL_WORKER"


def side_by_side(jobs: Sequence[Job[Item]]) -> Generator[tuple[int, Item], None, None]:
    """Each job's items as they come, with the job's number. One job alone runs in this process."""
    if len(jobs) == 1:
        yield from ((0, item) for item in jobs[0]())
        return
    send_user_code_by_value()
    inbox: SimpleQueue[tuple[int, str, Any]] = SimpleQueue()
    with ExitStack() as stack:
        workers = [_start(stack) for _ in jobs]
        stack.callback(_stop, workers)
        for number, (worker, job) in enumerate(zip(workers, jobs, strict=True)):
            arguments = number, worker, cloudpickle.dumps(job), inbox
            threading.Thread(target=_listen, args=arguments, daemon=True).start()
        running = len(jobs)
        while running:
            number, kind, content = inbox.get()
            if kind == "error":
                raise content
            if kind == "item":
                yield number, content
            else:
                running -= 1


def send_user_code_by_value() -> None:
    for name, module in list(sys.modules.items()):
        if name.startswith("tabrl_user_"):  # loaded from a path, which a worker cannot import
            cloudpickle.register_pickle_by_value(module)


def traced(error: Exception) -> Exception:
    """In a worker, the error with its traceback as a note, in a form that can be sent."""
    if os.environ.get(IN_WORKER):
        try:
            pickle.loads(cloudpickle.dumps(error))
        except Exception:
            error = WorkerError(f"{type(error).__name__}: {error}")
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
    return error


def _stop(workers: list[subprocess.Popen[bytes]]) -> None:
    """They get time to save their work."""
    for worker in workers:
        worker.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for worker in workers:
        with suppress(subprocess.TimeoutExpired):
            worker.wait(max(0, deadline - time.monotonic()))


def _start(stack: ExitStack) -> subprocess.Popen[bytes]:
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", IN_WORKER], "1")
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | one_thread | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers
    )
    stack.enter_context(suppress(BrokenPipeError))
    stack.enter_context(worker)
    stack.callback(worker.kill)
    return worker


def _listen(number: int, worker: Any, job: bytes, inbox: SimpleQueue[tuple[int, str, Any]]) -> None:
    try:
        worker.stdin.write(job)
        worker.stdin.flush()
        kind = "item"
        while kind == "item":
            kind, content = pickle.load(worker.stdout)
            inbox.put((number, kind, content))
    except Exception:
        worker.kill()
        death = WorkerError(f"worker {number} died with exit code {worker.wait()}")
        death.worker = number
        inbox.put((number, "error", death))


def _send(pipe: IO[bytes], kind: str, content: Any) -> None:
    pipe.write(cloudpickle.dumps((kind, content)))
    pipe.flush()


def _exit_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end closes, however the parent ends
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def _work() -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a job prints must not land in the pipe
    try:
        job = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        with closing(job()) as items:
            for item in items:
                _send(pipe, "item", item)
        _send(pipe, "end", None)
    except BrokenPipeError:  # the parent has gone
        os._exit(1)
    except Exception as error:
        _send(pipe, "error", traced(error))


if __name__ == "__main__":
    _work()
