import pytest
import torch
from torch.testing import assert_close

from exp.training import replay

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("task", ["long_term_forecast", "forecast"])
@pytest.mark.parametrize("amp", ["--use_amp", "--no_use_amp"])
def test_a_cuda_run_repeats_itself_and_its_checkpoint_serves_a_cpu(cli, task, amp):
    flags = ("--task_name", task, amp, "--train_epochs", 2, "--no_refit", "--no_plots")
    first = cli(*flags)
    record, weights = first.record, first.weights
    assert record["device"] == "cuda" and record["mse"] < record["naive_mse"]
    assert_close(cli(*flags).weights, weights, atol=0, rtol=0)
    on_cpu = cli("--is_training", 0, "--checkpoint", first.checkpoint, "--no_use_gpu").record
    assert on_cpu["device"] == "cpu"
    assert on_cpu["mse"] == pytest.approx(record["mse"], rel=1e-4)


@pytest.fixture
def with_and_without_replay(monkeypatch):
    def run(fit):
        replays, original = [], torch.cuda.CUDAGraph.replay
        monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: replays.append(original(g)))
        replayed, count = fit(), len(replays)
        monkeypatch.setattr(replay, "MOST_MEMORY", 0)
        plain = fit()
        assert len(replays) == count > 0
        return replayed, plain

    return run


@pytest.mark.parametrize(
    "flags",
    [
        "--model DLinear",
        "--model PatchTST",
        "--model iTransformer --use_amp",
        "--model TSMixer",
        "--mixer attention",
        "--mixer bilinear --init fitted",
    ],
)
def test_a_replayed_step_trains_the_same_weights(train, with_and_without_replay, flags):
    replayed, plain = with_and_without_replay(lambda: train(*flags.split()).weights)
    assert_close(replayed, plain, atol=0, rtol=0)


def test_a_replayed_step_gives_the_same_quantiles(forecaster, shops, with_and_without_replay):
    shops = shops.assign(kind=shops["promo"].map({0: "none", 1: "flyer"}))
    shops.loc[::17, "sales"] = None
    history = shops[shops["day"] <= shops["day"].max() - shops["day"].diff().iloc[1] * 14]

    def forecast():
        model = forecaster(model="GraphPatchTST", known=["promo", "kind"], train_epochs=1)
        return model.fit(history).predict(history, future=shops.drop(history.index), level=80)

    replayed, plain = with_and_without_replay(forecast)
    assert replayed.equals(plain)
