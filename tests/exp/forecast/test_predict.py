import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from exp.forecast.calibration import HORIZONS_FOR_SKEW
from tests.models.building import NETWORKS

BEFORE_REFIT = "The one before its refit is tested"
CHANNELS = ["flow", "heat", "load"]


@pytest.fixture
def predict(cli):
    """Saves `rows` as the input. The outcome has the forecast, if there is one."""

    def run(checkpoint, rows, *flags, **saving):
        rows.to_csv("recent.csv", index=False, **saving)
        outcome = cli("predict", "--checkpoint", checkpoint, "--input", "recent.csv", *flags)
        if outcome.status == 0:
            outcome.forecast = pd.read_csv("forecast.csv", index_col=0)
        return outcome

    return run


@pytest.mark.parametrize("model", NETWORKS)
def test_a_file_cut_at_a_test_window_gives_that_windows_forecast(train, predict, frame, csv, model):
    frame.loc[470:500, "heat"] = np.nan  # to be filled from before the window
    frame.drop(index=[515, 516]).to_csv(csv, index=False)
    run = train("--model", model, "--inverse", "--init", "fitted", "--cycle", 24)
    rows, test_start = frame.drop(index=[515, 516]).loc[307:519], run.record["data"]["borders"][1]
    forecast = predict(run.checkpoint, rows).forecast
    assert_allclose(forecast, np.load(run.folder / "pred.npy")[520 - test_start], rtol=1e-5)
    assert list(forecast.index) == list(frame.when[520:532].astype(str))
    assert [forecast.index.name, *forecast] == ["when", *CHANNELS]


def test_a_checkouts_model_gets_the_marks_of_the_rows_to_come(train, predict, frame, checkout):
    folder = checkout("Marked", forward="x_enc = x_enc + x_mark_dec[:, -24:, :3] + x_dec[:, -24:]")
    run = train("--model", "Marked", "--model_dir", folder, "--inverse")
    assert "--model_dir" in predict(run.checkpoint, frame).error
    forecast = predict(run.checkpoint, frame[:500], "--model_dir", folder).forecast
    assert_allclose(forecast, np.load(run.folder / "pred.npy")[20], rtol=1e-5)


def test_columns_are_matched_by_name_and_the_file_may_be_saved_another_way(train, predict, frame):
    checkpoint = train("--target", "flow", "--features", "M").checkpoint
    expected = predict(checkpoint, frame).forecast
    assert list(expected) == CHANNELS
    other = frame.assign(extra=["?!", *range(599)])[["load", "extra", "heat", "when", "flow"]]
    other = other.rename(columns={"heat": "HEAT"})[:-25:-1]
    found = predict(checkpoint, other, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M").forecast
    assert list(found) == ["load", "HEAT", "flow"]
    assert_allclose(found, expected[CHANNELS[::-1]])


def test_the_cycle_follows_the_stamps_and_not_the_rows(train, predict, frame):
    checkpoint = train("--cycle", 24, "--init", "fitted").checkpoint
    now, years_on, hours_on = (
        predict(checkpoint, frame.assign(when=frame.when + pd.Timedelta(shift))).forecast
        for shift in ("0D", "1000D", "7h")
    )
    assert_allclose(now, years_on)
    assert years_on.index[0].startswith("2025-12-20") and not np.allclose(now, hours_on, rtol=0.01)


def test_what_training_settled_holds_for_a_file_too_short_to_settle_it(train, predict, frame, csv):
    frame.loc[100:105, ["flow", "heat"]] = 0, -200
    frame.to_csv(csv, index=False, date_format="%d/%m/%Y %H:%M")
    checkpoint = train("--na_values", 0, -200).checkpoint
    day = frame[24:48].copy()
    day.loc[46, ["flow", "load"]], day.loc[25:, "heat"] = (0, -200), -200
    found = predict(checkpoint, day, date_format="%d/%m/%Y %H:%M").forecast
    assert found.index[0] == "2023-03-03 00:00:00"
    assert_allclose(found, predict(checkpoint, day.replace([0, -200], np.nan)).forecast)


def test_the_decimal_mark_of_training_settles_a_point_in_thousands(train, predict, frame, csv):
    frame = frame.assign(flow=frame.flow.map("{:,.0f}".format).str.replace(",", "."))[
        ["when", "flow"]
    ]
    frame.to_csv(csv, index=False, sep=";")
    checkpoint = train("--model", "Naive", "--decimal", ",").checkpoint
    for rows in (frame[:31], frame[:31].assign(flow=frame.flow[30])):
        assert_allclose(predict(checkpoint, rows, sep=";").forecast, 1000 * float(frame.flow[30]))


def test_points_that_training_shows_to_be_between_thousands_are_refused(train, predict, frame, csv):
    frame = frame[["when"]].assign(flow=(5 * frame.flow - 2000).round())
    frame.to_csv(csv, index=False)
    checkpoint = train("--model", "Naive").checkpoint
    rows = frame[-24:].assign(flow=(frame.flow / 1000).map("{:.3f}".format))
    assert "--decimal" in predict(checkpoint, rows, sep=";").error
    found = predict(checkpoint, rows, "--decimal", ",", sep=";").forecast
    assert_allclose(found, frame.flow.iloc[-1], rtol=1e-6)


def test_the_time_column_and_the_order_of_its_dates_are_trainings(train, predict, frame, csv):
    frame["end"] = frame.when + pd.Timedelta("1h")
    frame.to_csv(csv, index=False, date_format="%d/%m/%Y %H:%M")
    checkpoint = train("--model", "Naive").checkpoint
    run = predict(checkpoint, frame.iloc[24:48, ::-1], date_format="%d/%m/%y %H:%M")
    assert run.forecast.index[0] == "2023-03-03 00:00:00"


@pytest.mark.parametrize("use_norm", [0, 1])
def test_a_level_that_training_never_saw_is_carried_on(train, predict, frame, use_norm):
    checkpoint = train("--init", "fitted", "--use_norm", use_norm).checkpoint
    usual = predict(checkpoint, frame).forecast
    moved = predict(checkpoint, frame.assign(flow=frame.flow + 1000)).forecast
    assert_allclose(moved.flow, usual.flow + 1000, atol=25)
    assert_allclose(moved.heat, usual.heat, atol=0.5)


def test_a_machine_that_was_off_during_validation_gets_intervals_for_when_it_runs(
    train, predict, frame, csv
):
    frame.assign(heat=frame.heat.mask(frame.index.isin(range(380, 480)), 0)).to_csv(
        csv, index=False
    )
    checkpoint = train("--model", "Ridge").checkpoint
    within = []
    for end in range(510, 588, 6):
        forecast = predict(checkpoint, frame[:end], "--level", 90).forecast
        truth = frame.heat[end : end + 12].to_numpy()
        within += list((forecast["heat-lo-90"] < truth) & (truth < forecast["heat-hi-90"]))
    assert np.mean(within) > 0.8


def test_a_folder_gives_the_newest_training_of_one_model(train, predict, frame, csv):
    first = train("--model", "Ridge").checkpoint
    frame[50:].to_csv(csv, index=False)
    second = train("--model", "Ridge").checkpoint
    assert first != second and str(second) in predict("checkpoints", frame).out
    shutil.copy(first, "checkpoints")
    assert "several runs" in predict("checkpoints", frame).error


def test_a_refit_without_dates_knows_its_own_file_when_it_has_grown(train, cli, frame, csv):
    frame[CHANNELS][:-10].to_csv(csv, index=False)
    retest = ("--is_training", 0, "--checkpoint", train("--refit").checkpoint, "--no_plots")
    assert BEFORE_REFIT in cli(*retest, "--na_values", frame.heat[9]).out
    frame[CHANNELS].to_csv(csv, index=False)
    assert BEFORE_REFIT in cli(*retest).out
    (frame[CHANNELS] * 1.1).to_csv(csv, index=False)
    assert BEFORE_REFIT not in (run := cli(*retest)).out and run.status == 0


def test_a_short_file_is_judged_by_the_range_that_training_saw(train, predict, frame):
    checkpoint, day = train("--model", "Naive").checkpoint, frame[-24:].copy()
    day.loc[590:, "heat"] = -9999
    assert_allclose(predict(checkpoint, day).forecast.heat, frame.heat[589], rtol=1e-6)
    assert_allclose(predict(checkpoint, day, "--na_values", "none").forecast.heat, -9999, rtol=1e-6)
    run = predict(checkpoint, day.assign(load=-9999))
    assert "no value of load, so it is not" in run.out and list(run.forecast) == ["flow", "heat"]
    assert "flow has" in predict(checkpoint, day.assign(flow=1000 * day.flow)).out


@pytest.mark.parametrize("value", [999, -1200, 1e6])
def test_predict_neither_guesses_nor_asks_about_a_value(train, predict, frame, value):
    checkpoint = train("--model", "Naive").checkpoint
    frame.loc[590:, "heat"] = value
    run = predict(checkpoint, frame)
    assert_allclose(run.forecast.heat, value, rtol=1e-6)
    assert "far outside what the model learned" in run.out


def test_a_mark_that_training_never_saw_between_thousands_is_not_taken_for_one(
    train, predict, frame, csv
):
    frame[["when", "heat"]].to_csv(csv, index=False)
    checkpoint, saving = train("--model", "Naive").checkpoint, {"sep": ";", "float_format": "%.3f"}
    assert "--decimal" in predict(checkpoint, frame[["when", "heat"]], decimal=",", **saving).error


@pytest.mark.slow
def test_a_refit_is_tested_only_on_newer_rows(train, cli, frame):
    retest = (
        "--is_training",
        0,
        "--checkpoint",
        train("--refit").checkpoint,
        "--data_path",
        "new.csv",
    )
    frame.assign(when=frame.when + pd.Timedelta("1D")).to_csv("new.csv", index=False)
    assert BEFORE_REFIT in cli(*retest).out
    frame.assign(when=frame.when + pd.Timedelta("5D")).to_csv("new.csv", index=False)
    assert BEFORE_REFIT not in (run := cli(*retest)).out and run.status == 0


def test_one_target_is_forecast_alone(train, predict, frame):
    run = train("--features", "MS", "--target", "flow", "--inverse")
    forecast = predict(run.checkpoint, frame[:480], "--level", 90).forecast
    assert list(forecast) == ["flow", "flow-lo-90", "flow-hi-90"]
    assert_allclose(forecast[["flow"]], np.load(run.folder / "pred.npy")[0], rtol=1e-5)


@pytest.mark.parametrize(
    ("time", "first", "last"),
    [
        (pd.bdate_range(end="2024-03-08", periods=600), "2024-03-11", "2024-03-26"),
        (pd.date_range(end="2024-01-31", periods=600, freq="ME"), "2024-02-29", "2025-01-31"),
        (
            pd.date_range(end="2024-04-01", periods=600, freq="h", tz="Europe/Berlin"),
            "2024-04-01 01:00:00+02:00",
            "2024-04-01 12:00:00+02:00",
        ),
        (
            pd.date_range(end="2024-04-01", periods=600, freq="6h").tz_localize("Europe/Berlin"),
            "2024-04-01 06:00:00+02:00",
            "2024-04-04 00:00:00+02:00",
        ),
        (np.arange(600) / 2, 300, 305.5),
        (None, 600, 611),
    ],
)
def test_the_forecasts_time_goes_on_from_the_files(train, predict, frame, csv, time, first, last):
    frame = frame[CHANNELS] if time is None else frame[CHANNELS].assign(time=time)
    frame.to_csv(csv, index=False)
    index = predict(train("--model", "Naive").checkpoint, frame).forecast.index
    assert (index[0], index[-1], len(index)) == (first, last, 12)


def test_stacked_series_are_forecast_as_their_channels(train, predict, frame, csv):
    frame.melt("when").to_csv(csv, index=False)
    checkpoint = train().checkpoint
    stacked = predict(checkpoint, frame[-24:].melt("when")).forecast
    assert list(stacked) == CHANNELS and stacked.equals(predict(checkpoint, frame).forecast)


def test_intervals_nest_and_are_those_whose_coverage_the_test_reports(train, predict, frame):
    run = train("--model", "Ridge", "--level", 80, 92.5, "--seq_len", 8, "--pred_len", 3)
    record, within = run.record, []
    for end in range(480, 598):
        forecast = predict(run.checkpoint, frame[end - 8 : end], "--level", 80, 92.5).forecast
        truth = frame.loc[end : end + 2, CHANNELS].to_numpy()
        low, high = (forecast[[f"{c}-{e}-80" for c in CHANNELS]].to_numpy() for e in ("lo", "hi"))
        within.append((low <= truth) & (truth <= high))
    assert np.mean(within) == pytest.approx(record["coverage"]["80"])
    assert 0.7 < record["coverage"]["80"] < record["coverage"]["92.5"] < 0.99
    order = ["heat-lo-92.5", "heat-lo-80", "heat", "heat-hi-80", "heat-hi-92.5"]
    assert (np.diff(forecast[order]) > 0).all()


def test_an_interval_is_the_conformal_quantile_of_its_step_and_channel(train, predict, frame):
    checkpoint = train("--model", "Naive").checkpoint
    values = frame[CHANNELS].to_numpy()
    spreads = np.array([values[t - 24 : t].std(0) for t in range(24, 601)])  # by origin, from 24
    spreads += np.median(spreads[409 - 24 : 480 - 24], axis=0)
    forecast, skew = predict(checkpoint, frame, "--level", 90, 99), 5 / (5 + HORIZONS_FOR_SKEW)
    for step in (0, 11):
        origins = np.arange(420, 480) - step
        errors = (values[origins + step] - values[origins - 1]) / spreads[origins - 24]
        even = np.sort(np.abs(errors), axis=0)[55 - 1]  # ceil(61 * 0.9)
        upper = np.sort(errors, axis=0)[58 - 1]  # ceil(61 * 0.95)
        expected = values[-1] + (even + skew * (upper - even)) * spreads[-1]
        found = forecast.forecast[[f"{name}-hi-90" for name in CHANNELS]].iloc[step]
        assert_allclose(found, expected, rtol=1e-4)
    assert "99% is too narrow: it rests on 60" in forecast.out and "90% is" not in forecast.out


@pytest.mark.parametrize("flags", [("--model", "Ridge"), ("--init", "fitted"), ("--loss", "MSE")])
def test_a_refit_learns_from_the_newest_rows_and_keeps_an_honest_test(
    train, predict, cli, frame, csv, flags
):
    hours = np.arange(1200)[:, None]
    values = np.sin(2 * np.pi * hours / np.where(hours < 960, 24, 7) + [0, 1, 2])
    rows = pd.DataFrame(values + 0.05 * np.random.RandomState(0).randn(1200, 3), columns=CHANNELS)
    rows[:-12].to_csv(csv, index=False)
    flags += ("--learning_rate", 0.02, "--use_norm", 1)
    plain, refit = train(*flags), train(*flags, "--refit")
    assert refit.record["mse"] == plain.record["mse"]
    before, after = (
        np.square(predict(run.checkpoint, rows[:-12]).forecast.to_numpy() - values[-12:]).mean()
        for run in (plain, refit)
    )
    assert after < before / 3
    again = cli("--is_training", 0, "--checkpoint", refit.checkpoint)
    assert BEFORE_REFIT in again.out and again.record["mse"] == plain.record["mse"]


def test_bad_input_is_refused_and_nothing_is_written(train, predict, frame):
    checkpoint = train("--model", "Naive").checkpoint
    for rows, flags, message in (
        (frame.drop(columns="heat"), (), "no channel heat"),
        (frame.assign(flow=np.nan, heat=np.nan, load=np.nan), (), "no value of flow"),
        (frame.drop(columns="when"), (), "a time column"),
        (frame[::2], (), "time step 1h, and that of recent.csv is 2h"),
        (frame, ("--quantiles", 90), "such as 0.9"),
        (frame, ("--future", "absent.csv"), "no file absent.csv"),
        (frame, ("--level", 0.9), "a percentage"),
        (frame, ("--columns", "hat"), "does not forecast hat"),
        (frame, ("--output", "recent.csv"), "would overwrite"),
        (frame, ("--output", "out.xlsx"), "ends in .csv or .parquet"),
        (frame, ("--plot", "plot.txt"), "ends in .png"),
        (frame, ("--input", "absent.csv"), "no file absent.csv"),
        (frame, ("--checkpoint", "results"), "no checkpoint.pth"),
    ):
        assert message in predict(checkpoint, rows, *flags).error
    assert not Path("forecast.csv").exists()
    assert predict("checkpoints", frame).status == 0
    train("--model", "Ridge")
    assert "several runs" in predict("checkpoints", frame).error


def test_names_stay_text_in_the_table_and_the_plot(train, predict, frame, csv):
    frame = frame.rename(columns={"flow": "=1+1", "heat": "$\\frac{$", "when": "@when"})
    frame.to_csv(csv, index=False)
    checkpoint = train("--model", "Naive").checkpoint
    forecast = predict(checkpoint, frame, "--level", 90, "--plot", "out/plot.svg").forecast
    assert (forecast.index.name, *forecast.columns[[0, 3]]) == ("'@when", "'=1+1", "'=1+1-lo-90")
    assert all(text in Path("out/plot.svg").read_text() for text in ("$\\frac{$", "90% interval"))
    predict(checkpoint, frame, "--output", "out.parquet", "--columns", "=1+1")
    assert list(pd.read_parquet("out.parquet")) == ["@when", "=1+1"]


def test_the_command_that_a_run_prints_works_and_imports_little(train, process, root):
    words = shlex.split(train().out.splitlines()[-1])
    command = (sys.executable, "-X", "importtime", root / "run.py")
    run = process(*words[words.index("predict") :], command=command)
    assert run.status == 0 and "flow-lo-90" in Path("forecast.csv").read_text()
    imported = {line.rpartition("|")[2].strip() for line in run.err.splitlines()}
    assert "torch" in imported and not imported & {"matplotlib", "scipy", "torch._dynamo"}


@pytest.mark.parametrize(
    ("file", "flags", "first"),
    [
        ("AirQualityUCI.csv", ("--na_values", -200), "2005-04-04 15:00:00"),
        ("mpi_roof.csv", ("--seq_len", 150), "2024-10-20 08:20:00"),
        ("los_speed.csv", ("--loss", "TimeFreq"), 2016),
    ],
)
@pytest.mark.slow
def test_real_exports_train_and_predict_as_they_are(cli, real_data, file, flags, first):
    if not (real_data / file).is_file():
        pytest.skip(f"GRAPHMIXER_DATA has no {file}")
    brief = ("--train_epochs", 1, "--epoch_fraction", 0.05, "--no_plots", "--no_save_pred")
    run = cli("--data_path", real_data / file, "--pred_len", 24, *brief, *flags)
    assert run.record["mse"] < run.record["naive_mse"]
    assert cli("predict", "--checkpoint", run.checkpoint, "--input", real_data / file).status == 0
    forecast = pd.read_csv("forecast.csv", index_col=0)
    assert forecast.index[0] == first and (forecast > -200).all(axis=None)


def test_a_channel_that_is_named_like_a_bound_keeps_its_name(train, predict, frame, csv):
    plain = predict(train("--model", "Naive").checkpoint, frame, "--level", 90).forecast
    frame = frame.rename(columns={"heat": "flow-lo-90", "when": "flow-hi-90"})
    frame.to_csv(csv, index=False)
    run = predict(train("--model", "Naive").checkpoint, frame, "--level", 90)
    assert list(run.forecast)[:5] == ["flow", "flow-lo-90", "load", "flow-lo-90_", "flow-hi-90_"]
    assert_allclose(run.forecast, plain)
    assert "is called flow-lo-90_" in run.out
