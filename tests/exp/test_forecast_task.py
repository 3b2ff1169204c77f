import numpy as np
import pandas as pd
import pytest

from exp.config.resolve import resolve
from graphmixer import Forecaster

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def months(count, seed=0):
    step, noise = np.arange(count), np.random.RandomState(seed).randn(count)
    pattern = np.random.RandomState(1).uniform(-20, 20, 12)[step % 12]
    dates = pd.date_range("2019", periods=count, freq="MS")
    return pd.DataFrame({"month": dates, "y": 100 + 0.5 * step + pattern + 2 * noise})


@pytest.mark.parametrize(
    ("given", "task"),
    [
        ({"data_path": "a.csv"}, "forecast"),
        ({"data_path": "a.csv", "data": "custom"}, "long_term_forecast"),
        ({"data_path": "a.csv", "task_name": "long_term_forecast"}, "long_term_forecast"),
        ({"data": "ETTh1"}, "long_term_forecast"),
        ({"data": "ETTh1", "task_name": "forecast"}, "forecast"),
    ],
)
def test_a_bare_file_chooses_the_forecast_task(given, task):
    config = resolve(given)
    assert config.task_name == task and config.refit == ("seq_len" in config.auto) == (
        task == "forecast"
    )


@pytest.mark.parametrize("model", ["GraphPatchTST", "Ridge"])
@pytest.mark.parametrize("count", [36, 48, 72])
@pytest.mark.slow
def test_a_few_years_of_months_forecast_the_next(model, count):
    rows = months(count + 12)
    history, truth = rows[:count], rows.y[count:].to_numpy()
    forecast = Forecaster(model=model, pred_len=12).fit(history).predict(history, level=90)
    assert list(forecast.month) == list(rows.month[count:])
    assert np.abs(forecast.y - truth).mean() < np.abs(history.y[-12:] - truth).mean()
    assert ((forecast["y-lo-90"] <= truth) & (truth <= forecast["y-hi-90"])).mean() > 0.7


def test_the_refusal_of_a_short_file_gives_a_horizon_that_works():
    with pytest.raises(ValueError, match=r"has 21 rows.* takes 24.*--pred_len 10 or less"):
        Forecaster(pred_len=12).fit(months(21))
    assert Forecaster(pred_len=10).fit(months(21)).predict(months(21)).y.between(70, 150).all()


def test_the_stored_model_has_learned_the_newest_rows():
    steps = np.arange(1012)
    values = np.sin(2 * np.pi * steps / np.where(steps < 820, 24, 7))
    rows = pd.DataFrame({"y": values + 0.05 * np.random.RandomState(0).randn(1012)})[:1000]
    whole, held_out = (
        np.abs(
            Forecaster(model="Ridge", pred_len=12, refit=refit).fit(rows).predict(rows).y
            - values[1000:]
        ).mean()
        for refit in (None, False)
    )
    assert whole < held_out / 3


def test_a_run_is_judged_in_the_files_units_and_keeps_tslibs_figures(cli, csv):
    run = cli("--data_path", csv, "--pred_len", 12, "--model", "Ridge", "--no_plots")
    record, rule = run.record, run.record["rule"]
    assert record["mse"] < record["naive_mse"] and 0.8 < record["coverage"]["90"] < 0.97
    assert record["sql"] < rule["sql"] and rule["season"] % 24 == 0
    assert rule["mase"] == pytest.approx(1, abs=0.15)  # it is the rule that scales MASE
    assert "quantile loss is" in run.out and "--seq_len 96" in run.out


def test_a_sensor_that_starts_late_is_forecast(frame):
    frame.loc[:520, "heat"] = np.nan
    forecast = Forecaster(model="Ridge", pred_len=12).fit(frame).predict(frame)
    assert forecast.heat.between(10, 30).all()
