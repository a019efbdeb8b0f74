"""Errors that the command line shows as one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A name, setting, game or folder that cannot be used."""


class ConvergenceError(RuntimeError):
    """Values or play that do not come to an end."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    known = sorted(known)
    close = get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(known)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")
