"""Stamps in the time zone that the user names."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from data_provider.calendars import Integers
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


def is_lost(time: Time) -> pd.Series:
    """Whether a stamp lies in the hour that its zone skips."""
    starts = time.values - time.lag
    return starts.dt.tz_localize(time.zone, np.ones(len(starts), dtype=bool), "NaT").isna()
