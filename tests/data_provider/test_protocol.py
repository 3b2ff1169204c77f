"""TSlib's protocol: splits, windows, scaling and time marks."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.origins import Origins, spread_out
from data_provider.panel import Panel
from data_provider.reader.file_format import FileOptions
from data_provider.reader.read import load
from data_provider.reader.time.steps import find_calendar
from data_provider.scaler import Scaler
from data_provider.splits import split
from data_provider.time_marks import time_marks
from data_provider.timeline import Timeline
from data_provider.windows import Shape, Windows

# Measured through TSlib's loader at commit 4e938a17: the train, validation and test windows, and
# the test errors of repeating the last value.
CASES = """
ETTh1  ETT-small/ETTh1.csv M   96  96  8449  2785  2785 1.294371    0.7131814
ETTh1  ETT-small/ETTh1.csv M   96 720  7825  2161  2161 1.335121    0.7550453
ETTh2  ETT-small/ETTh2.csv M   96  96  8449  2785  2785 0.4316574   0.4216214
ETTh2  ETT-small/ETTh2.csv M   96 720  7825  2161  2161 0.5944722   0.5189911
ETTm1  ETT-small/ETTm1.csv M   96  96 34369 11425 11425 1.213897    0.6647846
ETTm1  ETT-small/ETTm1.csv M   96 720 33745 10801 10801 1.322312    0.7294676
ETTm2  ETT-small/ETTm2.csv M   96  96 34369 11425 11425 0.2664622   0.3277647
ETTm2  ETT-small/ETTm2.csv M   96 720 33745 10801 10801 0.5215593   0.4656224
custom weather/weather.csv M   96  96 36696  5175 10444 0.259133    0.2542203
custom weather/weather.csv M   96 720 36072  4551  9820 0.4651866   0.3935039
ETTh1  ETT-small/ETTh1.csv S  336 192  8113  2689  2689 0.0919634   0.2356832
custom ETT-small/ETTh2.csv M   96  96 12003  1647  3389 0.280568    0.3684567
custom weather/weather.csv MS  96 336 36456  4935 10204 0.001801839 0.03095156
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines(), ids=lambda c: "-".join(c.split()[:5]))
def test_naive_reproduces_tslibs_windows_and_errors(cli, real_data, case):
    data, path, features, L, H, *counts, mse, mae = case.split()
    file = real_data / path
    run = cli(
        *("--model", "Naive", "--data", data, "--root_path", file.parent, "--data_path", file.name),
        *("--features", features, "--seq_len", L, "--pred_len", H, "--no_save_pred"),
    )
    train, val, test = map(int, counts)
    assert f"Windows: {train:,} train, {val:,} validation, {test:,} test" in run.out
    assert run.record["windows"] == test
    assert run.record["mse"] == pytest.approx(float(mse), rel=1e-4)
    assert run.record["mae"] == pytest.approx(float(mae), rel=1e-4)
    assert "Note" not in run.out  # a published file is taken as it is


def ramp(rows):
    time = Timeline("row", np.arange(rows))
    return Panel.wide("ramp.csv", ["a"], np.arange(float(rows))[:, None], time)


@pytest.mark.parametrize(
    ("part", "first", "end"), [("train", 10, 420), ("val", 420, 480), ("test", 480, 600)]
)
def test_a_batch_holds_the_rows_that_tslib_would_give(csv, part, first, end):
    table = load(csv, FileOptions())
    data = Dataset.fit(table, np.array(split(table, None, 10, 4))[:, None])
    scaled = torch.tensor(StandardScaler().fit(table.values[:420]).transform(table.values)).float()
    marks = torch.from_numpy(time_marks(table.time.points, 600, "timeF", "h"))
    origins, shape = Origins.of(data, part, 10, 4), Shape(10, 4, 3, ("timeF", "h"))
    windows = Windows.of(data, origins, shape, torch.device("cpu"))
    batch = windows.batch(every := torch.arange(len(windows)))
    by_channel = Windows.of(data, origins, shape._replace(by_channel=True), torch.device("cpu"))
    torch.testing.assert_close(by_channel.batch(every), batch)
    gathered = Windows.of(data, origins.sample(7), shape, torch.device("cpu")).batch(every[:7])
    torch.testing.assert_close(gathered, windows.batch(torch.tensor(spread_out(len(every), 7))))

    targets = range(first, end - 3)
    hour_of_row_0 = pd.Timestamp("2023-03-01").timestamp() // 3600
    expected = [
        [scaled[t - 10 : t] for t in targets],
        [marks[t - 10 : t] for t in targets],
        [torch.cat([scaled[t - 3 : t], torch.zeros(4, 3)]) for t in targets],
        [marks[t - 3 : t + 4] for t in targets],
        [torch.tensor(int(hour_of_row_0) + t - 10) for t in targets],
        [scaled[t : t + 4] for t in targets],
    ]
    assert len(windows) == len(targets)
    torch.testing.assert_close(batch, [*map(torch.stack, expected), *[None] * 8])


def test_scaling_is_scikit_learns_constant_columns_included():
    rows = np.random.RandomState(0).standard_normal((1000, 4)) * [1, 1e-9, 0, 0] + [5, 0, 0.1, 0]
    theirs = StandardScaler().fit(rows)
    np.testing.assert_allclose(Scaler.fit(rows).scale, theirs.scale_)
    np.testing.assert_allclose(Scaler.fit(rows).transform(rows), theirs.transform(rows), atol=1e-6)


@given(rows=st.integers(10, 2000), seq_len=st.integers(1, 1500), pred_len=st.integers(1, 400))
def test_the_refusal_of_a_short_file_gives_numbers_that_work(rows, seq_len, pred_len):
    assume(split(ramp(rows), None, 1, 1).longest_horizon(seq_len) < pred_len)
    with pytest.raises(InputError) as refusal:
        split(ramp(rows), None, seq_len, pred_len)
    message = str(refusal.value)
    needed = int(re.search(r"needs about ([\d,]+)", message)[1].replace(",", ""))
    split(ramp(needed), None, seq_len, pred_len)

    limits = {name: int(n) for name, n in re.findall(r"--(\w+) (\d+) or less", message)}
    lengths = {"seq_len": seq_len, "pred_len": pred_len} | limits
    split(ramp(rows), None, **lengths)
    for name, largest in limits.items():
        with pytest.raises(InputError):
            split(ramp(rows), None, **lengths | {name: largest + 1})


SUNDAY = np.array(["2020-03-01T18:45:30"], dtype="datetime64[s]")  # day 61, in week 9
DAILY = [6 / 6, 0 / 30, 60 / 365]


@pytest.mark.parametrize(
    ("freq", "fractions"),
    [
        ("h", [18 / 23, *DAILY]),
        ("3H", [18 / 23, *DAILY]),
        ("t", [45 / 59, 18 / 23, *DAILY]),
        ("15min", [45 / 59, 18 / 23, *DAILY]),
        ("s", [30 / 59, 45 / 59, 18 / 23, *DAILY]),
        ("d", DAILY),
        ("b", DAILY),
        ("w", [0 / 30, 8 / 52]),
        ("m", [2 / 11]),
    ],
)
def test_time_marks_are_tslibs(freq, fractions):
    np.testing.assert_allclose(time_marks(SUNDAY, 1, "timeF", freq)[0] + 0.5, fractions, atol=1e-6)


def test_fixed_marks_are_table_indices():
    assert time_marks(SUNDAY, 1, "fixed", "h").tolist() == [[3, 1, 6, 18]]
    assert time_marks(SUNDAY, 1, "learned", "15min").tolist() == [[3, 1, 6, 18, 3]]


@pytest.mark.parametrize(
    ("freq", "step", "per_day"),
    [
        ("100ms", "100ms", 864_000),
        ("7min", "7m", 0),
        ("15min", "15m", 96),
        ("h", "1h", 24),
        ("D", "1D", 0),
        ("B", "1B", 0),
        ("BME", "1M", 0),
        ("28D", "28D", 0),
        ("ME", "1M", 0),
        ("QS", "3M", 0),
        ("YS", "12M", 0),
    ],
)
def test_the_clock_counts_steps_across_a_gap(freq, step, per_day):
    stamps = pd.date_range("1969-12-31", periods=30, freq=freq).to_numpy()
    stamps = np.delete(stamps, [10, 11])
    calendar = find_calendar(stamps)
    assert (calendar.time_step(), calendar.per_day()) == (step, per_day)
    assert np.diff(calendar.clock(stamps)).tolist() == [1] * 9 + [3] + [1] * 17


def test_a_loggers_jitter_changes_neither_step_nor_clock():
    exact = pd.date_range("2024-01-01", periods=200, freq="10min").to_numpy()
    logged = exact + np.random.RandomState(0).randint(-2000, 2000, 200).astype("timedelta64[ms]")
    calendar = find_calendar(logged)
    assert calendar.step == "10min"
    assert np.array_equal(calendar.clock(logged), calendar.clock(exact))
