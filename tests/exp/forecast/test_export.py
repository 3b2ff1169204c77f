import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from data_provider.time_marks import time_marks

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")
SHORT_LIST = ("--candidates", 1, "--neighbors", 1)


@pytest.mark.parametrize(
    ("flags", "inputs"),
    [
        (
            (
                "--cycle",
                24,
                "--init",
                "fitted",
                "--target",
                "flow",
                "--features",
                "M",
                "--neighbors",
                2,
            ),
            ["values", "clock"],
        ),
        (
            (*SHORT_LIST, "--mixer", "attention", "--cycle", 0, "--features", "MS"),
            ["values"],
        ),
        (("--model", "iTransformer"), ["values", "marks"]),
        (("--model", "DLinear"), ["values"]),
    ],
)
@pytest.mark.slow
def test_onnxruntime_gives_the_test_forecasts_at_any_batch_size(
    train, cli, frame, csv, flags, inputs
):
    run = train(*flags, "--inverse")
    exported = cli("export", "--checkpoint", run.checkpoint, "--level", 90, "--threads", 1)
    assert (exported.status, exported.err) == (0, "")
    session = onnxruntime.InferenceSession("model.onnx")
    assert [port.name for port in session.get_inputs()] == inputs
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    rows = np.arange(456, 565)[:, None] + np.arange(36)
    feed = {
        "values": frame[facts["columns"]].to_numpy(np.float32)[rows[:, :24]],
        "clock": frame.when.to_numpy("datetime64[h]").astype(np.int64)[rows[:, 0]],
        "marks": time_marks(frame.when.to_numpy(), 600, "timeF", "h")[rows],
    }
    for size in (109, 1):
        forecast, low, _ = session.run(None, {name: feed[name][:size] for name in inputs})
        assert_allclose(forecast, np.load(run.folder / "pred.npy")[:size], rtol=1e-4)

    frame[:480].to_csv(csv, index=False)
    cli("predict", "--checkpoint", run.checkpoint, "--input", csv, "--level", 90)
    bounds = pd.read_csv("forecast.csv")[[f"{name}-lo-90" for name in facts["forecast_columns"]]]
    assert_allclose(low[0], bounds, rtol=1e-3)
    assert b"site-packages" not in Path("model.onnx").read_bytes()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x_enc = x_enc * x_enc.numpy().max().item()", "cannot be written as ONNX"),
        ("x_enc = x_enc + torch.compiler.is_exporting()", "forecasts otherwise"),
    ],
)
@pytest.mark.slow
def test_a_model_that_onnx_cannot_follow_is_refused(train, cli, checkout, line, message):
    folder = checkout("Odd", forward=line)
    checkpoint = train("--model", "Odd", "--model_dir", folder).checkpoint
    assert message in cli("export", "--checkpoint", checkpoint, "--model_dir", folder).error
    assert not Path("model.onnx").exists()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_known_inputs_and_quantiles_are_ports(cli, forecaster, shops):
    one = shops.query("shop == 's0'")
    (model := forecaster(known="promo", seq_len=28).fit(one)).save("one.pth")
    assert cli("export", "--checkpoint", "one.pth", "--quantiles", 0.9).status == 0
    inputs = {"values": one.sales[-42:-14], "known": one.promo[-42:]}
    found = onnxruntime.InferenceSession("model.onnx").run(
        ["forecast", "q0.9"], {k: v.to_numpy(np.float32)[None, :, None] for k, v in inputs.items()}
    )
    expected = model.predict(one[:-14], future=one, quantiles=0.9).iloc[:, 2:]
    np.testing.assert_allclose(np.concatenate(found, axis=2)[0], expected, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.slow
def test_the_default_model_of_a_panel_forecasts_as_predict_does(cli, forecaster, following):
    rows = following.assign(promo=np.arange(len(following)) % 5 == 0, size=following.shop.str[-1])
    rows = rows.astype({"promo": int, "size": int})
    rows.loc[rows.index % 37 == 5, "sales"] = np.nan
    options = {"known": "promo", "static": "size", "pred_len": 4, "train_epochs": 2}
    model = forecaster(model="GraphPatchTST", epoch_fraction=0.1, **options).fit(rows)
    model.save("model.pth")
    assert cli("export", "--checkpoint", "model.pth", "--level", 80).status == 0
    session = onnxruntime.InferenceSession("model.onnx")
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    ports = {port.name: port.shape for port in session.get_inputs()}
    assert list(ports) == ["values", "series", "clock", "known", "static", "neighbours"]

    L, heard, days = ports["values"][1], ports["neighbours"][1], rows.day.unique()
    sales, promo, size = (
        rows.pivot(index="shop", columns="day", values=name).loc[facts["series"]].to_numpy("f")
        for name in ("sales", "promo", "size")
    )
    feed = {
        "values": sales[:, -4 - L : -4, None],
        "series": np.arange(len(sales)),
        "clock": np.full(len(sales), (days[-4 - L] - pd.Timestamp(0)).days),
        "known": promo[:, -4 - L :, None],
        "static": size[:, :1],
        "neighbours": sales[facts["neighbours"], -4 - heard : -4].swapaxes(1, 2),
    }
    expected = model.predict(rows[rows.day < days[-4]], future=rows, level=80).iloc[:, 2:]
    assert_allclose(np.dstack(session.run(None, feed)).reshape(-1, 3), expected, rtol=1e-4)
