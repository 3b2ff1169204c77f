import inspect
import pickle
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from graphmixer import Forecaster

TINY = {"seq_len": 24, "pred_len": 12, "d_model": 8, "d_ff": 8, "patch_len": 8}
TINY |= {"train_epochs": 2, "batch_size": 64, "init": "random"}

pytestmark = pytest.mark.filterwarnings("ignore:.*the model loses")  # as a tiny one does


@pytest.fixture
def model(frame):
    return Forecaster(**TINY).fit(frame)


@pytest.mark.parametrize("refit", [False, True])
def test_it_is_the_command_line_without_files_or_words(frame, train, cli, csv, capsys, refit):
    before = frame.copy()
    model = Forecaster(**TINY, refit=refit).fit(frame)
    forecast = model.predict(frame, level=[80, 90])
    assert list(Path().iterdir()) == [] and capsys.readouterr() == ("", "")
    assert_frame_equal(frame, before)

    run = train("--task_name", "forecast", "--refit", refit)
    assert model.metrics_.items() <= run.record.items() and "mse" in model.metrics_
    cli("predict", "--checkpoint", run.checkpoint, "--input", csv, "--level", 80, 90)
    assert_frame_equal(
        forecast, pd.read_csv("forecast.csv", parse_dates=["when"]), check_dtype=False
    )
    assert_frame_equal(Forecaster.load(run.checkpoint).graph_, model.graph_)
    written = pd.read_csv(run.folder / "graph.csv", dtype={"lag": "Int64"})
    assert_frame_equal(model.graph_, written, rtol=1e-4)


def test_a_saved_model_forecasts_the_same_here_and_on_the_command_line(model, frame, cli, csv):
    expected = model.predict(frame, level=90)
    model.save("models/plant.pth")
    for other in (Forecaster.load("models/plant.pth"), pickle.loads(pickle.dumps(model))):
        assert_frame_equal(other.predict(csv, level=90), model.predict(csv, level=90))
        assert other.pred_len == 12 and other.columns_ == ["flow", "heat", "load"]
    cli("predict", "--checkpoint", "models/plant.pth", "--input", csv)
    assert_allclose(pd.read_csv("forecast.csv").flow, expected.flow)
    assert clone(Forecaster.load("models/plant.pth")).fit(frame[["when", "heat"]]).columns_ == [
        "heat"
    ]


def test_it_follows_scikit_learns_conventions(frame):
    columns = ["heat", "load"]
    model = Forecaster(**TINY, columns=columns)
    assert model.get_params()["columns"] is columns
    assert model.get_params().keys() == inspect.signature(Forecaster).parameters.keys()
    assert repr(Forecaster(pred_len=3)) == "Forecaster(pred_len=3)"
    given = model.get_params()
    check_is_fitted(model.fit(frame))
    assert model.get_params() == given == clone(model).get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(model))
    with pytest.raises(NotFittedError, match="Call fit"):
        clone(model).predict(frame)
    assert not hasattr(clone(model), "graph_")
    assert len(model.set_params(pred_len=5).predict(frame)) == 12
    assert len(model.fit(frame).predict(frame)) == 5


def test_not_fitted_needs_no_scikit_learn(frame, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.exceptions", None)  # which makes its import fail
    with pytest.raises(ValueError, match="Call fit"):
        Forecaster().predict(frame)
    assert not hasattr(Forecaster(), "graph_")


def state():
    seeds = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.get_default_dtype()
    return seeds, modes, torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()


def test_the_callers_state_has_no_say_and_stays(model, frame):
    expected = model.predict(frame)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
            before = state()
            again = Forecaster(**TINY, threads=torch.get_num_threads() + 1).fit(frame)
            again.save("model.pth")
            forecast = Forecaster.load("model.pth").predict(frame)
            assert state() == before
    finally:
        torch.set_default_dtype(torch.float32)
    assert_frame_equal(forecast, expected, rtol=1e-3)


def test_the_forecast_has_the_time_and_the_labels_where_the_input_has_them(frame):
    model, dates = (
        Forecaster(**TINY, model="Naive"),
        pd.date_range("2023-03-26", periods=12, freq="h"),
    )
    indexed = frame.set_index("when").tz_localize("UTC").tz_convert("Europe/Berlin")
    forecast = model.fit(indexed).predict(indexed)
    assert list(forecast.index) == list(dates.tz_localize("UTC"))
    assert (forecast.index.name, str(forecast.index.tz)) == ("when", "Europe/Berlin")

    series = frame.set_index("when").rename_axis(None).heat
    assert_frame_equal(
        model.fit(series).predict(series),
        pd.DataFrame({"heat": series.iloc[-1]}, dates),
        check_freq=False,
        check_index_type=False,
    )
    numbered = pd.DataFrame(indexed.to_numpy())
    forecast = model.fit(numbered).predict(numbered)
    assert list(forecast) == [0, 1, 2] and list(forecast.index) == list(range(600, 612))
    assert_allclose(model.fit(numbered.to_numpy()).predict(numbered.to_numpy()), forecast)


@pytest.mark.filterwarnings("ignore:.*a count of")
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1000, 2224, 2),
        pd.period_range("1970-01", periods=612, freq="M"),
        pd.timedelta_range(0, periods=612, freq="500ms"),
        pd.Index(np.arange(612) / 4, name="elapsed"),
        pd.date_range("2022-08-03", periods=612, tz="Europe/Berlin", name="day"),
    ],
)
def test_any_index_goes_on(frame, index):
    rows = frame[["heat"]].rename(columns={"heat": "row"}).set_axis(index[:600])
    forecast = Forecaster(**TINY, model="Naive").fit(rows).predict(rows.tail(24))
    assert list(forecast.index) == list(index[600:]) and forecast.index.name == index.name


def test_what_was_done_to_the_data_is_a_warning_or_is_printed(frame, capsys):
    frame = frame.assign(remark="fine")
    with pytest.warns(UserWarning, match="left out, as text: remark"):
        Forecaster(**TINY).fit(frame)
    Forecaster(**TINY, verbose=True).fit(frame)
    printed = capsys.readouterr().out
    assert "Note: left out, as text: remark" in printed and "Epoch 2/2" in printed


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: Forecaster(pred_length=3), "Did you mean pred_len"),
        (lambda f: Forecaster(pred_len=0).fit(f), "pred_len must be from 1"),
        (lambda f: Forecaster(model="Rige").fit(f), "Did you mean Ridge"),
        (lambda f: Forecaster().fit(f[:100]), "has 100 rows"),
        (lambda f: Forecaster().fit(f[:0]), "no rows"),
        (lambda f: Forecaster().fit([1, 2]), "expected a DataFrame"),
        (lambda f: Forecaster().fit(f, f.heat), "set target"),
    ],
)
def test_bad_input_is_a_value_error_that_names_the_cause(frame, call, message):
    with pytest.raises(ValueError, match=message):
        call(frame)


def test_a_training_that_diverges_is_a_warning(frame):
    with pytest.warns(UserWarning, match="diverged in epoch 1"):
        Forecaster(seq_len=24, pred_len=12, learning_rate=1e12).fit(frame)


def test_the_command_line_tests_a_saved_model_on_the_file_that_it_is_given(frame, cli, csv):
    Forecaster(model="Ridge", seq_len=24, pred_len=12).fit(frame).save("model.pth")
    retest = ("--is_training", 0, "--checkpoint", "model.pth", "--no_plots")
    assert "names no file" in cli(*retest).error
    assert cli(*retest, "--data_path", csv).record["mse"] < 0.5
