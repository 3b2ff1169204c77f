"""Forecasts and reports of releases up to 0.4, which kept no list of the files that they wrote.

Their content proves that we wrote them, and that nobody has changed them.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_provider.spreadsheet import from_text
from exp.storage.header import Header
from exp.storage.records import PLOTS, RECORD

TABLE_STARTS = {
    "report.md": b"## ",
    "report.tex": rb"% Needs \usepackage{booktabs}.",
    "report.csv": b"data,lookback,horizon,model,seeds,",
}
DRAWING_SECONDS = 600  # at most, for a page
ROUNDING = 6e-12  # of a number in a forecast's file, at most

Values = NDArray[np.float64]


def is_report(path: Path) -> bool:
    """A page is written just after its tables, or its run's record. An edit upsets that order."""
    page = path.with_name(PLOTS)
    if not page.is_file() or b"<title>graphmixer report</title>" not in page.read_bytes():
        return False
    if path == page:
        return any(_is_just_before(path.with_name(name), page) for name in (*TABLE_STARTS, RECORD))
    return path.read_bytes().startswith(TABLE_STARTS[path.name]) and _is_just_before(path, page)


def _is_just_before(file: Path, page: Path) -> bool:
    return file.is_file() and 0 < page.stat().st_mtime - file.stat().st_mtime < DRAWING_SECONDS


def is_forecast(path: Path, checkpoints: Sequence[Path]) -> bool:
    """Whether one of `checkpoints` made this CSV file."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            (_, *names), *rows = csv.reader(file)
        values = np.array([row[1:] for row in rows], dtype=float).T
        columns = dict(zip(map(from_text, names), values, strict=True))
    except (ValueError, csv.Error):
        return False
    headers = filter(None, map(Header.read, checkpoints))
    fitting = (h for h in headers if len(rows) == h.config["pred_len"] and h.scaler["mean"])
    return any(_is_from(header, columns) for header in fitting)


def _is_from(header: Header, columns: dict[str, Values]) -> bool:
    """Every column is one of its forecasts, or a bound that lies as far off as its partner."""
    places = {name: i for i, name in enumerate(header.data["columns"]) if name in columns}
    proven = set(places)
    for low in columns.keys() - proven:
        name, _, level = low.rpartition("-lo-")
        trio = (low, name, f"{name}-hi-{level}")
        if columns.keys() >= set(trio) and _are_even(*(columns[each] for each in trio)):
            proven |= {low, trio[2]}
    if not places or proven != columns.keys():
        return False
    mean, scale = (np.array(header.scaler[k])[list(places.values())] for k in ("mean", "scale"))
    return _is_output(np.stack([columns[name] for name in places], axis=1), mean, scale)


def _is_output(values: Values, mean: Values, scale: Values) -> bool:
    """A model puts out a float32 in its own scaling, and the file has 12 digits of the result.

    That tells only where the digits are much finer than float32, and are no round number.
    """
    with np.errstate(all="ignore"):
        scaled, rounding = ((values - mean) / scale).astype(np.float32), ROUNDING * np.abs(values)
        fits = np.abs(scaled * scale + mean - values) <= rounding
        is_fine = np.spacing(np.abs(scaled)) * scale > 20 * rounding
    is_long = values != np.char.mod("%.7g", values).astype(float)
    return bool(fits.all() and (is_fine & is_long).mean() > 0.5)


def _are_even(low: Values, middle: Values, high: Values) -> bool:
    return bool((np.abs(low + high - 2 * middle) <= 2 * ROUNDING * (abs(low) + abs(high))).all())
