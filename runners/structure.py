"""Splitting a sweep into batches: runs share one unless they differ in more than numbers."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..checks import checked
from ..engine.settings import Setting
from ..errors import InputError, unknown_name
from ..learners.named import PARTS
from .learner_setup import LearnerSetup
from .opponents import PREFIX, learning_opponent
from .options import KEYWORDS, Entries, Options, StudyOptions, SweepOptions
from .presets import with_preset
from .search import drawn, is_range
from .sweep import MAX_RUNS, plain

Keywords = dict[str, Any]
Settings = dict[str, Setting | None]  # by keyword, those of both learners; None for a part

MAX_BATCHES = 1000
PLAYERS = ("learner", "preset", "opponent", *PARTS, *(PREFIX + kind for kind in PARTS))
SHAPING = ("env", "seat", "num_envs", *PLAYERS)
SHARED = ("seeds", "device", "batches", "samples", "sample_seed", *StudyOptions.model_fields)


class Variant(NamedTuple):
    keywords: Keywords  # of one batch: its lists are all numeric settings, or whole values
    own: Keywords  # those that it was given apart from the other batches


def variants(keywords: Keywords, options: SweepOptions) -> list[Variant]:
    """A setting that only some of the learners have is given to those alone."""
    keywords = {k: x.tolist() if _is_numbers(k, x) else x for k, x in keywords.items()}
    known: dict[Any, Settings] = {}
    found: dict[Any, Variant] = {}
    given, used = set(), set()
    for number, (base, entry, combination) in _combinations(keywords, options):
        names = {name for name in base | combination if name not in KEYWORDS and name[:4] != "env."}
        for own, numbers, settings in _structures(base, entry, combination, known):
            given |= names
            used |= names & settings.keys()
            key = number, _identity(own)
            if key not in found:
                kept = {k: x for k, x in (base | own).items() if k in settings or k not in names}
                found[key] = Variant(kept | {"settings": {}}, own)
                _check_count(len(found))
            found[key].keywords["settings"][_identity(numbers)] = numbers
    for name in sorted(given - used):
        if name.startswith(PREFIX) and not any(PREFIX + "update" in own for own in known.values()):
            raise InputError(f"{name} is of no use to an opponent that does not learn")
        names = {k for own in known.values() for k, setting in own.items() if setting}
        raise unknown_name("setting", name, names, [*KEYWORDS, *PARTS])
    for variant in found.values():
        listed = [*variant.keywords["settings"].values()]
        variant.keywords["settings"] = listed if any(listed) else None
    return [*found.values()]


def _combinations(
    keywords: Keywords, options: SweepOptions
) -> Iterator[tuple[int, tuple[Keywords, Keywords, Keywords]]]:
    """Each entry of `batches` with each entry of `settings` and each random draw."""
    ranges = {name: value for name, value in keywords.items() if is_range(value)}
    draws = drawn(ranges, options.samples, options.sample_seed)
    plain_keywords = {name: value for name, value in keywords.items() if name not in ranges}
    for number, entry in enumerate(options.batches or [{}]):
        base = plain_keywords | _allowed(entry, "batches")
        listed = checked("settings", base.pop("settings", options.settings), Entries | None) or [{}]
        if len(listed) * len(draws) > MAX_RUNS:
            raise InputError(f"this sweep passes the limit of {MAX_RUNS:,} runs")
        for one, draw in product(listed, draws):
            yield number, (base, entry, draw | _allowed(one, "settings"))


def _structures(
    base: Keywords, entry: Keywords, combination: Keywords, known: dict[Any, Settings]
) -> Iterator[tuple[Keywords, Keywords, Settings]]:
    """For each batch that a combination falls in: its structure, the numbers, and its settings."""
    free = {name: value for name, value in base.items() if name not in entry}
    listed = {k: x for k, x in combination.items() if k in KEYWORDS or _shapes(k)}
    for shape in _grid({k: x for k, x in free.items() if _shapes_a_sweep(k, x)}, combination):
        settings = _settings(base | combination | shape, known)
        taken = {k: (x, own) for k, x in combination.items() if (own := settings.get(k))}
        numbers = {k: x for k, (x, setting) in taken.items() if setting.numeric}
        fixed = {k: x for k, (x, setting) in taken.items() if not setting.numeric}
        modes = {k: x for k, x in free.items() if _is_many(settings.get(k), x)}
        for mode in _grid(modes, combination):
            yield entry | listed | shape | fixed | mode, numbers, settings


def _allowed(entry: Keywords, where: str) -> Keywords:
    for name in entry.keys() & {*SHARED, "out", "resume", "progress"}:
        raise InputError(f"{name} holds for the whole experiment, so it cannot be in {where}")
    return entry


def _check_count(batches: int) -> None:
    if batches > MAX_BATCHES:
        raise InputError(f"this sweep passes the limit of {MAX_BATCHES:,} batches")


def _shapes(name: str) -> bool:
    return name in SHAPING or name.startswith("env.")


def _is_numbers(name: str, value: Any) -> bool:
    return _shapes(name) and isinstance(value, np.ndarray) and value.ndim == 1


def _shapes_a_sweep(name: str, value: Any) -> bool:
    if not isinstance(value, list | range) or not _shapes(name):
        return False
    if name.startswith("env."):  # a list of anything else is one value, such as a map's rows
        return len(value) > 0 and all(isinstance(item, Real) for item in plain(value))
    return not (name == "opponent" and value and isinstance(value[0], list))  # a policy


def _is_many(setting: Setting | None, value: Any) -> bool:
    """Whether a list gives several values of a setting that is not numeric."""
    if setting is None or setting.numeric or not isinstance(value, list):
        return False
    try:
        checked("value", value, setting.kind)
    except InputError:
        return True
    return False


def _grid(axes: Keywords, listed: Keywords) -> Iterator[Keywords]:
    for name, values in axes.items():
        if name in listed:
            raise InputError(f"{name} is in an entry of settings, so it cannot also be a list")
        if not values:
            raise InputError(f"{name} needs at least one value")
    _check_count(prod(map(len, axes.values())))
    for point in product(*axes.values()):
        yield dict(zip(axes, point, strict=True))


def _identity(keywords: Mapping[str, Any]) -> tuple[Any, ...]:
    return tuple(
        (name, repr(value) if isinstance(value, str | Real | list | tuple) else id(value))
        for name, value in sorted(keywords.items())
    )


def _settings(keywords: Keywords, known: dict[Any, Settings]) -> Settings:
    """They depend on the players, and on which other keywords are given at all."""
    players = {name: x if name in PLAYERS else None for name, x in keywords.items()}
    key = _identity(players)
    if key not in known:
        if (preset := players.get("preset")) is not None:
            any_length = Options.model_construct(steps=1, episodes=None, eval_episodes=1)
            players = with_preset(preset, any_length, players)
        own = LearnerSetup.of(players["learner"], players)
        setups = [own, learning_opponent(players["opponent"], own, players)]
        known[key] = {}
        for setup in filter(None, setups):
            known[key] |= {setup.prefix + kind: None for kind in PARTS}
            known[key] |= {name: setting for name, (_, setting) in setup.settings.items()}
    return known[key]


def labels(batches: list[Variant]) -> list[Keywords]:
    """For each batch, the numbers and short texts that set it apart from the others."""
    found: list[Keywords] = [{} for _ in batches]
    for name in dict.fromkeys(
        name for batch in batches for name in batch.own if name != "settings"
    ):
        values = [batch.keywords.get(name) for batch in batches]
        kinds = [*dict.fromkeys(_identity({name: value}) for value in values)]
        for label, value in zip(found, values, strict=True):
            if len(kinds) > 1 and value is not None:
                label[name] = _label(value, kinds.index(_identity({name: value})))
    return found


def _label(value: Any, place: int) -> str | float:
    value = value.item() if isinstance(value, np.generic) else value
    for kind in (bool, int, float, str):  # a subclass could not be loaded again
        if isinstance(value, kind):
            return kind(value)
    short = isinstance(value, list | tuple | Path) and len(str(value)) <= 60
    return (
        str(value) if short else f"{getattr(value, '__name__', type(value).__name__)} {place + 1}"
    )
