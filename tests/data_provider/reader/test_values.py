"""No value is changed or dropped on a guess."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data_provider.errors import InputError
from data_provider.reader import markers
from data_provider.reader.file_format import FileOptions
from data_provider.reader.read import load
from data_provider.reader.read import read as apply
from data_provider.reader.sources import open_source
from tests.data_provider.reader.files import read, same, text

NAN = np.nan
CODES = [-99.9, -999, -999.9, -9999, -9999.9, -99999, -999999, -32768, 65535, 9.96921e36]
TEMPTING = [
    0,
    1,
    2,
    99.99,
    999,
    9999,
    1e5,
    1e6,
    1e7,
    999999,
    -99,
    -100,
    -200,
    -1200,
    2024,
    20240131,
]
ROWS = np.arange(600)


def daily(**columns):
    length = len(next(iter(columns.values())))
    return pd.DataFrame({"date": pd.date_range("2022-01-01", periods=length), **columns})


def numbers(length):
    """Noise of any size, a few round numbers among noise, or a meter."""
    finite = st.floats(allow_nan=False, allow_infinity=False)
    cells = (
        finite,
        st.sampled_from(TEMPTING + CODES) | st.floats(-30, 30),
        st.sampled_from(TEMPTING),
    )
    steps = st.lists(st.integers(1, 2), min_size=length, max_size=length)
    meter = st.builds(lambda start, steps: start + np.cumsum(steps), st.integers(1, 10**9), steps)
    return st.one_of(*(st.lists(cell, min_size=length, max_size=length) for cell in cells), meter)


@settings(max_examples=120, suppress_health_check=list(HealthCheck))
@given(
    st.integers(3, 40).flatmap(lambda length: st.lists(numbers(length), min_size=1, max_size=3)),
    st.sampled_from([",.", ";,"]),
    st.booleans(),
)
def test_any_finite_numbers_come_back_exactly_or_are_asked_about(columns, marks, is_dated):
    values = np.array(columns, dtype=float).T
    rows = daily(**{f"c{i}": column for i, column in enumerate(values.T)})
    is_plain = not is_dated and len(columns) > 1
    content = text(rows.drop(columns="date") if is_plain else rows, sep=marks[0], decimal=marks[1])
    try:
        table = read(content)
    except InputError as question:
        assert re.search("--na_values|--decimal|--id_column|--time_column", str(question))
        table = read(
            content,
            na_values=["none"],
            decimal=marks[1],
            time_column=["none" if is_plain else "date"],
            id_column=["none"],
        )
        np.testing.assert_array_equal(table.values, values)
    else:
        found = np.pad(table.values, ((0, len(values) - len(table)), (0, 0)), constant_values=NAN)
        assert ((found == values) | (np.isnan(found) & np.isin(values, markers.CODES))).all()


@pytest.mark.parametrize("code", CODES)
def test_a_code_that_cannot_be_a_measurement_is_missing_unless_that_is_switched_off(frame, code):
    marked, expected = frame.copy(), frame.drop(columns="when")
    marked.loc[10:20, "heat"], expected.loc[10:20, "heat"] = code, NAN
    table = read(text(marked))
    same(table, expected)
    assert f"{code} was taken for a missing value in heat" in table.notes[0]
    same(read(text(marked), na_values=["none"]), marked.drop(columns="when"))
    single = marked.astype({"heat": "float32"})
    assert np.isnan(load(single, FileOptions()).values).sum() == 11


def test_one_negative_number_across_many_positive_sensors_is_their_code(frame):
    sensors = {f"s{i}": (frame.heat * (i + 1)).mask(i == ROWS % 50, -200) for i in range(12)}
    rows = frame[["when"]].assign(**sensors, cold=(frame.heat - 20).mask(ROWS == 7, -200))
    same(read(text(rows)), rows.drop(columns="when").replace(-200, NAN))
    with pytest.raises(InputError, match="--na_values -200"):  # a few accounts may share a fee
        read(text(rows.iloc[:, :6]))


REAL = {
    "a million or nothing": lambda noise: 1e6 * (ROWS % 7 < 5),
    "a round deposit": lambda noise: np.where(ROWS % 7, noise + 20_000, 1e5),
    "ten million": lambda noise: np.where(ROWS % 7, noise, 1e7),
    "a price or nothing": lambda noise: 999 * (noise > 0),
    "a pressure at its ceiling": lambda noise: np.minimum(990 + 5 * noise, 999),
    "a constant": lambda noise: 0 * noise + 999,
    "a valve": lambda noise: -100 * (ROWS % 2),
    "a single refund": lambda noise: np.where(ROWS == 9, -100, 50 + noise),
    "a code among its like": lambda noise: np.where(ROWS % 9, 2000 * noise, -999),
}


@pytest.mark.parametrize("kind", REAL)
def test_a_number_that_only_looks_like_a_code_stays(kind):
    column = REAL[kind](np.random.RandomState(0).randn(600).round(2))
    np.testing.assert_array_equal(read(text(daily(a=column))).values[:, 0], column)


@pytest.mark.parametrize(
    ("number", "others"),
    [
        (-1200, 30),
        (-200, 1),
        (999, 3),
        (9999, 3),
        (-9999, 2000),
        (-999, 0),
        (-99.9, 12),
        (-99, 12),
        (1.5e35, 1),
    ],
)
def test_a_number_that_could_be_real_is_asked_about_and_both_answers_work(frame, number, others):
    column = np.where(ROWS % 30, others * np.random.RandomState(0).randn(600).round(2), number)
    coded = frame.heat.mask(ROWS == 5, -32768)
    content = text(daily(a=column, b=coded))
    with pytest.raises(InputError, match="'a' holds") as question:
        read(content)
    missing, real = map(
        shlex.split, re.findall(r"add --na_values (.*?)\.(?: |$)", str(question.value))
    )
    other = coded.replace(-32768, NAN)
    same(read(content, na_values=real), np.c_[column, other])
    same(read(content, na_values=missing), np.c_[np.where(column == number, NAN, column), other])


@pytest.mark.parametrize("words", [["0", "-1"], ["0,-1"], ["0,0", "-1.0"]])
def test_declared_markers_are_matched_by_value(words):
    same(read("a;b\n0,0;1,5\n2;-1\n", na_values=words), [[NAN, 1.5], [2, NAN]])


def test_a_code_is_missing_in_a_later_file_however_wide_its_channel_is(frame):
    rows = frame.assign(flow=25 * (frame.flow - 1000))
    later = rows.assign(flow=rows.flow.mask(ROWS % 99 == 0, -9999))
    assert np.isnan(read(text(later), trained=read(text(rows))).values).sum() == 7
    with pytest.raises(InputError, match="--na_values -9999"):
        read(text(later[:50]))


def test_a_declared_fraction_takes_no_round_number_with_it():
    same(read("a\n99999.999\n100000\n", na_values=["99999.999"]), [[NAN], [1e5]])


def test_a_column_that_is_mostly_one_word_is_not_dropped_as_text(frame):
    with pytest.raises(InputError, match="--na_values 'ERR'"):
        read(text(frame.assign(heat=frame.heat.astype(object).where(ROWS % 3 == 0, "ERR"))))


DATA = {
    "Index": (100 + 0.3 * ROWS + 0.1 * np.sin(ROWS)).round(2),
    "index": 100 + ROWS + ROWS // 2,
    "idx": (100 + np.sin(ROWS)).round(2),
    "level_0": ROWS % 7,
    "m3": 5001 + ROWS + ROWS // 13,
    "kWh": 5001 + ROWS,
    "units": ROWS + ROWS // 300,
    "rank": np.random.RandomState(0).permutation(600),
    "time": np.sin(ROWS) + 2,
}


@pytest.mark.parametrize("is_dated", [True, False])
@pytest.mark.parametrize("name", DATA)
def test_an_index_or_a_meter_is_a_channel(frame, name, is_dated):
    rows = daily(heat=frame.heat, **{name: DATA[name]})
    same(read(text(rows if is_dated else rows.iloc[:, 1:])), rows.iloc[:, 1:])


def test_what_a_logger_declares_as_its_record_number_is_left_out(frame):
    rows = text(frame.assign(RECORD=ROWS % 250), header=False)
    head = 'TOA5,Site,CR1000\nTIMESTAMP,flow,heat,load,RECORD\nTS,l/s,C,kW,RN\n"",Avg,Avg,Avg,""\n'
    assert read(head + rows).columns == ("flow", "heat", "load")


def test_rows_at_the_end_without_a_value_are_no_history(frame):
    frame.loc[590:, ["flow", "heat", "load"]] = NAN, -9999, NAN
    table = read(text(frame))
    assert len(table) == 590 and table.time.index()[-1] == frame.when[589]


def test_read_applies_its_format_and_decides_nothing(frame):
    form = read(text(frame)).format
    frame.loc[::9, "heat"] = 999
    rows = frame.assign(load=ROWS).drop(index=ROWS[1:-1:4])
    Path("later.csv").write_text(text(rows))
    same(apply(open_source(Path("later.csv")), form), rows.reindex(ROWS).drop(columns="when"))


def test_a_list_with_commas_gives_its_columns_their_role():
    rows = "".join(f"{step % 7},{step},{step // 30}\n" for step in range(60))
    table = read(f"y,time,store\n{rows}", columns=["time,y,store"])
    assert table.columns == ("time", "y", "store") and len(table) == 60
