import pytest
import torch
from torch.testing import assert_close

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
