"""Environments by name."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from importlib import import_module
from inspect import signature
from typing import Any

from .errors import InputError, unknown_name
from .games import MarkovGame
from .games.four_cell import four_cell
from .games.soccer import soccer
from .naming import is_file_reference, look_up
from .stepped_env import Spaces, SteppedEnv


def _ms_pacman(**options: Any) -> Any:
    from .pacman import MsPacman  # needs the emulator and OpenCV

    _check_options(MsPacman, options)
    return MsPacman(**options)


ENVS: dict[str, Callable[..., Any]] = {
    "four-cell": four_cell,
    "soccer": soccer,
    "ms-pacman": _ms_pacman,
}


def make_env(env: Any, **options: Any) -> Any:
    """The `MarkovGame` or Gymnasium env that a name, a factory or `file.py:name` makes."""
    if _is_gymnasium_id(env):
        return _from_spec(_spec(env), options)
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
    # By its spec, since a worker process lacks what this one has registered.
    make = (
        partial(_from_spec, _spec(env), options)
        if _is_gymnasium_id(env)
        else partial(make_env, env, **options)
    )
    with made:
        return SteppedEnv(make, Spaces.of(made))


def _is_gymnasium_id(env: Any) -> bool:
    return isinstance(env, str) and env not in ENVS and not is_file_reference(env)


def _spec(name: str) -> Any:
    import gymnasium

    if name.startswith("ALE/"):
        import_module("ale_py")  # registers its games
    if name not in gymnasium.registry:
        raise unknown_name("env", name, ENVS, also=gymnasium.registry)
    return gymnasium.registry[name]


def _from_spec(spec: Any, options: dict[str, Any]) -> Any:
    import gymnasium

    try:
        return gymnasium.make(spec, **options)
    except (gymnasium.error.Error, TypeError, LookupError, ValueError) as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(f"cannot make {spec.id}: {cause}") from error


def _check_options(factory: Callable[..., Any], options: dict[str, Any]) -> None:
    parameters = signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in options.keys() - parameters.keys():
            raise unknown_name("env option", name, parameters)
