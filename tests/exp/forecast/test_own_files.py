"""From a file as users have it to its forecast."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from graphmixer import Forecaster

DAYS = pd.date_range("2022-01-01", periods=600)
NOISE = np.random.RandomState(0).randn(2000)


@pytest.fixture
def forecast(train, cli):
    """Trains on `rows`, and forecasts from them or from `recent`."""

    def run(rows, *flags, recent=None, then=()):
        rows.to_csv("my.csv", index=False)
        (rows if recent is None else recent).to_csv("recent.csv", index=False)
        checkpoint = train("--data_path", "my.csv", "--init", "fitted", *flags).checkpoint
        done = cli("predict", "--checkpoint", checkpoint, "--input", "recent.csv", *then)
        assert done.status == 0, done.err
        return pd.read_csv("forecast.csv", index_col=0)

    return run


def test_absent_days_as_zeros_give_the_true_mean(forecast):
    units = np.random.RandomState(0).poisson(3, 600) * (NOISE[:600] > 0.5)
    rows = pd.DataFrame({"date": DAYS, "units": units}).query("units > 0")
    assert forecast(rows, "--absent", "zero").units.mean() == pytest.approx(units.mean(), abs=0.4)


def test_repeated_days_are_added_up_in_predict_as_in_training(forecast):
    days = DAYS.repeat(1 + (DAYS.day_of_week == 5))
    rows = pd.DataFrame({"date": days, "amount": 100 + NOISE[: len(days)]})
    found = forecast(rows, "--repeats", "sum", recent=rows[-40:]).amount
    assert_allclose(found, 100 + 100 * (pd.to_datetime(found.index).day_of_week == 5), atol=8)


def test_opening_hours_go_on_after_the_weekend_with_their_pattern(forecast):
    hours = pd.date_range(
        "2024-01-08 10:00", periods=852, freq=pd.offsets.BusinessHour(start="10:00")
    )
    rows = pd.DataFrame({"ds": hours, "y": 10 * hours.hour + NOISE[:852]})
    found = forecast(rows[:840], recent=rows[816:840])
    assert list(found.index) == list(hours[840:].astype(str)) and hours[840].day_name() == "Monday"
    assert_allclose(found.y, 10 * hours[840:].hour, atol=3)


def rush_hour(end):
    stamps = pd.date_range(end=end, periods=900, freq="h", tz="Europe/Berlin")
    return pd.DataFrame({"ds": stamps, "y": 10 + 50 * (stamps.hour == 8) + NOISE[:900]})


@pytest.mark.parametrize("model", ["GraphPatchTST", "SeasonalNaive"])
@pytest.mark.parametrize(
    ("end", "zone", "peak"),
    [
        ("2024-04-02 23:00", (), "2024-04-03 08:00:00+02:00"),
        ("2024-03-31 05:00", (), "2024-03-31 08:00:00+02:00"),
        ("2024-03-30 23:00", ("--timezone", "Europe/Berlin"), "2024-03-31 08:00:00+02:00"),
        ("2024-10-26 23:00", ("--timezone", "Europe/Berlin"), "2024-10-27 08:00:00+01:00"),
        ("2024-10-27 04:00", (), "2024-10-27 08:00:00+01:00"),
    ],
)
def test_a_habit_keeps_its_local_hour_across_a_clock_change(forecast, model, end, zone, peak):
    found = forecast(rush_hour(end), "--model", model, then=zone).y
    assert found.idxmax() == peak and found.max() > 50 and found.drop(peak).max() < 20
    assert (np.diff(pd.to_datetime(found.index, utc=True)) == pd.Timedelta("1h")).all()


def test_a_model_of_local_stamps_takes_the_zone_in_training_or_later(forecast):
    rows = rush_hour("2024-03-30 23:00")
    rows["ds"], zone = rows.ds.dt.tz_localize(None), ("--timezone", "Europe/Berlin")
    for found in (forecast(rows, *zone), forecast(rows, then=zone)):
        assert found.y.idxmax() == "2024-03-31 08:00:00+02:00"


def test_a_test_window_across_a_clock_change_is_what_predict_gives(forecast):
    rows = rush_hour("2024-04-03 23:00")
    for end in (800, 810):  # the change is ahead, and then behind
        found = forecast(rows, "--inverse", "--timezone", "Europe/Berlin", recent=rows[:end])
        (tested,) = Path("results").glob("*/pred.npy")
        assert_allclose(found, np.load(tested)[end - 720], rtol=1e-4)


def test_a_frames_zone_holds_for_a_later_frame_in_utc():
    rows = rush_hour("2024-03-30 23:00").set_index("ds")
    model = Forecaster(model="Ridge", seq_len=24, pred_len=12).fit(rows)
    peak = model.predict(rows.tz_convert("UTC")).y.idxmax()
    assert str(peak) == "2024-03-31 06:00:00+00:00"


@pytest.mark.parametrize("constant", [0, 0.1])
def test_a_channel_that_never_changed_is_forecast_exactly(forecast, frame, constant):
    found = forecast(frame.assign(unsold=constant), "--init", "random", then=("--level", 90))
    assert (found.filter(like="unsold") == constant).all(axis=None)


def test_the_forecast_starts_after_the_last_value(forecast, frame):
    recent = frame.copy()
    recent.loc[590:, ["flow", "heat", "load"]] = np.nan
    assert forecast(frame, recent=recent).index[0] == str(frame.when[590])
    planned = frame.assign(heat=recent.heat)
    assert forecast(frame, "--target", "heat", recent=planned).index[0] == str(frame.when[590])
    rows = recent.drop(columns="when").set_axis(range(1000, 2200, 2))
    with pytest.warns(UserWarning, match="have no value"):
        model = Forecaster(model="Naive", seq_len=24, pred_len=12).fit(rows)
        assert model.predict(rows).index[0] == rows.index[590]


def test_a_folder_of_parquet_files_trains_and_predicts(train, cli, frame):
    frame.assign(day=frame.when.dt.date).to_parquet("plant", partition_cols=["day"])
    run = train("--data_path", "plant")
    assert run.record["mse"] == train().record["mse"]
    assert (
        str(run.checkpoint) in cli("predict", "--checkpoint", "checkpoints", "--input", "plant").out
    )


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("timezone", "Berlin"),
        ("timezone", "../x"),
        ("resample", "15m"),
        ("resample", "0D"),
        ("resample", "often"),
        ("encoding", "hex"),
    ],
)
def test_a_bad_value_of_a_flag_for_files_is_refused(train, flag, value):
    assert f"--{flag} must be" in train(f"--{flag}", value).error
