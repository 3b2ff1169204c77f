from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from utilsforecast import losses

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUANTILES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
NAMES = [f"q{q}" for q in QUANTILES]
FOLDER = Path("results/backtest")


@pytest.fixture
def backtest(cli, shops):
    shops.to_csv("shops.csv", index=False)
    flags = "--data_path shops.csv --target sales --known promo --pred_len 14 --threads 1"
    return partial(cli, "backtest", *flags.split())


def test_the_scores_are_utilsforecasts(forecaster, shops):
    result, by_window = forecaster().backtest(shops, 3), []
    table = result.forecasts.rename(columns={"shop": "unique_id", "day": "ds", "actual": "y"})
    for cutoff, rows in table.groupby("cutoff"):
        rows = rows.drop(columns="cutoff")
        seen = shops[shops.day <= cutoff].set_axis(["unique_id", "ds", "y", "promo"], axis=1)
        scaled = {"seasonality": 7, "train_df": seen}
        sql = losses.scaled_mqloss(rows, {"m": NAMES}, np.array(QUANTILES), **scaled).m
        by_window.append([2 * sql.mean(), losses.mase(rows, ["q0.5"], **scaled)["q0.5"].mean()])
    assert_allclose(result.by_window[["sql", "mase"]], by_window)
    assert_allclose(result.scores[["sql", "mase"]].iloc[0], np.mean(by_window, axis=0))

    rows, own = table.drop(columns="cutoff"), result.by_series
    assert_allclose(own.mae, losses.mae(rows, ["q0.5"])["q0.5"])
    assert_allclose(own.wape, losses.nd(rows, ["q0.5"])["q0.5"])
    assert_allclose(own.rmse, losses.rmse(rows, ["forecast"]).forecast)
    assert_allclose(own.bias, losses.bias(rows, ["forecast"]).forecast)
    bounds = rows.rename(columns={"q0.1": "m-lo-80", "q0.9": "m-hi-80"})
    assert_allclose(own.coverage, losses.coverage(bounds, ["m"], 80).m)
    steps = (table.ds - table.cutoff).dt.days
    assert_allclose(result.by_step.mae, (table.y - table["q0.5"]).abs().groupby(steps).mean())


@pytest.mark.parametrize("refit_every", [None, 2])
def test_a_window_is_what_fit_and_predict_give(forecaster, shops, refit_every):
    table = forecaster(known="promo").backtest(shops, 3, refit_every=refit_every).forecasts
    first, _, last = cutoffs = table.cutoff.unique()
    assert list(cutoffs) == [shops.day.max() - pd.Timedelta(days=n) for n in (42, 28, 14)]
    model = forecaster(known="promo").fit(shops[shops.day <= (last if refit_every else first)])
    expected = model.predict(shops[shops.day <= last], future=shops, quantiles=QUANTILES)
    assert_allclose(
        table[table.cutoff == last][["forecast", *NAMES]], expected.iloc[:, 2:], rtol=1e-6
    )


def test_the_command_writes_the_methods_numbers_and_reuses_its_fits(backtest, forecaster, shops):
    flags = ("--windows", 4, "--refit_every", 2, "--models", "Naive", "Ridge")
    run = backtest(*flags, "--jobs", 2)
    assert run.status == 0 and "4 fits, 0 reused" in run.out and "*0." in run.out
    expected = forecaster(known="promo").backtest(
        shops, 4, refit_every=2, models=["Naive", "Ridge"]
    )
    table = pd.read_csv(FOLDER / "forecasts.csv", parse_dates=["day", "cutoff"])
    assert list(table) == ["model", "shop", "day", "cutoff", "target", "actual", "forecast", *NAMES]
    assert_frame_equal(table, expected.forecasts, check_dtype=False, rtol=1e-3)
    scores = pd.read_csv(FOLDER / "report.csv", index_col=0)
    assert_frame_equal(scores.iloc[:, :7], expected.scores, rtol=1e-3)
    assert scores.sql_mark.Ridge == "winner" and scores.sql_behind_low.Naive > 0
    assert (FOLDER / "report.html").read_text().count("<svg") == 2
    assert "6 fits, 4 reused" in backtest(*flags, "Ridge --holidays US").out
    assert "6 fits, 0 reused" in backtest(*flags, "SeasonalNaive", "--pred_len", 7).out


def test_scores_by_hour_follow_the_clock(forecaster, frame):
    frame["heat"] += 9 * (frame.when.dt.hour == 17) * np.random.RandomState(1).randn(600)
    result = forecaster(id_column=None, target="heat", pred_len=24).backtest(frame)
    assert result.by_hour.set_index("hour").mae.idxmax() == 17 and len(result.by_window) == 5
    assert len(result.plot().axes) == 1


def test_cutoffs_are_the_last_times_seen_and_a_later_series_joins_in(forecaster, shops):
    result = forecaster().backtest(shops, cutoffs=["2022-05-20", pd.Timestamp("2023-02-01")])
    sizes = result.forecasts.groupby("cutoff").agg(
        {"shop": "nunique", "day": "min", "actual": "count"}
    )
    assert sizes.shop.tolist() == [5, 6] and sizes.actual.tolist() == [70, 30]
    assert (sizes.day - sizes.index == pd.Timedelta("1D")).all() and result.scores.notna().all(
        axis=None
    )


@pytest.mark.slow
def test_seeds_are_averaged_and_a_model_that_fails_ends_no_other(backtest):
    broken = "DLinear --moving_avg 2"
    run = backtest("--windows", 2, "--models", "DLinear --itr 2 --train_epochs 1", broken)
    assert run.status == 1 and "has no middle" in run.out and "+/-" in run.out
    assert pd.read_csv(FOLDER / "forecasts.csv").model.nunique() == 2
    assert len(pd.read_csv(FOLDER / "report.csv")) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--windows 30", "Use --windows 26 or less"),
        ("--windows 2 --cutoffs 2022-12-01", "Remove one"),
        ("--cutoffs 01/12/2022", "takes times such as"),
        ("--cutoffs 2022-01-05", "choose times from 2022-01-30"),
        ("--cutoffs 2023-02-06", "and one to score"),
        ("--task_name long_term_forecast", "use compare"),
        ("--forecasts absent.csv", "no file absent.csv"),
        ("--forecasts shops.csv --windows 1 --known absent", "no column absent"),
    ],
)
def test_bad_input_is_refused_before_any_fit(backtest, flags, message):
    assert message in backtest(*flags.split()).error and not FOLDER.exists()


def as_ours(table):
    return table.assign(model="theirs")


def as_predict(table):
    names = {"forecast": "sales"} | {name: f"sales-{name}" for name in NAMES}
    return table[["shop", "day", *names]].rename(columns=names)[::-1]


def as_statsforecast(table):
    ends = [f"{'lo' if q < 0.5 else 'hi'}-{abs(200 * q - 100):.0f}" for q in QUANTILES]
    names = {"shop": "unique_id", "day": "ds", "cutoff": "cutoff", "actual": "y", "q0.5": "theirs"}
    names = {name: f"theirs-{end}" for name, end in zip(NAMES, ends, strict=True)} | names
    return table[list(names)].rename(columns=names)


@pytest.mark.parametrize("form", [as_ours, as_predict, as_statsforecast])
def test_another_tools_forecasts_get_the_same_scores(backtest, forecaster, shops, form):
    made = forecaster(known="promo").backtest(shops, 3)
    form(made.forecasts).to_csv("theirs.csv", index=False)
    assert backtest("--windows", 3, "--models", "Naive", "--forecasts", "theirs.csv").status == 0
    scores, keys = pd.read_csv(FOLDER / "report.csv", index_col=0), ["sql", "mase", "coverage"]
    assert_allclose(scores.loc["theirs", keys].astype(float), made.scores.loc["Ridge", keys])


def test_windows_that_overlap_need_their_cutoffs(forecaster, shops):
    run = partial(forecaster().backtest, shops, cutoffs=["2023-01-01", "2023-01-03"])
    theirs = run().forecasts
    assert_allclose(*run(forecasts=theirs).scores.to_numpy())
    with pytest.raises(ValueError, match="Add a column cutoff"):
        run(forecasts=theirs.drop(columns="cutoff"))
    with pytest.raises(ValueError, match="from the cutoff 2023-01-23"):
        forecaster().backtest(shops, 1, forecasts=theirs)


def test_all_are_scored_on_what_all_have_forecast(forecaster, shops):
    theirs = forecaster().backtest(shops, 2).forecasts.query("shop != 's5'")
    with pytest.warns(UserWarning, match="28 of 168 actual values lack a forecast"):
        scores = (
            forecaster().backtest(shops, 2, forecasts=theirs[["shop", "day", "forecast"]]).scores
        )
    assert scores.rmse["given"] == pytest.approx(scores.rmse["Ridge"])
    assert scores.loc["given", ["sql", "coverage"]].isna().all()


def test_actual_values_beside_a_models_column_are_no_forecast(forecaster, shops):
    theirs = shops.assign(ETS=1.1 * shops.sales).drop(columns="promo")
    scores = forecaster().backtest(shops, 1, forecasts=theirs).scores
    assert set(scores.index) == {"Ridge", "ETS"} and scores.wape["ETS"] == pytest.approx(0.1)


def test_a_polars_frame_gets_polars_tables(forecaster, shops):
    result = forecaster().backtest(frame := pl.from_pandas(shops), 1)
    assert result.scores["model"].to_list() == ["Ridge"]
    assert result.forecasts["day"].dtype == frame["day"].dtype and len(result.plot().axes) == 4
