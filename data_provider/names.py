"""Names as users type them: in any letter case, and perhaps as one list."""

from collections.abc import Container, Iterable, Sequence

Edge = tuple[int, int, float]  # of a graph between named channels: target, source, weight


def match(wanted: Iterable[str], names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Those of `names` that are `wanted`, in any letter case, and the wanted ones that are not."""
    spelling = {name: name for name in names}
    spelling = {name.casefold(): name for name in spelling} | spelling
    found = {word: spelling.get(word, spelling.get(word.casefold())) for word in wanted}
    return [n for n in found.values() if n is not None], [w for w, n in found.items() if n is None]


def split_names(words: Sequence[str], names: Iterable[str]) -> Sequence[str]:
    """One word that is none of `names` may be a list with commas."""
    is_list = len(words) == 1 and match(words, names)[1]
    return [name.strip() for name in words[0].split(",")] if is_list else words


def printable(text: str) -> str:
    """On one line, and with nothing in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def unused_name(name: str, taken: Container[str]) -> str:
    """With as many trailing underscores as it needs."""
    return unused_name(f"{name}_", taken) if name in taken else name
