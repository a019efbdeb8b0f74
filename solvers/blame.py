"""Which line of the user's own code led to an error."""

import sys
from traceback import walk_stack, walk_tb
from types import FrameType

LIBRARIES = {"torch", "numpy", "sympy", __name__.partition(".")[0], *sys.stdlib_module_names}


def _package(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "torch").partition(".")[0]


def users_line(error: BaseException) -> str | None:
    """The innermost "file:line" outside the libraries, between where it was raised and caught."""
    lines = [
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in walk_tb(error.__traceback__)
        if _package(frame) not in LIBRARIES
    ]
    return lines[-1] if lines else None


def users_call() -> str | None:
    """From inside a torch function mode, the "file:line" of the call, unless a library made it."""
    frame, line = next(
        (frame, line)
        for frame, line in walk_stack(sys._getframe(1))
        if _package(frame) != "torch" and frame.f_code.co_name != "__torch_function__"
    )
    return None if _package(frame) in LIBRARIES else f"{frame.f_code.co_filename}:{line}"


def explained(error: BaseException, reason: str | None = None) -> str:
    """One line that says where and why."""
    reason = reason or f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:200]}"
    return f"{line}: {reason}" if (line := users_line(error)) else reason
