"""OpenSpiel's simultaneous zero-sum games as tensors. A state's label is `str(state)`."""

from collections.abc import Iterator
from typing import Any

from pydantic import PositiveInt

from ..checks import checked
from ..errors import InputError, unknown_name
from ..extras import needed
from .markov_game import MarkovGame
from .rules import MAX_OUTCOMES, check_size

# Those whose text is known to tell the whole state. Games of a single move need no such promise.
NAMES = ("markov_soccer", "oshi_zumo", "goofspiel")
NEVER = 1_000_000_000  # a horizon


def load(name: str, max_outcomes: int = MAX_OUTCOMES, **parameters: Any) -> MarkovGame:
    pyspiel = needed("pyspiel", extra="openspiel")
    types = {kind.short_name: kind for kind in pyspiel.registered_games()}
    name, written = name.partition("(")[0], name
    if name not in types:
        raise unknown_name("OpenSpiel game", name, NAMES, also=types)
    defaults = types[name].parameter_specification
    for key, value in parameters.items():  # checked here, since OpenSpiel prints its errors too
        if key not in defaults:
            raise unknown_name("env option", key, [*defaults, "max_outcomes"])
        if type(value) is not type(defaults[key]):
            raise InputError(f"{key} must be of type {type(defaults[key]).__name__}, not {value!r}")
    try:
        parameters = pyspiel.game_parameters_from_string(written) | parameters
        parameters.pop("name", None)
        return as_game(pyspiel.load_game(name, parameters), max_outcomes)
    except pyspiel.SpielError as error:
        raise InputError(f"cannot make {name}: {' '.join(str(error).split())[:200]}") from None


def as_game(game: Any, max_outcomes: int = MAX_OUTCOMES) -> MarkovGame:
    import pyspiel

    max_outcomes = checked("max_outcomes", max_outcomes, PositiveInt)
    name, parameters = game.get_type().short_name, game.get_parameters()
    _check_kind(game)
    # The text leaves out the clock, so a horizon can only be a time limit. But oshi_zumo pays for
    # the lead when time is up: if its horizon was chosen, the clock becomes part of the state.
    horizon = parameters.get("horizon")
    clocked = name == "oshi_zumo" and horizon != game.get_type().parameter_specification["horizon"]
    if horizon and not clocked:
        game = pyspiel.load_game(name, parameters | {"horizon": NEVER})
    if name == "oshi_zumo" and parameters["min_bid"] <= 1 and not clocked:
        # Finding this many states, each with so many bids, would take seconds.
        size, bids = parameters["size"], game.num_distinct_actions()
        at_least = max(0, parameters["coins"] - 2 * size - 4) ** 2 * (2 * size + 1)
        check_size(at_least, bids**2, 1, max_outcomes)
    examples: dict[str, Any] = {}

    def arrivals(state: Any, chance: float = 1.0) -> Iterator[tuple[float, str, Any]]:
        """Where play next waits for the players, or ends."""
        if state.is_chance_node():
            for outcome, share in state.chance_outcomes():
                yield from arrivals(state.child(outcome), chance * share)
            return
        label = f"{state}Moves: {state.move_number()}" if clocked else str(state)
        if not state.is_terminal():
            examples.setdefault(label, state)
        yield chance, label, state

    def step(label: str, a: int, b: int) -> Iterator[tuple[float, str, float, bool]]:
        now = examples[label]
        moved = now.clone()
        moved.apply_actions([a, b])
        for chance, arrival, after in arrivals(moved):
            yield (
                chance,
                arrival,
                after.player_return(0) - now.player_return(0),
                after.is_terminal(),
            )

    def legal(label: str) -> tuple[list[int], list[int]]:
        return examples[label].legal_actions(0), examples[label].legal_actions(1)

    start: dict[str, float] = {}
    for chance, label, state in arrivals(game.new_initial_state()):
        if state.is_terminal():
            raise InputError(f"{name} is over before its first move")
        start[label] = start.get(label, 0) + chance
    if name in NAMES:
        actions = (game.num_distinct_actions(),) * 2
    else:
        row, col = legal(label)
        actions = 1 + max(row), 1 + max(col)
    limit = None if clocked else horizon
    return MarkovGame.from_rules(step, start, actions, max_outcomes, legal=legal, time_limit=limit)


def _check_kind(game: Any) -> None:
    kind = game.get_type()
    information = kind.information.name
    faults = {
        f"has {game.num_players()} players, not 2": game.num_players() != 2,
        "is not zero-sum": kind.utility.name != "ZERO_SUM",
        "has turns, not simultaneous moves": kind.dynamics.name != "SIMULTANEOUS",
        "hides part of its state": information == "IMPERFECT_INFORMATION",
        f"may have more to its state than its text shows; known games are {', '.join(NAMES)}": (
            kind.short_name not in NAMES and information != "ONE_SHOT"
        ),
    }
    for fault in filter(faults.get, faults):
        raise InputError(f"OpenSpiel's {kind.short_name} {fault}")
