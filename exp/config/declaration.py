"""How an option is declared, and how text becomes its value."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from data_provider.errors import InputError, did_you_mean

T = TypeVar("T")
BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
AUTO = "auto"
NULLS = ("", "~", "null")
KINDS = {int: "a whole number", float: "a finite number", bool: "true or false", str: "text"}


@dataclass(frozen=True)
class Limit:
    words: str
    holds: Callable[[Any], object]


COUNT = Limit("from 1 to 1,000,000", lambda value: 1 <= value <= 10**6)
COUNT_OR_ZERO = Limit("from 0 to 1,000,000", lambda value: 0 <= value <= 10**6)
POSITIVE = Limit("above 0", lambda value: value > 0)
RATE = Limit("at least 0 and below 1", lambda value: 0 <= value < 1)
SHARE = Limit("above 0 and at most 1", lambda value: 0 < value <= 1)
# A model names one by its words.
LIMITS = {limit.words: limit for limit in (COUNT, COUNT_OR_ZERO, POSITIVE, RATE, SHARE)}


def accepted_by(look_up: Callable[[str], object]) -> Callable[[str], bool]:
    """As a limit's test."""

    def holds(name: str) -> bool:
        try:
            look_up(name)
        except (LookupError, ValueError, OSError):
            return False
        return True

    return holds


@dataclass(frozen=True)
class Spec:
    group: str = ""
    help: str = ""
    choices: Sequence[object] = ()  # matched in any letter case
    limit: Limit | None = None
    hashed: bool = True  # whether it decides the result, and so is part of the setting's name
    auto: bool = False  # whether it can be left to the data
    many: bool = False  # whether it takes several values, as a tuple


@dataclass(frozen=True)
class Option:
    name: str
    kind: type
    default: Any
    spec: Spec = field(default_factory=Spec)

    def parse(self, text: str | list[str]) -> Any:
        """The value that a flag or a YAML file spells as `text`."""
        if isinstance(self.default, list) and isinstance(text, list):
            return [self._parse_one(item) for item in text]
        if isinstance(self.default, list):
            return self.parse([str(text)])
        if self.default is None and text in NULLS:
            return None
        if self.spec.many:
            items = text if isinstance(text, list) else [text]
            return tuple(dict.fromkeys(map(self._parse_one, items))) or None
        if self.spec.auto and str(text).lower() == AUTO:
            return AUTO
        return self._parse_one(text)

    def _parse_one(self, text: object) -> Any:
        if not isinstance(text, str):
            raise self._refusal(text, "a single value")
        if self.spec.choices:
            spelling = {str(choice).lower(): choice for choice in self.spec.choices}
            if text.lower() in spelling:
                return spelling[text.lower()]
            names = [str(choice) for choice in self.spec.choices]
            expected = names[0] if len(names) == 1 else f"one of {', '.join(names)}"
            raise self._refusal(text, expected, did_you_mean(text, names) * (len(names) > 1))
        try:
            value = BOOLEANS[text.lower()] if self.kind is bool else self.kind(text)
        except (KeyError, ValueError):
            raise self._refusal(text, KINDS[self.kind]) from None
        if isinstance(value, float) and not math.isfinite(value):
            raise self._refusal(text, KINDS[float])
        if self.spec.limit and not self.spec.limit.holds(value):
            raise self._refusal(text, self.spec.limit.words)
        return value

    def _refusal(self, text: object, expected: str, hint: str = "") -> InputError:
        expected += f", or {AUTO}" * self.spec.auto
        return InputError(f"--{self.name} must be {expected}, not {text!r}.{hint}")


def count(name: str, text: str, most: int = 10**6) -> int:
    """The value of a command's own flag."""
    limit = Limit(f"from 1 to {most:,}", lambda value: 1 <= value <= most)
    return Option(name, int, 1, Spec(limit=limit)).parse(text)


@dataclass(frozen=True)
class Group:
    """Declares the dataclass fields that `--help` and the reference page list under one title."""

    title: str
    hashed: bool = True

    def __call__(
        self,
        default: T,
        help: str,
        limit: Limit | None = None,
        *,
        choices: Sequence[object] = (),
        hashed: bool | None = None,
        auto: bool = False,
        many: bool = False,
    ) -> T:
        hashed = self.hashed if hashed is None else hashed
        help += f" Takes {AUTO}." * auto
        spec = Spec(self.title, help, choices, limit, hashed, auto, many)
        return field(default=default, metadata={"spec": spec})
