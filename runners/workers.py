"""Running generators side by side, each in a process of its own.

Workers are fresh interpreters, so users' scripts need no `__main__` guard and threads are safe.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import IO, Any, TypeVar

import cloudpickle

from ..errors import WorkerError

Item = TypeVar("Item")
Job = Callable[[], Iterator[Item]]


def side_by_side(jobs: Sequence[Job[Item]]) -> Generator[tuple[int, Item], None, None]:
    """Each job's items as they come, with the job's number. One job alone runs in this process."""
    if len(jobs) == 1:
        yield from ((0, item) for item in jobs[0]())
        return
    for name, module in list(sys.modules.items()):
        if name.startswith("tabrl_user_"):  # loaded from a path, which a worker cannot import
            cloudpickle.register_pickle_by_value(module)
    inbox: SimpleQueue[tuple[int, str, Any]] = SimpleQueue()
    with ExitStack() as stack:
        workers = [_start(stack) for _ in jobs]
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


def _start(stack: ExitStack) -> subprocess.Popen[bytes]:
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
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
        inbox.put((number, "error", death))


def _send(pipe: IO[bytes], kind: str, content: Any) -> None:
    pipe.write(cloudpickle.dumps((kind, content)))
    pipe.flush()


def _exit_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end closes, however the parent ends
    os._exit(1)


def _work() -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a job prints must not land in the pipe
    try:
        job = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        for item in job():
            _send(pipe, "item", item)
        _send(pipe, "end", None)
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        _send(pipe, "error", error)


if __name__ == "__main__":
    _work()
