"""Environments by name."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from inspect import signature
from typing import Any

from .errors import InputError, unknown_name
from .games import MarkovGame
from .games.four_cell import four_cell
from .naming import is_file_reference, look_up
from .stepped_env import Spaces, SteppedEnv


def _ms_pacman(**options: Any) -> Any:
    from .pacman import MsPacman  # needs the emulator and OpenCV

    _check_options(MsPacman, options)
    return MsPacman(**options)


ENVS: dict[str, Callable[..., Any]] = {"four-cell": four_cell, "ms-pacman": _ms_pacman}


def make_env(env: Any, **options: Any) -> Any:
    """The `MarkovGame` or Gymnasium env that a name, a factory or `file.py:name` makes."""
    if isinstance(env, str) and env not in ENVS and not is_file_reference(env):
        return _from_gymnasium(env, options)
    made = look_up("env", env, ENVS)
    if callable(made):
        _check_options(made, options)
        made = made(**options)
    elif options:
        raise InputError(f"an env that is already built takes no options: {', '.join(options)}")
    if not isinstance(made, MarkovGame) and not hasattr(made, "action_space"):
        raise InputError(f"env must be a MarkovGame or a Gymnasium env, not {type(made).__name__}")
    return made


def trainable(env: Any, options: dict[str, Any]) -> MarkovGame | SteppedEnv:
    """A game on the CPU, or a way to make as many copies of a stepped env as the runs need."""
    made = make_env(env, **options)
    if isinstance(made, MarkovGame):
        return made.to("cpu")
    if made is env:
        return SteppedEnv(partial(deepcopy, env), Spaces.of(made))
    with made:
        return SteppedEnv(partial(make_env, env, **options), Spaces.of(made))


def _from_gymnasium(name: str, options: dict[str, Any]) -> Any:
    import gymnasium

    if name not in gymnasium.registry:
        raise unknown_name("env", name, ENVS, also=gymnasium.registry)
    try:
        return gymnasium.make(name, **options)
    except (gymnasium.error.Error, TypeError) as error:
        raise InputError(f"cannot make {name}: {str(error).splitlines()[0]}") from error


def _check_options(factory: Callable[..., Any], options: dict[str, Any]) -> None:
    parameters = signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in options.keys() - parameters.keys():
            raise unknown_name("env option", name, parameters)
