"""From the keywords of `train` to a learner with checked settings."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from inspect import get_annotations
from typing import Any

from ..checks import checked, checked_each
from ..engine.learner import Learner
from ..engine.settings import Setting, refuse_derived, settings_of, with_values
from ..errors import InputError, unknown_name
from ..learners import TD
from ..learners.named import LEARNERS, PARTS, with_implied_parts
from ..learners.parts import Part
from ..naming import look_up
from .options import KEYWORDS, Options
from .sweep import plain


def _built(kind: str, given: Any, known: Mapping[str, Any], base: type) -> Any:
    found = look_up(kind, given, known)
    try:
        made = found() if callable(found) else found
    except TypeError as error:  # a field with no default, or a method that is missing
        raise InputError(f"the {kind} cannot be made: {error}") from error
    if not isinstance(made, base) or getattr(made, "kind", kind) != kind:
        raise InputError(f"{kind} must be a name or a {kind.title()}, not {type(made).__name__}")
    if _lacks_decorator(type(made)) or (isinstance(made, Part) and not is_dataclass(made)):
        raise InputError(f"{kind} {type(made).__name__} must be a @dataclass")
    return made


def _lacks_decorator(kind: type) -> bool:
    """Its numbers look like settings, but would not be found."""
    own = vars(kind)
    numbers = [n for n in get_annotations(kind) if type(own.get(n)) in (int, float)]
    return bool(numbers) and "__dataclass_fields__" not in own


def _describe(thing: object, known: Mapping[str, Any]) -> str:
    """A built-in's name, or else the name of the user's class."""
    names = [name for name, kind in known.items() if kind is type(thing)]
    return names[0] if names else f"<{type(thing).__qualname__}>"


def _slots(learner: Any) -> dict[str, str]:
    """For each kind of part that the learner has, the field that holds it."""
    held = (
        {f.name: getattr(learner, f.name) for f in fields(learner)} if is_dataclass(learner) else {}
    )
    return {part.kind: name for name, part in held.items() if isinstance(part, Part)}


@dataclass
class LearnerSetup:
    """A learner, and its settings under the keywords that users write."""

    learner: Learner
    names: dict[str, str]  # the learner and its parts, as `train` would take them again
    prefix: str = ""  # of its keywords: "" or "opponent."
    inherited: dict[str, str] = field(default_factory=dict)  # its keywords, to the other seat's

    @classmethod
    def of(cls, given: Any, keywords: Mapping[str, Any], prefix: str = "") -> "LearnerSetup":
        """`keywords` may replace parts; its other entries are left to `apply`."""
        keywords = with_implied_parts(given, keywords, prefix)
        learner = _built("learner", given, LEARNERS, Learner)
        slots = _slots(learner)
        # An object made of parts is any named TD learner with all its parts replaced.
        fallback = "q" if type(learner) is TD else _describe(learner, {})
        names = {"learner": given if isinstance(given, str) else fallback}
        for kind, known in PARTS.items():
            wanted = keywords.get(prefix + kind)
            if wanted is not None and kind not in slots:
                raise InputError(f"learner {names['learner']!r} has no {kind} to replace")
            if wanted is not None:
                learner = with_values(learner, {slots[kind]: _built(kind, wanted, known, Part)})
            if isinstance(wanted, str):
                names[kind] = wanted
            elif kind in slots and (wanted is not None or not isinstance(given, str)):
                names[kind] = _describe(getattr(learner, slots[kind]), known)
        return cls(learner, names, prefix)

    @property
    def settings(self) -> dict[str, tuple[str, Setting]]:
        """By keyword, each setting's path. A name that two parts share is written `part.name`."""
        found = dict(settings_of(self.learner))
        uses = Counter(path.rpartition(".")[2] for path in found)
        named = {}
        for path, setting in found.items():
            part, _, name = path.rpartition(".")
            shared = name in KEYWORDS or (part and uses[name] > 1)
            named[self.prefix + (f"{part or 'learner'}.{name}" if shared else name)] = path, setting
        return named

    @property
    def parts(self) -> dict[str, Part]:
        return {kind: getattr(self.learner, name) for kind, name in _slots(self.learner).items()}

    def inherit(self, other: "LearnerSetup") -> None:
        """Take the other's settings, where both have them in the same kind of part."""

        def holder(setup: LearnerSetup, path: str) -> type | None:
            return type(getattr(setup.learner, path.split(".")[0])) if "." in path else None

        theirs = {path: (keyword, setting) for keyword, (path, setting) in other.settings.items()}
        for keyword, (path, _) in self.settings.items():
            if path in theirs and holder(self, path) is holder(other, path):
                self.inherited[keyword], setting = theirs[path]
                self.learner = with_values(self.learner, {path: setting.value})

    def _setting(self, keyword: str) -> tuple[str, Setting]:
        if keyword not in self.settings:
            others = [*Options.model_fields, *PARTS, "seeds", "opponent", "learner", "device"]
            raise unknown_name(f"{self.names['learner']} setting", keyword, self.settings, others)
        return self.settings[keyword]

    def numbers(self, keyword: str, value: Any) -> list[float]:
        """The checked values of a numeric setting: several if it is swept."""
        path, setting = self._setting(keyword)
        if not setting.numeric:
            raise InputError(f"{keyword} cannot differ between runs, since it is not a number")
        value = plain(value)
        if value == []:
            raise InputError(f"{keyword} needs at least one value")
        values = checked_each(keyword, value if isinstance(value, list) else [value], setting.kind)
        for extreme in min(values), max(values):
            refuse_derived(self.learner, path, extreme)
        return values

    def apply(self, keywords: Mapping[str, Any]) -> dict[str, list[float]]:
        """Take on the settings that all runs share, and return the numeric ones that were given."""
        grid = {}
        for keyword, value in keywords.items():
            if keyword.removeprefix(self.prefix) in PARTS:
                continue
            path, setting = self._setting(keyword)
            if setting.numeric:
                grid[keyword] = self.numbers(keyword, value)
            else:
                value = checked(keyword, value, setting.kind)
                refuse_derived(self.learner, path, value)
                self.learner = with_values(self.learner, {path: value})
        return grid

    def defaults(self, numeric: bool) -> dict[str, Any]:
        """The learner's own values, checked, since users can build parts with any."""
        return {
            keyword: checked(keyword, setting.value, setting.kind)
            for keyword, (_, setting) in self.settings.items()
            if setting.numeric == numeric
        }

    def per_run(self, records: list[dict[str, Any]]) -> dict[str, list[float]]:
        return {
            path: [record[keyword] for record in records]
            for keyword, (path, setting) in self.settings.items()
            if setting.numeric
        }
