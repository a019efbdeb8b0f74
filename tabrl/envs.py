"""Environments by name."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from .errors import InputError, unknown_name
from .games import MarkovGame
from .games.four_cell import four_cell
from .naming import look_up

ENVS: dict[str, Callable[..., Any]] = {"four-cell": four_cell}


def make_env(env: Any, **options: Any) -> MarkovGame:
    """The environment that a name, a factory or `file.py:name` makes with these options."""
    made = look_up("env", env, ENVS)
    if callable(made):
        _check_options(made, options)
        made = made(**options)
    elif options:
        raise InputError(f"an env that is already built takes no options: {', '.join(options)}")
    if not isinstance(made, MarkovGame):
        raise InputError(f"env must be or make a MarkovGame, not {type(made).__name__}")
    return made


def _check_options(factory: Callable[..., Any], options: dict[str, Any]) -> None:
    parameters = signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in options.keys() - parameters.keys():
            raise unknown_name("env option", name, parameters)
