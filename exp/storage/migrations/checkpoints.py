"""Checkpoints of earlier formats, in today's."""

import re
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from data_provider.calendars import BUSINESS_DAYS, HOUR, Calendar, Months, Ticks
from data_provider.reader.file_format import (
    NONE,
    Columns,
    FileFormat,
    GridFormat,
    Markers,
    TimeFormat,
)
from data_provider.reader.markers import KNOWN
from data_provider.schema import Schema
from exp.forecast.calibration import probabilities

Stored = dict[str, Any]
FAR = 20  # standard deviations from the mean, where format 2 took a code for missing


def migrated(stored: Stored) -> Stored:
    for version, migrate in enumerate((_from_1, _from_2), start=1):
        if stored["format_version"] == version:
            stored = migrate(stored) | {"format_version": version + 1}
    return stored


def _from_1(stored: Stored) -> Stored:
    """Its file was not put on a grid."""
    reading = {"date_format": stored["config"]["date_format"], "row_for_row": True}
    return stored | {"intervals": None, "reading": reading}


def _from_2(stored: Stored) -> Stored:
    """It kept a step and no calendar, and its cycles follow UTC wherever its steps do."""
    old, data, config = stored["reading"], stored["data"], stored["config"]
    calendar, is_by_row = _calendar(data["time_step"]), old.get("row_for_row", False)
    has_offsets = data["utc"] or old.get("by_the_wall", False)
    is_long = not calendar or calendar.length > HOUR
    grid = GridFormat(
        # Format 1 called business days a day too, so only the file can tell them apart.
        calendar=None if is_by_row and data["time_step"] == "1D" else calendar,
        count_step=old.get("count_step"),
        utc_offsets=(0,) * has_offsets,
        by_the_wall=not data["utc"] and (has_offsets or is_long),
        local_habits=not data["utc"],
    )
    dated = (("date", old["dated_by"]),) if "dated_by" in old else ()
    time = TimeFormat(dated, tuple(old.get("time_column", ())), old.get("date_format"))
    ids = tuple(name for name in old.get("id_column", ()) if name != NONE)
    columns = Columns(ids, tuple(old.get("measurements", ())), decimal=old.get("decimal"))
    verbatim = data["checksum"] if is_by_row else None
    form = FileFormat(None, None, time, columns, _markers(stored), grid, verbatim)
    channels = tuple(data["columns"])
    n_past = (len(channels) - 1) * (config["features"] == "MS")
    # With no range on record, nothing is floored at zero.
    ranges = torch.tensor([-np.inf, np.inf]).double()[:, None, None].expand(2, 1, len(channels))
    return (
        stored
        | {
            "config": config | {"freq": re.sub(r"^\d*ms$", "m", config["freq"])},  # it meant months
            "data": {"missing": 0} | data | {"calendar": calendar and asdict(calendar)},
            "reading": asdict(form),
            "schema": asdict(Schema(channels[n_past:], channels[:n_past], calendar=calendar)),
            "series": {"labels": "", "rows": torch.tensor([data["rows"]]), "ranges": ranges},
            "intervals": stored["intervals"] and _signed(stored["intervals"]),
            "blend": None,
            "held_out": None,
            "neighbours": None,
            "edges": None,
            "chosen": [],
            "environment": {"code": None, "peak_memory": None} | stored["environment"],
        }
    )


def _signed(intervals: Stored) -> Stored:
    """It had half the width of each level's interval."""
    widths = intervals["quantiles"]
    return {
        "probabilities": probabilities(intervals["levels"]),
        "quantiles": torch.cat([-widths.flip(0), torch.zeros_like(widths[:1]), widths]),
        "usual_spread": intervals["usual_spread"],
        "errors": intervals["errors"],
        "lag": 0,
    }


def _calendar(step: str | None) -> Calendar | None:
    if step is None:
        return None
    if step == "1B":
        return Ticks("1D", open=BUSINESS_DAYS)
    return Months(f"{step}S") if step.endswith("M") else Ticks(re.sub("m$", "min", step))


def _markers(stored: Stored) -> Markers:
    """Those that the model learned without stay missing, rightly or not."""
    declared = tuple(stored["reading"].get("na_values", ()))
    if NONE in map(str.lower, declared):
        return Markers(declared)
    found, scaler, limits = stored["reading"].get("markers", {}), stored["scaler"], {}
    for name, mean, scale in zip(
        stored["data"]["columns"], scaler["mean"], scaler["scale"], strict=True
    ):
        inside = [float(np.nextafter(marker, mean)) for marker in found.get(name, ())]
        limits[name] = (
            max([mean - FAR * scale, *(edge for edge in inside if edge < mean)]),
            min([mean + FAR * scale, *(edge for edge in inside if edge > mean)]),
        )
    own = (marker for markers in found.values() for marker in markers)
    return Markers(declared, tuple(dict.fromkeys([*KNOWN, *own])), limits)
