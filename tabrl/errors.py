"""Errors that the command line shows as one line."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A name, setting, game or folder that cannot be used."""


class ConvergenceError(RuntimeError):
    """Values or play that do not come to an end."""


class WorkerError(RuntimeError):
    """A worker process that died, or a shard that failed."""

    worker = 0


def unknown_name(
    kind: str, name: str, known: Iterable[str], also: Iterable[str] = ()
) -> InputError:
    """`also` holds names of another kind that the user may have meant."""
    known = sorted(known)
    spelled = {other.lower(): other for other in {*known, *also} - {name}}
    close = [spelled[match] for match in get_close_matches(name.lower(), spelled, 1, 0.7)]
    hint = f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(known) or 'none'}"
    return InputError(f"unknown {kind} {name!r}; {hint}")
