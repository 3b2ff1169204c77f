import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from graphmixer import Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def hourly(values):
    return pd.DataFrame({"time": pd.date_range("2024", periods=len(values), freq="h"), "y": values})


def test_a_level_is_its_two_quantiles(forecaster, shops):
    forecast = forecaster().fit(shops).predict(shops, level=80, quantiles=[0.9, 0.1, 0.123])
    assert list(forecast)[3:] == [
        f"sales-{n}" for n in ("lo-80", "hi-80", "q0.9", "q0.1", "q0.123")
    ]
    assert forecast["sales-lo-80"].equals(forecast["sales-q0.1"])
    assert forecast["sales-hi-80"].equals(forecast["sales-q0.9"])


def test_skewed_errors_get_skewed_intervals_that_hold():
    random = np.random.RandomState(0)
    values = random.exponential(random.lognormal(0, 2, (300, 1)), (300, 110))
    rows = pd.DataFrame(values).stack().rename_axis(["id", "step"]).reset_index(name="y")
    history, truth = rows[rows.step < 100], values[:, 100:].ravel()
    model = Forecaster(model="Ridge", pred_len=10).fit(history)
    forecast = model.predict(history, quantiles=[0.1, 0.5, 0.9])
    shares = [(truth <= forecast[f"y-q{q}"]).mean() for q in (0.1, 0.5, 0.9)]
    assert_allclose(shares, [0.1, 0.5, 0.9], atol=0.04)
    assert (forecast["y-q0.5"] < forecast.y).mean() > 0.95
    assert (forecast.y / truth.reshape(300, 10).mean(1).repeat(10)).median() == pytest.approx(
        1, abs=0.1
    )


def test_only_a_series_that_was_never_negative_is_floored(forecaster, shops):
    noise = np.random.RandomState(0).exponential(1, len(shops))
    shops["sales"] = np.maximum(noise - 0.5, 0) * (shops.shop != "s2")
    shops.loc[3, "sales"] = -1  # long before the rows that predict is given
    recent = shops[shops.day > "2022-11-01"]
    lowest = forecaster(model="Naive").fit(shops).predict(recent, level=99).groupby("shop")
    assert (lowest["sales-lo-99"].min() < 0).tolist() == [True, *[False] * 5]
    assert (lowest["sales-hi-99"].max() == 0).tolist() == [False, False, True, False, False, False]


def test_a_series_that_has_only_paused_is_not_taken_for_zero(forecaster, shops):
    paused = shops.query("shop == 's0'")[-100:].assign(sales=0)
    assert forecaster().fit(shops).predict(paused, level=90)["sales-hi-90"].min() > 0


@pytest.mark.parametrize(
    ("task", "model"),
    [("forecast", "Ridge"), ("forecast", "SeasonalNaive"), ("long_term_forecast", "SeasonalNaive")],
)
@pytest.mark.parametrize("row", [455, 470, 560])
def test_one_outlier_among_the_held_out_rows_widens_no_later_interval(task, model, row):
    hours = np.arange(900)
    clean = hourly(50 + 10 * np.sin(hours * np.pi / 12) + np.random.RandomState(0).randn(900))
    spoiled = clean.assign(y=clean.y.mask(hours == row, 123_456))
    options = {"model": model, "task_name": task, "pred_len": 24, "refit": True, "seq_len": 48}
    expected, found = (
        Forecaster(**options).fit(rows[:600]).predict(rows, level=[80, 99]).iloc[:, 1:]
        for rows in (clean, spoiled)
    )
    assert_allclose(found, expected, atol=2)


def test_an_outlier_in_the_lookback_is_skipped_and_named_unless_it_is_the_last_value():
    rows = hourly(50 + np.random.RandomState(0).randn(600))
    model = Forecaster(model="Naive", pred_len=3).fit(rows)
    rows.loc[598, "y"] = 5000
    with pytest.warns(UserWarning, match="skips 1 lone outlier.*5000 in y at 2024-01-25 22:00"):
        assert model.predict(rows, level=90)["y-hi-90"].max() < 56
    assert_allclose(model.predict(rows[:599]).y, 5000)


@pytest.mark.parametrize(
    "shape", [lambda t: 100 + 5 * t, lambda t: 500 + 400 * np.sin(t * np.pi / 12)]
)
def test_a_trend_or_a_season_hides_no_outlier(shape):
    clean = hourly(shape(np.arange(600)) + np.random.RandomState(0).randn(600))
    spoiled = clean.assign(y=clean.y + 300 * (clean.index == 450))
    expected, found = (
        Forecaster(model="Ridge", pred_len=7).fit(rows).predict(rows, level=95).iloc[:, 1:]
        for rows in (clean, spoiled)
    )
    assert_allclose(found, expected, atol=3)


@pytest.mark.parametrize("start", [450, 520, 570])
def test_a_sensor_that_starts_late_gets_intervals_of_its_noise(start):
    noise = np.random.RandomState(0).randn(2, 600)
    rows = hourly(noise[0]).assign(
        late=np.where(np.arange(600) < start, np.nan, 100 + 5 * noise[1])
    )
    forecast = Forecaster(model="Ridge", pred_len=7).fit(rows).predict(rows, level=90)
    assert 10 < (forecast["late-hi-90"] - forecast["late-lo-90"]).mean() < 35  # 16.4 is right
