"""Long tables: many series under one model."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from graphmixer import Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def sales(shops):
    return shops.drop(columns="promo")


def test_each_series_goes_on_from_its_own_end(forecaster, sales):
    ragged = sales.query("shop != 's1' or day < '2022-06-01'")
    ragged = pd.concat([ragged, ragged[-1:].assign(shop="one row")])
    forecast = forecaster().fit(ragged).predict(ragged)
    assert list(forecast) == ["shop", "day", "sales"] and forecast.sales.notna().all()
    by_shop, history = forecast.groupby("shop"), ragged.groupby("shop")
    assert (by_shop.size() == 14).all() and by_shop.ngroups == 7
    assert (by_shop.day.min() == history.day.max() + pd.Timedelta("1D")).all()
    assert_allclose(by_shop.sales.mean(), history.sales.mean(), rtol=0.15)


def test_the_order_of_the_rows_and_the_other_series_have_no_say(forecaster, sales):
    model = forecaster().fit(sales)
    expected = model.predict(sales, level=80).query("shop == 's3'").reset_index(drop=True)
    for rows in (sales.sample(frac=1, random_state=0), sales.query("shop == 's3'")[-100:]):
        found = model.predict(rows, level=80).query("shop == 's3'").reset_index(drop=True)
        assert_frame_equal(found, expected, rtol=1e-5)


def test_a_fit_does_not_depend_on_the_order_of_the_series(forecaster, sales):
    options = {"model": "DLinear", "train_epochs": 1}
    one, other = (forecaster(**options).fit(rows) for rows in (sales, sales[::-1]))
    assert_frame_equal(one.predict(sales, level=80), other.predict(sales, level=80), rtol=1e-5)


def test_a_short_new_series_keeps_its_weekdays(forecaster, sales):
    new = sales.query("shop == 's2'")[-9:].assign(shop="new")
    new["sales"] = 7 + 3 * (new.day.dt.day_of_week > 4)
    with pytest.warns(UserWarning, match="made do with fewer for new"):
        forecast = forecaster().fit(sales).predict(new)
    assert_allclose(forecast.sales, 7 + 3 * (forecast.day.dt.day_of_week > 4), atol=1)


def test_whatever_is_not_forecast_is_named(cli, sales):
    sales.to_csv("sales.csv", index=False)
    cli("--data_path", "sales.csv", "--model", "Naive", "--pred_len", 3, "--no_plots")
    recent = sales.query("shop != 's0'").assign(sales=lambda f: f.sales.mask(f.shop == "s1"))
    recent.to_csv("recent.csv", index=False)
    run = cli("predict", "--checkpoint", "checkpoints", "--input", "recent.csv")
    assert "have no value: s1" in run.out and "has no row of them: s0" in run.out
    assert set(pd.read_csv("forecast.csv").shop) == {"s2", "s3", "s4", "s5"}


def test_a_missing_last_value_leaves_a_series_in_step_with_the_others(forecaster, sales):
    sales.loc[399, "sales"] = np.nan
    model = forecaster().fit(sales)
    assert model.predict(sales).groupby("shop").day.min().nunique() == 1
    alone, future = sales[:400], pd.DataFrame({"day": pd.date_range("2023-02-07", periods=14)})
    assert model.predict(alone).day[0] == sales.day[399]
    assert list(model.predict(alone, future=future).day) == list(future.day)


def test_a_count_of_time_goes_on_for_each_series():
    lengths = {"a": 60, "b": 41, "c": 90}
    rows = [(name, 5 * t, 10 + t % 4) for name, n in lengths.items() for t in range(n)]
    table = pd.DataFrame(rows, columns=["id", "step", "y"])
    forecast = Forecaster(model="Ridge", pred_len=4, cycle=4).fit(table).predict(table)
    assert list(forecast.step) == [5 * t for n in lengths.values() for t in range(n, n + 4)]
    assert_allclose(forecast.y, 10 + forecast.step // 5 % 4, atol=0.05)


def test_ids_stay_as_they_are_written(cli, sales):
    names = dict(zip(sales.shop.unique(), ["007", "7", "NA", "=1+1", "1.50", "1.5"], strict=True))
    sales.assign(shop=sales.shop.map(names)).to_csv("sales.csv", index=False)
    cli("--data_path", "sales.csv", "--model", "Naive", "--pred_len", 1, "--no_plots")
    cli("predict", "--checkpoint", "checkpoints", "--input", "sales.csv")
    written = [line.split(",")[0] for line in Path("forecast.csv").read_text().splitlines()]
    assert written == ["shop", "007", "7", "NA", "'=1+1", "1.50", "1.5"]


def test_several_ids_and_several_targets(forecaster, shops):
    shops = shops.assign(town=shops.shop.str[1].astype(int) // 2, units=2 * shops.sales)
    shops["shop"] = shops.shop.str[1].astype(int) % 2
    model = forecaster(id_column=["town", "shop"], target=["units", "sales"]).fit(shops)
    forecast = model.predict(shops, level=80, quantiles=0.5)
    assert list(forecast)[:7] == [
        *("town", "shop", "day", "sales", "units"),
        *("sales-lo-80", "sales-hi-80"),
    ]
    assert forecast.town.dtype == shops.town.dtype and len(forecast) == 6 * 14
    assert_allclose(forecast.units, 2 * forecast.sales, rtol=1e-4)


def test_wide_in_predict_is_the_same_forecast_and_in_training_gives_channels(forecaster, sales):
    model = forecaster().fit(sales)
    long, wide = model.predict(sales, level=90), model.predict(sales, level=90, layout="wide")
    assert_allclose(wide["s4-hi-90"], long.query("shop == 's4'")["sales-hi-90"])
    channels = forecaster(layout="wide", target=None).fit(sales)
    assert channels.columns_ == list(sales.shop.unique())
    assert list(channels.predict(sales, level=90)) == list(wide)
    with pytest.raises(ValueError, match="train it again"):
        channels.predict(sales, layout="long")
    with pytest.warns(UserWarning, match="no value of s0, so it is not forecast"):
        assert "s0" not in channels.predict(sales.query("shop != 's0'"))
    with pytest.raises(ValueError, match="add --layout wide"):
        forecaster(target="s1").fit(sales)


def test_absent_days_are_zeros_up_to_the_files_end(forecaster, sales):
    rows = sales.query("shop != 's0' or day < '2022-09-01'")
    forecast = forecaster(absent="zero", model="Naive").fit(rows).predict(rows)
    assert forecast.day.nunique() == 14
    assert_allclose(forecast.query("shop == 's0'").sales, 0, atol=1e-5)


def test_absent_days_before_a_launch_are_no_zeros(forecaster, sales):
    rows = sales[(sales.shop != "s0") | (sales.day > sales.day.max() - pd.Timedelta("7D"))]
    forecast = forecaster(absent="zero").fit(rows).predict(rows)
    means = [table.query("shop == 's0'").sales.mean() for table in (forecast, rows)]
    assert_allclose(*means, rtol=0.15)


def test_a_recent_cut_keeps_the_zeros_before_a_slow_sellers_first_row(forecaster, sales):
    rows = sales[(sales.shop != "s0") | (sales.day.dt.day_of_year % 90 == 30)]
    model = forecaster(absent="zero", seq_len=56).fit(rows)
    recent = rows[rows.day > rows.day.max() - pd.Timedelta("60D")]
    assert (recent.shop == "s0").sum() == 1
    assert_frame_equal(model.predict(recent), model.predict(rows), rtol=1e-5)


def test_a_code_for_missing_is_told_by_its_own_series(forecaster, sales):
    sales["sales"] *= 100
    sales.loc[[50, 399], "sales"] = 65535  # which lies within the range of a larger shop
    model = forecaster(model="Naive").fit(sales)
    assert model.predict(sales).sales[0] == pytest.approx(sales.sales[398])


@pytest.mark.parametrize("library", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_pyarrow_come_back_as_they_came(forecaster, sales, library):
    expected = forecaster().fit(sales).predict(sales)
    frame = library(sales.assign(day=sales.day.dt.date, shop=sales.shop.astype("category")))
    forecast = forecaster().fit(frame).predict(frame)
    assert type(forecast) is type(frame)
    assert pl.DataFrame(forecast).schema == pl.DataFrame(frame).schema
    assert_allclose(forecast["sales"].to_numpy(), expected.sales)


def test_ids_and_time_in_the_index_stay_there(forecaster, sales):
    indexed = sales.set_index(["shop", "day"])
    expected = forecaster().fit(sales).predict(sales).set_index(["shop", "day"])
    assert_frame_equal(forecaster().fit(indexed).predict(indexed), expected)


def test_a_saved_panel_forecasts_and_tests_as_before(forecaster, sales, cli):
    sales.to_csv("sales.csv", index=False)
    (model := forecaster().fit("sales.csv")).save("model.pth")
    assert_frame_equal(Forecaster.load("model.pth").predict(sales), model.predict(sales))
    record = cli("--is_training", 0, "--checkpoint", "model.pth", "--no_plots").record
    assert model.metrics_ == {key: record[key] for key in model.metrics_}
    assert record["data"]["series"] == 6
    in_units = cli("--is_training", 0, "--checkpoint", "model.pth", "--inverse")
    truth = np.load(in_units.folder / "true.npy")
    assert truth[-1, -1, 0] == pytest.approx(sales.sales.iloc[-1], rel=1e-5)


def test_a_plot_shows_the_series_that_are_asked_for(forecaster, sales):
    model = forecaster().fit(sales)
    assert len(model.plot(sales).axes) == 6
    (axes,) = (figure := model.plot(sales, level=90, columns="s2")).axes
    assert axes.get_title("left") == "s2 sales" and figure._repr_png_().startswith(b"\x89PNG")
    assert_allclose(axes.lines[1].get_ydata(), model.predict(sales).query("shop == 's2'").sales)


def test_each_series_keeps_its_own_weekday(forecaster, sales):
    weekly = sales[sales.day.dt.day_of_week == sales.shop.str[1].astype(int) % 3]
    forecast = forecaster(pred_len=2).fit(weekly).predict(weekly)
    expected = weekly.groupby("shop").day.max() + pd.Timedelta("14D")
    assert list(forecast.groupby("shop").day.max()) == list(expected)


def test_wide_in_training_takes_a_target_and_known_inputs(forecaster, shops):
    for options in ({}, {"known": "promo"}):
        model = forecaster(layout="wide", **options).fit(shops[shops.day < "2023-01-20"])
        forecast = model.predict(shops[shops.day < "2023-01-20"], future=shops)
        assert forecast.shape == (14, 7) and forecast.iloc[:, 1].between(8, 19).all()


def test_a_dead_target_fails_no_other(frame):
    frame.loc[200:, "heat"] = np.nan
    with pytest.warns(UserWarning, match="ending too early to be validated: heat"):
        model = Forecaster(model="Ridge", pred_len=12, target=["heat", "load"]).fit(frame)
    assert list(model.predict(frame)) == ["when", "load"]
