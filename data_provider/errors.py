"""The one error that is meant for the user's eyes."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """Something that the user can put right. The message names the cause and the way out."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, with a leading space; or nothing."""
    spelling = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), spelling, n=1)
    return f" Did you mean {spelling[close[0]]}?" if close else ""


def listing(names: Sequence[str], most: int = 12) -> str:
    """Names for a message, cut short where there are hundreds."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
