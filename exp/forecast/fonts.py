"""Fonts for names that matplotlib's own font cannot draw, such as Chinese ones."""

import logging
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties


def families_for(text: str) -> list[str]:
    """matplotlib's family, then those of this machine that have the characters that it lacks."""
    families = ["sans-serif"]
    own = font_manager.findfont(FontProperties(family=families))
    if missing := set(map(ord, text)) - _characters(own):
        # matplotlib would complain of a family that has no regular weight.
        logging.getLogger(font_manager.__name__).setLevel(logging.ERROR)
        offers = {name: missing & _characters(file) for name, file in _installed().items()}
        for name in sorted(offers, key=lambda name: -len(offers[name])):
            if missing & offers[name]:
                families.append(name)
                missing -= offers[name]
    return families


def _installed() -> dict[str, str]:
    """A file of each family. matplotlib's stored list lacks the fonts that came after it."""
    manager, files = font_manager.fontManager, set(font_manager.findSystemFonts())
    for file in files - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # a font of bitmaps, or a damaged one
            manager.addfont(file)
    families: dict[str, str] = {}
    for font in sorted(manager.ttflist, key=_plain_first):
        # Last Resort has a box for every character.
        if font.fname in files and "LastResort" not in font.name.replace(" ", ""):
            families.setdefault(font.name, font.fname)
    return families


def _plain_first(font: FontEntry) -> tuple[bool, bool, str]:
    return (font.style, font.weight) != ("normal", 400), "Sans" not in font.name, font.name


def _characters(file: str) -> set[int]:
    return set(font_manager.get_font(file).get_charmap())
