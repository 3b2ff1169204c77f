"""One table, saved in any combination of the ways that people save tables."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data_provider.reader.file_format import FileOptions
from data_provider.reader.read import load

DATES = ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d-%b-%Y"]
CLOCKS = ["%H:%M:%S", "%H:%M", "%I:%M %p", "%H.%M.%S"]
TIMES = ["one", "two", "hour", "parts", "offsets", "native"]
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16"]
CHOICES = {
    "kind": ["csv", "csv.gz", "parquet", "xlsx"],
    "marks": [",.", ";.", ";,", "\t.", "\t,"],
    "encoding": ENCODINGS,
    "newline": ["\n", "\r\n"],
    "time": TIMES,
    "date": DATES,
    "clock": CLOCKS,
    "name": ["date", "Zeitstempel", "recorded on"],
    "places": [(0, 1), (3, 4), (1, 4), (2, 0)],
    "absent": ["rows", "cells"],
    **{s: [False, True] for s in ("title", "empty_rows", "empty_column", "index", "newest_first")},
}


@pytest.fixture
def clean(frame):
    """It spans a clock change, and has a gap, an empty cell and a name outside ASCII."""
    frame = frame.rename(columns={"heat": "heat (°C)"}).assign(when=frame.when + pd.Timedelta("9D"))
    frame.iloc[200:205, 1:] = frame.iloc[33, 2] = np.nan
    return frame


def time_columns(when, way):
    name, date, clock = way["name"], when.dt.strftime(way["date"]), when.dt.strftime(way["clock"])
    return {
        "one": {name: date + " " + clock},
        "two": {name: date, "Time": clock},
        "hour": {name: date, "hr": when.dt.hour},
        "parts": {
            part.title(): getattr(when.dt, part) for part in ("year", "month", "day", "hour")
        },
        "offsets": {name: when.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin").astype(str)},
        "native": {name: when},
    }[way["time"]]


def save(clean, way):
    if way["absent"] == "rows":
        clean = clean.dropna(thresh=2)
    rows = clean.drop(columns="when")
    for i, (name, column) in enumerate(time_columns(clean.when, way).items()):
        rows.insert(way["places"][i % 2], name, column)
    rows = rows[:: -1 if way["newest_first"] else 1].reset_index(drop=True)
    if way["empty_column"]:
        rows.insert(2, "", np.nan)
    path = Path(f"saved.{way['kind']}")
    if way["kind"] == "parquet":
        rows.to_parquet(path, index=way["index"])
    elif way["kind"] == "xlsx":
        with pd.ExcelWriter(path) as book:
            rows.to_excel(book, index=way["index"], startrow=2 * way["title"])
            if way["title"]:
                book.book.active["A1"] = "Plant 7"
            if way["empty_rows"]:
                book.book.active.insert_rows(50)
    else:
        separator, decimal = way["marks"]
        lines = rows.to_csv(sep=separator, decimal=decimal, index=way["index"]).splitlines()
        if way["empty_rows"]:
            lines[50:50] = ["", separator * 3]
            lines += [separator * 3, ""]
        lines = ["Plant 7, Köln", ""] * way["title"] + lines
        content = "".join(line + way["newline"] for line in lines).encode(way["encoding"])
        path.write_bytes(gzip.compress(content) if way["kind"] == "csv.gz" else content)
    return path


@settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.fixed_dictionaries({name: st.sampled_from(each) for name, each in CHOICES.items()}))
def test_any_combination_reads_as_the_clean_table(clean, way):
    table = load(save(clean, way), FileOptions())
    assert table.columns == tuple(clean.columns[1:])
    np.testing.assert_array_equal(table.time.points, clean.when)
    np.testing.assert_array_equal(table.values, clean.drop(columns="when"))


def test_each_way_gives_the_clean_files_metrics(clean, train):
    """The n-th file takes the n-th choice of everything, so each choice is met."""
    clean.to_csv("clean.csv", index=False)
    expected = train("--data_path", "clean.csv").record
    for n in range(max(map(len, CHOICES.values()))):
        way = {name: each[n % len(each)] for name, each in CHOICES.items()}
        zone = ("--timezone", "UTC") * (way["time"] == "offsets")  # the clean file's clock
        record = train("--data_path", save(clean, way), *zone).record
        for key in ("val_mse", "mse", "mae", "naive_mse", "coverage"):
            assert record[key] == expected[key], way
