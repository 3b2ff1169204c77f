"""The spellings of `--freq`."""

import re

# By the letter that TSlib's embeddings know.
SPELLINGS = {
    "s": "s|sec",
    "t": "t|min",
    "h": "h",
    "d": "d",
    "b": "b",
    "w": "w(-[a-z]{3})?",
    "m": "[mq][es]?",
    "a": "[ay][es]?",
}


def frequency_letter(freq: str) -> str:
    """`15min` gives `t`, `3H` gives `h`, and an unknown spelling the empty string."""
    for letter, pattern in SPELLINGS.items():
        if re.fullmatch(rf"\d*({pattern})", freq, re.IGNORECASE):
            return letter
    return ""
