"""A run is judged against the best simple baseline, on the column that was asked for."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exp.config.flags import parse_flags
from exp.config.resolve import resolve
from graphmixer import Forecaster


def repeating(season, rows, freq):
    """A jagged pattern with a little noise. Without `freq`, there are no dates."""
    random = np.random.RandomState(0)
    values = np.resize(random.randn(season, 2), (rows, 2)) + 0.1 * random.randn(rows, 2)
    frame = pd.DataFrame(values * [1, 50], columns=["a", "b"])
    return frame.assign(when=pd.date_range("1990", periods=rows, freq=freq)) if freq else frame


@pytest.mark.parametrize(
    ("season", "rows", "freq", "lookback"),
    [(168, 1500, "h", 24), (7, 400, "D", 5), (12, 200, "MS", 6), (53, 600, None, 24)],
)
def test_a_loss_to_a_season_beyond_the_lookback_is_said(train, csv, season, rows, freq, lookback):
    repeating(season, rows, freq).to_csv(csv, index=False)
    run = train("--model", "Ridge", "--seq_len", lookback)
    record = run.record
    assert record["baseline_season"] == season and record["baseline_mse"] < 0.05
    assert "the model loses to seasonal naive" in run.out
    assert f"seasonal    MSE {record['baseline_mse']:.4f}" in run.out


@pytest.mark.parametrize("flags", [(), ("--inverse",), ("--target", "a", "--inverse")])
@pytest.mark.parametrize("horizon", [3, 17])
def test_the_baseline_is_seasonal_naive_with_a_lookback_that_is_long_enough(
    train, csv, flags, horizon
):
    rows = repeating(7, 400, "D")
    rows.loc[[330, 331, 360], "a"] = np.nan
    rows.to_csv(csv, index=False)
    flags += ("--pred_len", horizon)
    record = train("--model", "Naive", "--seq_len", 4, *flags).record
    season = record["baseline_season"]
    twin = train("--model", "SeasonalNaive", "--cycle", season, "--seq_len", season, *flags)
    assert season > 4 and [record["baseline_mse"], record["baseline_mae"]] == pytest.approx(
        [twin.record["mse"], twin.record["mae"]], rel=1e-5
    )


def test_a_win_and_a_tie_are_told_from_a_loss(train, frame, csv):
    assert "below the best simple baseline, seasonal naive" in train("--model", "Ridge").out
    assert train("--model", "Naive", "--itr", 2).out.count("loses to seasonal naive") == 3
    frame[["when"]].assign(walk=np.random.RandomState(0).randn(600).cumsum()).to_csv(
        csv, index=False
    )
    assert "ties with the best simple baseline, Naive" in train("--model", "Naive").out


def test_a_loss_is_a_warning_from_fit_and_a_note_in_a_report(compare, frame, csv):
    model, weekly = Forecaster(model="Ridge", seq_len=24, pred_len=12), repeating(168, 1500, "h")
    with warnings.catch_warnings(action="error"):
        model.fit(frame)
    with pytest.warns(UserWarning, match="loses to seasonal naive"):
        model.fit(weekly)
    assert "Every model loses" not in compare("--models", "Ridge").out
    weekly.to_csv(csv, index=False)
    assert "Every model loses" in compare("--models", "Ridge").out


def test_a_season_beyond_the_lookback_is_refused_and_the_way_out_works(train, compare, table, csv):
    repeating(168, 1500, "h").to_csv(csv, index=False)
    models = ("--models", "Naive", "SeasonalNaive --cycle 168")
    assert "--seq_len 168" in train("--model", "SeasonalNaive", "--cycle", 168).error
    assert "--seq_len 168" in compare(*models).out and list(table().model) == ["Naive"]
    compare(*models, "--seq_len", 168)
    naive, seasonal = table().mse
    assert seasonal < naive / 10


def test_a_default_season_beyond_the_lookback_is_named_and_its_checkpoint_works(train, cli, csv):
    run = train("--model", "SeasonalNaive", "--seq_len", 8)
    assert "Use --seq_len 24" in run.out and "(use --seq_len 24)" in " ".join(
        cli("report").out.split()
    )
    assert cli("--is_training", 0, "--checkpoint", run.checkpoint).record["config"]["cycle"] == 24
    assert cli("predict", "--checkpoint", run.checkpoint, "--input", csv).status == 0


def test_a_target_alone_is_what_is_forecast_scored_and_plotted(train, cli, compare, table, csv):
    run = train("--model", "Ridge", "--target", "flow")
    assert list(np.load(run.folder / "errors.npz")["channels"]) == ["flow"]
    cli("predict", "--checkpoint", run.checkpoint, "--input", csv, "--plot", "plot.svg")
    assert list(pd.read_csv("forecast.csv")) == ["when", "flow"]
    assert ">flow<" in (plot := Path("plot.svg").read_text()) and ">heat<" not in plot
    compare("--models", "Ridge", "--target", "flow")
    assert list(table().target) == ["flow"]
    model = Forecaster(model="Ridge", seq_len=24, pred_len=12, target="flow").fit(csv)
    assert list(model.predict(csv)) == ["when", "flow"]


@pytest.mark.parametrize(
    "line",
    [
        "--task_name long_term_forecast --data custom --data_path my.csv --target flow",
        "--data_path my.csv --target flow --features M",
        "--data ETTh1 --target OT",
        "--data_path my.csv",
    ],
)
def test_other_lines_forecast_every_channel(line):
    assert resolve(parse_flags(line.split())).features == "M"
