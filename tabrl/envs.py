"""Environments by name."""

from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from functools import partial
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from .checks import checked
from .errors import InputError, unknown_name
from .extras import needed
from .games import MarkovGame, matrix, npz, open_spiel, toy_text
from .games.four_cell import four_cell
from .games.grid import grid
from .games.soccer import soccer
from .naming import is_file_reference, look_up
from .stepped_env import Spaces, SteppedEnv

OPEN_SPIEL, PETTING_ZOO = "openspiel:", "pettingzoo:"


def _ms_pacman(**options: Any) -> Any:
    from .pacman import MsPacman  # needs the emulator and OpenCV

    _check_options(MsPacman, options)
    return MsPacman(**options)


ENVS: dict[str, Callable[..., Any]] = {
    "four-cell": four_cell,
    "soccer": soccer,
    "matrix": matrix.repeated,
    "matching-pennies": matrix.matching_pennies,
    "rock-paper-scissors": matrix.rock_paper_scissors,
    "grid": grid,
    "ms-pacman": _ms_pacman,
}
FILES: dict[str, Callable[..., MarkovGame]] = {".npz": npz.load, ".txt": grid, ".map": grid}


def make_env(env: Any, stepped: bool = False, **options: Any) -> Any:
    """The `MarkovGame`, Gymnasium env or PettingZoo env that a name, file or factory stands for.

    Gymnasium's tabular envs become games, unless they are asked for `stepped`.
    """
    stepped, made = checked("stepped", stepped, bool), _made(env, options)
    if hasattr(made, "new_initial_state"):
        made = open_spiel.as_game(made)
    if isinstance(made, MarkovGame):
        if stepped:
            raise InputError("only a Gymnasium or PettingZoo env can be stepped, not a MarkovGame")
        return made
    if not hasattr(made, "action_space"):
        raise InputError(
            "env must be a MarkovGame, an OpenSpiel game, or a Gymnasium or PettingZoo env, "
            f"not {type(made).__name__}"
        )
    return made if stepped else toy_text.as_game(made) or made


def finite_game(env: Any) -> MarkovGame:
    """The game that a name, file, factory or object stands for."""
    made = make_env(env)
    if not isinstance(made, MarkovGame):
        raise InputError(
            f"{type(made.unwrapped).__name__} can only be stepped, and "
            "this needs a MarkovGame, whose probabilities are known"
        )
    return made


def trainable(env: Any, options: dict[str, Any]) -> MarkovGame | SteppedEnv:
    """A game on the CPU, or a way to make as many copies of a stepped env as the runs need."""
    made = make_env(env, **options)
    if isinstance(made, MarkovGame):
        return made.to("cpu")
    if made is env:
        return SteppedEnv(partial(deepcopy, env), Spaces.of(made))
    options = {name: value for name, value in options.items() if name != "stepped"}
    # By its spec, since a worker process lacks what this one has registered.
    make = (
        partial(_from_spec, _spec(env), options)
        if is_gymnasium_id(env)
        else partial(_made, env, options)
    )
    with closing(made):
        return SteppedEnv(make, Spaces.of(made))


def _made(env: Any, options: dict[str, Any]) -> Any:
    if is_gymnasium_id(env):
        return _from_spec(_spec(env), options)
    made = _reader(env) or look_up("env", env, ENVS)
    if callable(made):
        _check_options(made, options)
        return made(**options)
    if options:
        raise InputError(f"an env that is already built takes no options: {', '.join(options)}")
    return made


def _reader(env: Any) -> Callable[..., Any] | None:
    """The factory for a game's file, or for one of OpenSpiel's or PettingZoo's names."""
    if isinstance(env, str) and env.startswith(PETTING_ZOO):
        return partial(_from_pettingzoo, env.removeprefix(PETTING_ZOO))
    if isinstance(env, str) and (
        env.startswith(OPEN_SPIEL) or env.partition("(")[0] in open_spiel.NAMES
    ):
        return partial(open_spiel.load, env.removeprefix(OPEN_SPIEL))
    if isinstance(env, str | Path) and (read := FILES.get(Path(env).suffix.lower())):
        return partial(read, Path(env))
    if isinstance(env, Path):
        raise InputError(f"an env's file must end in {' or '.join(FILES)}, unlike {env}")
    return None


def is_gymnasium_id(env: Any) -> bool:
    if not isinstance(env, str) or env.startswith("<"):  # how a config records an object
        return False
    return not (env in ENVS or is_file_reference(env) or _reader(env))


def _spec(name: str) -> Any:
    import gymnasium

    if name.startswith("ALE/"):
        import_module("ale_py")  # registers its games
    if name not in gymnasium.registry:
        raise unknown_name("env", name, [*ENVS, *open_spiel.NAMES], also=gymnasium.registry)
    return gymnasium.registry[name]


def _from_spec(spec: Any, options: dict[str, Any]) -> Any:
    import gymnasium

    try:
        return gymnasium.make(spec, **options)
    except (gymnasium.error.Error, TypeError, LookupError, ValueError) as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(f"cannot make {spec.id}: {cause}") from error


def _from_pettingzoo(name: str, /, **options: Any) -> Any:
    pettingzoo = needed("pettingzoo", extra="pettingzoo")
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    try:
        return pettingzoo.make("parallel", name, **options)
    except (PettingZooRegistryError, TypeError, ValueError, AssertionError) as error:
        raise InputError(f"cannot make {name}: {error}") from error


def _check_options(factory: Callable[..., Any], options: dict[str, Any]) -> None:
    parameters = signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in options.keys() - parameters.keys():
            raise unknown_name("env option", name, parameters)
    try:
        signature(factory).bind(**options)
    except TypeError as error:
        raise InputError(f"the env's options do not fit it: {error}") from None
