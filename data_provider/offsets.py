"""Lengths of time, spelled as pandas' offsets: `15min`, `1h`, `1D`, `W-MON`, `MS`."""

import re
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas.tseries.offsets import BaseOffset

# TSlib's scripts use spellings that pandas has retired.
RETIRED = {"t": "min", "sec": "s", "m": "ME", "q": "QE", "a": "YE", "y": "YE"}
RETIRED |= {"as": "YS", "ae": "YE"}
# The letter that TSlib's embeddings know, by the start of an offset's name.
LETTERS = {"s": "s", "ms": "s", "min": "t", "h": "h", "D": "d", "B": "b", "W": "w"}
LETTERS |= {"MS": "m", "ME": "m", "QS": "m", "QE": "m", "YS": "a", "YE": "a"}


def parse_offset(text: str) -> "BaseOffset | None":
    """In any letter case, but for `ms` and `MS`. None for what is no offset."""
    from pandas.tseries.frequencies import to_offset  # only now, so that --help stays quick

    count, unit = re.fullmatch(r"([\d.]*)(.*)", text.strip(), re.DOTALL).groups()  # type: ignore[union-attr]
    for spelling in (RETIRED.get(unit.lower(), unit), unit.upper(), unit.lower()):
        with warnings.catch_warnings(action="error"):
            try:
                offset = to_offset(count + spelling)
            except (ValueError, OverflowError, Warning):
                continue
        return offset if offset and offset.n > 0 else None
    return None


def frequency_letter(freq: str) -> str:
    """`15min` gives `t`, `3H` gives `h`, and an unknown spelling the empty string."""
    offset = parse_offset(freq)
    return LETTERS.get(offset.rule_code.partition("-")[0], "") if offset else ""


def is_period(text: str) -> bool:
    """Whether rows can be resampled to it. `15m` could be minutes or months."""
    return frequency_letter(text) not in ("", "b") and not re.fullmatch(r"\d*m", text)
