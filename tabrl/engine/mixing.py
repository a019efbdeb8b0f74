"""Noticing a user's `view.q.mean()`, which is taken over all the runs of a batch."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..solvers.blame import users_call

REDUCTIONS = {"sum", "mean", "std", "var", "max", "min", "amax", "amin", "argmax", "norm", "median"}
ALONG_AN_AXIS = {*REDUCTIONS, "softmax", "log_softmax", "logsumexp"}


class _ReductionsOverRuns(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **kwargs or {}), getattr(func, "__name__", "")
        whole = name in REDUCTIONS and isinstance(result, Tensor) and not result.ndim
        axis = args[1] if len(args) > 1 else (kwargs or {}).get("dim")
        last = name in ALONG_AN_AXIS and isinstance(axis, int) and axis in (-1, args[0].ndim - 1)
        if (whole or last) and args and args[0].shape[-1:] == (2,) and (line := users_call()):
            self.found.append(f"{line}: {name}()")
        return result


@contextmanager
def warning_of_mixed_runs() -> Iterator[None]:
    """Goes round a trial step on two runs."""
    with _ReductionsOverRuns() as reductions:
        yield
    if reductions.found:
        logging.getLogger("tabrl").warning(
            f"{reductions.found[0]} seems to mix the runs, which are the last axis; "
            "name the axis to reduce, such as 0 for the actions."
        )
