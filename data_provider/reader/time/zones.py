"""Stamps in the time zone that the user names."""

from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from data_provider.calendars import Integers
from data_provider.reader.file_format import GridFormat
from data_provider.reader.sheet import Sheet
from data_provider.reader.time.stamps import Time


def in_zone(time: Time, name: str | None, series: Integers) -> Time:
    """Stamps with offsets are converted. Others are local: an hour that comes twice, in order."""
    if not name or not time.is_dated:
        return time
    zone = ZoneInfo(name)
    if time.zone:
        local = time.instants.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
        return time._replace(values=local, offsets=local - time.instants, zone=zone)
    starts = time.values - time.lag
    is_reversed = (starts.diff() < pd.Timedelta(0)).mean() > 0.5
    pairs = pd.DataFrame({"series": series, "start": starts})
    is_first = ~pairs.duplicated(keep="last" if is_reversed else "first").to_numpy()
    instants = starts.dt.tz_localize(zone, is_first, "shift_forward").dt.tz_convert(None)
    return time._replace(offsets=starts - instants, zone=zone)


def check_local(sheet: Sheet, time: Time, grid: GridFormat, has_value: Any) -> None:
    """A value in the hour that the zone skips shows that the stamps are not local."""
    if not grid.timezone or grid.by_the_wall:
        return
    starts = (time.values - time.lag).dt.tz_localize(
        time.zone, np.ones(len(has_value), bool), "NaT"
    )
    if (is_lost := starts.isna() & has_value).any():
        raise sheet.refusal(
            f"{time.values[is_lost].iloc[0]} is no time in {grid.timezone}, where the clock skips "
            "that hour. If the stamps are not local, write their UTC offset after them, or leave "
            "out --timezone.",
            is_lost,
        )
