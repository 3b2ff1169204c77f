"""ETS, Theta, ARIMA, Croston and LightGBM."""

import importlib.util
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

from exp.parallel import pool
from graphmixer import Forecaster

theirs = pytest.importorskip("statsforecast.models")
pytest.importorskip("lightgbm")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def months():
    """Five years that grow, with a season that grows along."""
    t, noise = np.arange(60), np.random.RandomState(0).randn(60)
    sales = (200 + 5 * t) * (1 + 0.3 * np.sin(t * np.pi / 6)) * (1 + 0.02 * noise)
    return pd.DataFrame({"month": pd.date_range("2019", periods=60, freq="MS"), "sales": sales})


@pytest.mark.parametrize("name", ["ETS", "Theta"])
def test_it_gives_what_its_library_gives(months, name):
    model = Forecaster(model=name, pred_len=12, skip_test=True).fit(months)
    ours = model.predict(months, level=80)
    expected = getattr(theirs, f"Auto{name}")(12).forecast(months.sales.to_numpy(), 12, level=[80])
    assert_allclose(ours.sales, expected["mean"], rtol=0.01)
    assert_allclose(ours["sales-hi-80"], expected["hi-80"], rtol=0.02)


def test_long_seasons_are_taken_off_first(frame):
    model = Forecaster(model="ETS", pred_len=24, columns="flow", test_windows=2).fit(frame[:-24])
    assert np.abs(model.predict(frame[:-24]).flow - frame.flow[-24:].to_numpy()).mean() < 40
    assert model.metrics_["windows"] == 2 and model.metrics_["mse"] < 0.15


def test_gaps_do_not_blur_a_season():
    days, random = pd.date_range("2024-01-01", periods=140), np.random.RandomState(0)
    sales = np.where(days.day_of_week < 5, 110.0, 10.0) + random.randn(140)
    table = pd.DataFrame({"day": days, "sales": np.where(random.rand(140) < 0.3, np.nan, sales)})
    table.loc[139, "sales"] = 10
    forecast = Forecaster(model="Theta", pred_len=7, skip_test=True).fit(table).predict(table)
    assert_allclose(forecast.sales, [110] * 5 + [10] * 2, atol=6)


def test_a_loaded_model_takes_in_a_longer_history(months):
    Forecaster(model="Croston", pred_len=2).fit(months[:12]).save("short")
    assert Forecaster.load("short").fit(months).config_["seq_len"] >= len(months)


def test_arima_takes_known_inputs_as_regressors_and_skips_idle_ones():
    random = np.random.RandomState(0)
    promo = 1 * (random.rand(64) < 0.3)
    table = pd.DataFrame({"t": range(64), "y": 50 + 20 * promo + random.randn(64), "promo": promo})
    table = table.assign(twin=2 * promo, same=3.0)
    roles = {"time_column": "t", "target": "y", "known": ["promo", "twin", "same"], "cycle": 0}
    model = Forecaster(model="ARIMA", pred_len=4, skip_test=True, **roles).fit(table[:60])
    forecast = model.predict(
        table[:60], future=table[60:].assign(promo=[0, 1, 0, 1], twin=[0, 2, 0, 2])
    )
    assert_allclose(forecast.y, [50, 70, 50, 70], atol=2)


def test_croston_gives_a_rate_and_quantiles_that_are_mostly_zero():
    table = pd.DataFrame({"t": range(80), "y": np.tile([0, 0, 0, 8], 20)})
    model = Forecaster(model="Croston", pred_len=3, time_column="t").fit(table)
    forecast = model.predict(table, quantiles=[0.5, 0.9])
    assert_allclose(forecast[["y", "y-q0.5", "y-q0.9"]], [[2, 0, 8]] * 3, atol=1e-4)


def test_a_series_on_which_it_fails_gets_the_naive_forecast_and_is_counted(months):
    rows = pd.concat([months.assign(id="long"), months[-3:].assign(id="new")])
    model = Forecaster(model="ETS", pred_len=2, id_column="id", skip_test=True).fit(rows)
    with pytest.warns(UserWarning, match="ETS failed in 1 of 2 fits"):
        forecast = model.predict(rows, level=80).query("id == 'new'")
    assert_allclose(forecast.sales, months.sales.iloc[-1], rtol=1e-6)
    assert (forecast["sales-lo-80"] < forecast.sales).all()


def test_shards_in_other_processes_give_the_same_forecast(forecaster, shops, monkeypatch):
    shops = shops[shops.day > "2022-12"]
    model = forecaster(model="Theta", skip_test=True, jobs=1).fit(shops)
    alone, started, run = model.predict(shops, level=80), [], pool.run_locally
    monkeypatch.setattr(pool, "TRIAL", 0)
    monkeypatch.setattr(pool, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(pool, "run_locally", lambda *given: started.append(1) or run(*given))
    assert model.set_params(jobs=2).predict(shops, level=80).equals(alone) and started


def test_lightgbm_learns_inputs_and_its_checkpoint_is_plain_data(forecaster, shops, monkeypatch):
    monkeypatch.setattr("models.LightGBM.MOST_ROWS", 4000)
    shops["promo"] = np.where(shops.promo, "on", "off")
    shops["kind"] = np.where(shops.shop < "s3", "small", "large")
    history, future = shops[shops.day <= "2023-01-23"], shops[shops.day > "2023-01-23"]
    model = forecaster(model="LightGBM", known="promo", static="kind").fit(history)
    forecast = model.predict(history, future=future, level=80)
    assert np.abs(forecast.sales / future.sales.to_numpy() - 1).mean() < 0.04
    assert 0.8 < model.metrics_["coverage"]["90"] < 0.98
    new = model.predict(history.groupby("shop").tail(10), future=future)
    assert np.abs(new.sales / future.sales.to_numpy() - 1).max() < 0.6
    model.save("trees.pth")
    assert torch.load("trees.pth", weights_only=True)["config"]["model"] == "LightGBM"
    assert Forecaster.load("trees.pth").predict(history, future=future, level=80).equals(forecast)


def test_they_stand_in_one_table_under_tslibs_protocol(compare, cli, table, frame, csv):
    frame[["when", "flow"]][:200].to_csv(csv, index=False)
    assert compare("--models", "Naive", "Croston", "LightGBM").status == 0
    mse = table().set_index("model").mse
    assert mse["LightGBM"] < 0.3 * mse["Naive"] and mse["Croston"] < mse["Naive"]
    for checkpoint in Path("checkpoints").glob("[CL]*"):
        record = cli("--is_training", 0, "--checkpoint", checkpoint, "--no_plots").record
        assert record["windows"] == 29
        assert record["mse"] == pytest.approx(mse[record["config"]["model"]])
    assert "no ONNX form" in cli("export", "--checkpoint", checkpoint).error


def test_in_the_forecast_task_a_slow_model_puts_all_on_one_sample(compare, table):
    assert compare("--models", "Naive", "Croston", "--task_name", "forecast").status == 0
    assert len(table()) == 2 and "a sample of up to" in Path("results/report/report.md").read_text()


@pytest.mark.parametrize(
    ("name", "extra"), [("ETS", "stats"), ("LightGBM", "lightgbm"), ("Chronos", "chronos")]
)
def test_a_missing_extra_is_named_with_its_install_line(cli, csv, monkeypatch, name, extra):
    monkeypatch.setattr(importlib.util, "find_spec", lambda module: None)
    for flags in (("--model", name), ("--model", "Auto", "--members", "Ridge", name)):
        assert f'pip install ".[{extra}]"' in cli("--data_path", csv, *flags).error


def test_our_own_models_import_none_of_the_libraries(train, process, csv, root):
    command = (sys.executable, "-X", "importtime", root / "run.py")
    run = process("predict", "--checkpoint", train().checkpoint, "--input", csv, command=command)
    assert run.status == 0 and " torch\n" in run.err
    assert not any(name in run.err for name in ("statsforecast", "lightgbm", "transformers"))
