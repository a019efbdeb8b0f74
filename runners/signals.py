"""Putting off the signals that end a process until its work can be saved."""

import signal
import threading
from typing import Any, Self

# submitit announces pre-emption with SIGUSR2; SIGHUP is a closed terminal.
NAMES = "SIGINT", "SIGTERM", "SIGHUP", "SIGUSR2"


class Deferred:
    """A signal waits in `pending` for `deliver`. A second Ctrl-C does not wait."""

    def __init__(self) -> None:
        self.pending: list[int] = []
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, name) for name in NAMES if hasattr(signal, name)):
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *exception: object) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
        while self.pending:
            signal.raise_signal(self.pending.pop(0))

    def deliver(self) -> None:
        """Let the earlier handlers act. If they return, signals are put off again."""
        self.__exit__()
        self.__enter__()

    def _note(self, number: int, frame: object) -> None:
        if number not in self.pending:
            self.pending.append(number)
        elif number == signal.SIGINT:
            self.deliver()
