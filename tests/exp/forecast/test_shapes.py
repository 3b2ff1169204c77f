"""The default model on ordinary shapes of data, against the rule of thumb that suits each."""

import numpy as np
import pandas as pd
import pytest

from graphmixer import Forecaster

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.usefixtures("brief")]
DAYS, H, WINDOWS = 400, 7, 5
FIRST = DAYS - H * WINDOWS  # that is forecast
STEPS = np.arange(DAYS)
WEEK = 40 + np.array([0, 2, 3, 5, 12, 25, -15])[STEPS % 7]


def with_value(values, places, value):
    values = values.copy()
    values[places] = value
    return values


SHAPES = {  # from a noise of spread 1, the series and the season of its rule
    "trend": lambda noise: (WEEK + 0.8 * STEPS + noise, 7),
    "meter": lambda noise: ((5 + noise).cumsum(), 1),
    "random walk": lambda noise: (noise.cumsum(), 1),
    "grown": lambda noise: (WEEK * np.where(STEPS < FIRST - 25, 1, 1.5) + noise, 7),
    "shifted": lambda noise: (WEEK + 30 * (STEPS >= FIRST - 24) + noise, 7),
    "switched off": lambda noise: (np.where(STEPS < FIRST - 40, WEEK, 0) + abs(noise) / 10, 7),
    "spike": lambda noise: (with_value(WEEK + noise, FIRST - 9, 600), 7),
    "spikes": lambda noise: (with_value(WEEK + noise, [100, 290, 330], 4000), 7),
    "gap": lambda noise: (with_value(WEEK + noise, slice(FIRST - 30, FIRST - 7), np.nan), 7),
}


def table(y, **others):
    return pd.DataFrame({"day": pd.date_range("2023-01-02", periods=len(y)), **others, "y": y})


def forecasts(rows, first, horizon=H, level=90, **options):
    model = Forecaster(pred_len=horizon, skip_test=True, **options).fit(rows[:first])
    ends = range(first, len(rows), horizon)
    each = [model.predict(rows[:end], future=rows, level=level) for end in ends]
    return pd.concat(each).set_axis(rows.index[first:])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_it_keeps_up_with_a_simple_rule(shape):
    noise, beside = np.random.RandomState(0).randn(2, DAYS)
    y, season = SHAPES[shape](noise)
    forecast, truth = forecasts(table(y, sensor=beside), FIRST), y[FIRST:]
    last = STEPS[FIRST:] - season * ((STEPS[FIRST:] - FIRST) % H // season + 1)
    drifted = y[last] + (STEPS[FIRST:] - last) * (y[FIRST - 1] - y[0]) / FIRST
    simple = min(np.abs(rule - truth).mean() for rule in (y[last], drifted))
    low, high = forecast["y-lo-90"], forecast["y-hi-90"]
    assert (forecast.y - truth).abs().mean() < 1.25 * simple
    assert ((low <= truth) & (truth <= high)).mean() >= 0.7
    # A shift widens the interval while it lies among the last five weeks.
    assert (high - low).mean() < (20 if shape == "shifted" else 12) * simple


@pytest.mark.slow
def test_a_yearly_peak_comes_back():
    days = pd.date_range("2019", "2023-12-28")
    y = 50 + 80 * (days.month == 12) + 3 * np.random.RandomState(0).randn(len(days))
    forecast = forecasts(pd.DataFrame({"day": days, "y": y}), len(days) - 42, 14)
    assert (forecast.y - y[-42:]).abs().mean() < 8  # without the year it is about 25


@pytest.mark.slow
def test_an_interval_follows_the_hour_and_a_closed_hour_is_exactly_zero():
    hours = pd.date_range("2024", periods=24 * 40, freq="h")
    rate = 300 * np.sin(np.pi * hours.hour.to_numpy() / 24) ** 4 * (hours.hour > 2)
    rows = pd.DataFrame({"time": hours, "y": np.random.RandomState(0).poisson(rate)})
    forecast = forecasts(rows, 24 * 34, 24, level=80).set_index("time")
    width = (forecast["y-hi-80"] - forecast["y-lo-80"]).groupby(forecast.index.hour).mean()
    assert width[12] > 2.5 * width[3] and (forecast["y-lo-80"].at_time("01:00") == 0).all()


def test_a_surprise_and_a_gap_widen_the_interval():
    y = WEEK + np.random.RandomState(0).randn(DAYS)
    model = Forecaster(pred_len=H, skip_test=True).fit(table(y))

    def width(values):
        forecast = model.predict(table(values), level=80)
        return (forecast["y-hi-80"] - forecast["y-lo-80"]).mean()

    assert width(y + 15 * (STEPS >= DAYS - 3)) > 1.5 * width(y)
    assert width(with_value(y, slice(-30, -1), np.nan)) > 1.1 * width(y)


@pytest.mark.slow
def test_the_interval_of_a_random_walk_widens_with_the_step():
    forecast = forecasts(table(np.random.RandomState(0).randn(600).cumsum()), 400, 20)
    width = (forecast["y-hi-90"] - forecast["y-lo-90"]).to_numpy().reshape(-1, 20).mean(0)
    assert width[19] > 1.15 * width[9] > 2 * width[0]


@pytest.mark.slow
def test_lumpy_demand_keeps_its_mean():
    random = np.random.RandomState(3)
    y = (random.rand(540) < 0.1) * random.poisson(15, 540)
    assert forecasts(table(y), 400, 14).y.mean() == pytest.approx(y.mean(), rel=0.3)


@pytest.mark.slow
def test_a_temperature_that_has_just_reached_zero_may_fall_below_it():
    y = (8 + 12 * np.cos(2 * np.pi * np.arange(760) / 365)).round()
    model = Forecaster(pred_len=14, seq_len=60, skip_test=True).fit(table(y))
    first_frost = table(y[: 365 + (y[365:] == 0).argmax() + 1])
    assert model.predict(first_frost, level=80)["y-lo-80"].min() < 0


@pytest.mark.slow
def test_a_day_of_minutes_is_looked_back_over():
    random = np.random.RandomState(0)
    y = np.tile(random.randn(144).repeat(10), 8) + 0.1 * random.randn(8 * 1440)
    rows = pd.DataFrame({"time": pd.date_range("2024", periods=len(y), freq="min"), "y": y})
    forecast = forecasts(rows, len(y) - 120, 60, train_epochs=1, epoch_fraction=0.01)
    assert (forecast.y - y[-120:]).abs().mean() < 0.2
