import pytest
import torch
from torch.testing import assert_close

from exp.training import precision
from exp.training.optimizer import Adam
from tests.models.building import NETWORKS

WIDE = ("--model", "PatchTST", "--d_model", 128, "--d_ff", 256, "--e_layers", 1)
WIDE += ("--train_epochs", 1, "--epoch_fraction", 0.01, "--batch_size", 128, "--no_use_gpu")


@pytest.mark.parametrize(
    ("is_there", "flags", "expected"),
    [
        (True, WIDE, "bf16"),
        (False, WIDE, "fp32"),
        (True, (*WIDE, "--batch_size", 4), "fp32"),
        (True, (*WIDE, "--precision", "fp32"), "fp32"),
        (True, (*WIDE, "--model", "DLinear", "--batch_size", 4096), "fp32"),
        (True, (), "fp32"),
        (True, ("--use_amp",), "bf16"),
        (False, ("--use_amp",), "fp32"),
    ],
)
def test_bfloat16_follows_the_hardware_and_the_shape(train, monkeypatch, is_there, flags, expected):
    monkeypatch.setattr(precision, "has_bfloat16", lambda _: is_there)
    assert train(*flags).record["trained_on"]["precision"] == expected


@pytest.mark.parametrize("name", sorted(set(NETWORKS) - {"Naive", "SeasonalNaive", "Ridge"}))
def test_bfloat16_trains_to_nearly_the_same_error(train, name):
    flags = ("--model", name, "--neighbors", 2)
    short, plain = (train(*flags, "--precision", p).record for p in ("bf16", "fp32"))
    assert short["mse"] == pytest.approx(plain["mse"], rel=0.02) and short["mse"] != plain["mse"]


def test_evaluation_is_always_in_float32(train, add_model):
    types = set()

    @add_model
    class Probe(torch.nn.Linear):
        def __init__(self, configs):
            super().__init__(3, 3)

        def forward(self, x_enc, *_):
            types.add((self.training, (output := super().forward(x_enc)).dtype))
            return output

    train("--model", "Probe", "--precision", "bf16")
    assert types == {(True, torch.bfloat16), (False, torch.float32)}


@pytest.mark.parametrize("dtype", [torch.float32, torch.cfloat])
def test_our_adam_is_torchs(dtype):
    ours = [torch.randn(5, dtype=dtype, requires_grad=True) for _ in range(2)]
    theirs = [p.detach().clone().requires_grad_() for p in ours]
    optimizer, twin = Adam(ours), torch.optim.Adam(theirs, lr=0.1)
    for step in range(6):
        for parameters in (ours, theirs):  # the second has a gradient at every other step
            sum(p.abs().pow(3).sum() for p in parameters[: 1 + step % 2]).backward()
        optimizer.step(0.1)
        twin.step()
        twin.zero_grad()
    assert_close(ours, theirs)
