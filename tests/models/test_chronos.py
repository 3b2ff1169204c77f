"""Chronos, with a tiny model of random weights."""

import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

from exp.config.resolve import member_configs, resolve
from exp.training.pretrained import pinned
from graphmixer import Forecaster

chronos = pytest.importorskip("chronos")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def pipeline(tiny_chronos):
    return chronos.BaseChronosPipeline.from_pretrained(tiny_chronos)


def test_it_gives_what_its_library_gives_across_series_with_known_inputs(
    forecaster, shops, tiny_chronos, pipeline
):
    shops["sky"] = np.where(shops.index % 3, "sun", "rain")
    history, future = shops[shops.day <= "2023-01-23"], shops[shops.day > "2023-01-23"]
    history = history.groupby("shop").tail(60)
    model = forecaster(model="Chronos", pretrained=tiny_chronos, known=["promo", "sky"])
    ours = model.fit(history).predict(history, future=future, quantiles=[0.5])
    kinds = {"promo": float, "sky": str}
    inputs = [
        {
            "target": rows.sales.to_numpy(),
            "past_covariates": {n: rows[n].to_numpy(kind) for n, kind in kinds.items()},
            "future_covariates": {n: ahead[n].to_numpy(kind) for n, kind in kinds.items()},
        }
        for (_, rows), (_, ahead) in zip(
            history.groupby("shop"), future.groupby("shop"), strict=True
        )
    ]
    exact = torch.cat(pipeline.predict(inputs, 14, cross_learning=True)).median(1).values
    assert_allclose(ours["sales-q0.5"], exact.flatten().clamp(min=0), rtol=1e-3, atol=0.1)


def test_no_series_learns_from_a_later_step_of_another(forecaster, shops, tiny_chronos):
    model = forecaster(model="Chronos", pretrained=tiny_chronos, features="S", skip_test=True)
    model.fit(shops)
    early = shops.query("shop in ('s0', 's1') and day < '2023'")

    def first(rows):
        return model.predict(rows).query("shop == 's0'").sales.to_numpy()

    assert_allclose(first(pd.concat([early, shops.query("shop == 's2'")])), first(early), rtol=1e-5)
    assert not np.allclose(first(early.query("shop == 's0'")), first(early), rtol=1e-3)


def test_tslibs_zero_shot_line_runs_and_its_row_has_a_warning(cli, csv, tiny_chronos):
    line = "--task_name zero_shot_forecast --is_training 0 --model Chronos2 --data custom "
    line += "--features M --seq_len 48 --pred_len 12 --seg_len 24 --enc_in 3 --des Exp --no_plots"
    run = cli(*line.split(), "--data_path", csv, "--pretrained", tiny_chronos)
    assert run.record["windows"] == 109 and "may have seen" in run.out
    assert "Chronos (pretrained: may have seen the data)" in cli("report", "results").out
    assert "Chronos2 or Chronos" in cli(*line.split(), "--model", "Moirai").error


def test_chronos_bolt_sees_each_target_alone(forecaster, shops):
    from transformers import T5Config

    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    own = {"context_length": 64, "prediction_length": 16, "input_patch_size": 8}
    own |= {"input_patch_stride": 8, "quantiles": [0.1, 0.5, 0.9]}
    kind = {"chronos_pipeline_class": "ChronosBoltPipeline", "decoder_start_token_id": 0}
    config = T5Config(**sizes, chronos_config=own, **kind)
    chronos.chronos_bolt.ChronosBoltModelForForecasting(config).save_pretrained("bolt")
    model = forecaster(model="Chronos", pretrained="bolt", known="promo", skip_test=True).fit(shops)
    with pytest.warns(UserWarning, match="reads the target alone"):
        forecast = model.predict(shops[shops.day < "2023"], future=shops, level=95)
    assert (forecast["sales-lo-95"] <= forecast["sales-hi-95"]).all() and len(forecast) == 6 * 14


def test_a_checkpoint_names_the_weights_and_notices_others(cli, csv, tiny_chronos):
    shutil.copytree(tiny_chronos, "weights")
    flags = ("--model", "Chronos", "--pretrained", "weights", "--pred_len", 8, "--no_plots")
    run = cli("--data_path", csv, *flags)
    assert not run.weights and run.record["config"]["revision"].startswith("sha256:")
    predict = ("predict", "--checkpoint", run.checkpoint, "--input", csv)
    Path("weights").rename("moved")
    assert "there is no folder" in cli(*predict).error
    assert cli(*predict, "--pretrained", "moved").status == 0
    Path("moved/config.json").write_text("{}")
    assert "other weights" in cli(*predict, "--pretrained", "moved").error
    assert "no Chronos model" in cli("--data_path", csv, *flags, "--pretrained", "moved").error


def test_a_download_is_announced_first_and_its_revision_is_stored(
    frame, tiny_chronos, monkeypatch, caplog
):
    snapshot = Path("cache/models--acme--tiny/snapshots", 40 * "a").absolute()
    info = huggingface_hub.ModelInfo(
        id="", siblings=[{"rfilename": "model.safetensors", "size": 5e7}]
    )

    def download(name, **settings):
        assert "Downloading acme/tiny (50 MB)" in caplog.text
        return shutil.copytree(tiny_chronos, snapshot)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "cache")
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: info)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    model = Forecaster(model="Chronos", pretrained="acme/tiny", pred_len=8, skip_test=True).fit(
        frame
    )
    assert model.config_["revision"].startswith(snapshot.name) and len(model.predict(frame)) == 8


def test_auto_pins_the_weights_of_its_members(tiny_chronos):
    shutil.copytree(tiny_chronos, "weights")
    members = ("Chronos", f"Chronos --pretrained {tiny_chronos}")
    auto = pinned(resolve({"model": "Auto", "members": members, "pretrained": "weights"}))
    folders = [own.pretrained for own in member_configs(auto).values()]
    assert folders == [str(Path("weights").absolute()), str(tiny_chronos)] and auto.revision


def test_offline_it_says_what_is_lacking(cli, csv, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "empty")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for command in ((), ("backtest",)):
        error = cli(*command, "--data_path", csv, "--model", "Chronos", "--pred_len", 8).error
        assert "amazon/chronos-2 is not on this machine" in error and "--pretrained" in error
