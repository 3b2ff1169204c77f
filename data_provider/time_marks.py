"""Calendar features of each row, as TSlib's models expect them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from data_provider.calendars import Stamps
from data_provider.offsets import frequency_letter

RANGES = {
    "second": (0, 59),
    "minute": (0, 59),
    "hour": (0, 23),
    "day_of_week": (0, 6),
    "day": (1, 31),
    "day_of_year": (1, 366),
    "week": (1, 53),
    "month": (1, 12),
}
_DAILY = ("day_of_week", "day", "day_of_year")
FIELDS = {
    "s": ("second", "minute", "hour", *_DAILY),
    "t": ("minute", "hour", *_DAILY),
    "h": ("hour", *_DAILY),
    "d": _DAILY,
    "b": _DAILY,
    "w": ("day", "week"),
    "m": ("month",),
    "a": ("month",),
}


def time_marks(stamps: Stamps | None, rows: int, embed: str, freq: str) -> NDArray[np.float32]:
    """`[rows, marks]`: in [-0.5, 0.5] for `timeF`, else table indices; zeros without stamps."""
    letter = frequency_letter(freq)
    indices = ("month", "day", "day_of_week", "hour", *["minute"] * (letter == "t"))
    fields = FIELDS[letter] if embed == "timeF" else indices
    marks = np.zeros((rows, len(fields)), dtype=np.float32)
    if stamps is None:
        return marks
    index = pd.DatetimeIndex(stamps)
    for i, name in enumerate(fields):
        values = np.asarray(index.isocalendar().week if name == "week" else getattr(index, name))
        if embed == "timeF":
            low, high = RANGES[name]
            marks[:, i] = (values - low) / (high - low) - 0.5
        else:
            marks[:, i] = values // 15 if name == "minute" else values
    return marks
