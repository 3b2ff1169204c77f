import pytest
import torch
from torch.testing import assert_close

from exp.training import precision
from exp.training.optimizer import Adam
from tests.models.building import NETWORKS

WIDE = ("--model", "iTransformer", "--d_model", 512, "--d_ff", 256, "--e_layers", 1)
WIDE += ("--train_epochs", 1, "--epoch_fraction", 0.02, "--batch_size", 4, "--no_use_gpu")


def trained_in(run):
    return run.record["trained_on"]["precision"]


@pytest.fixture
def hardware(monkeypatch):
    """Pretend that bfloat16 is there, and that a step in it takes this share of the time."""

    def pretend(share):
        def seconds(try_step, model, bfloat16):
            try_step(model, bfloat16)
            return share if bfloat16 else 1

        monkeypatch.setattr(precision, "has_bfloat16", lambda _: share is not None)
        monkeypatch.setattr(precision, "_seconds", seconds)

    return pretend


@pytest.mark.parametrize(
    ("share", "flags", "expected"),
    [
        (0.3, WIDE, "bf16"),
        (0.9, WIDE, "fp32"),
        (None, WIDE, "fp32"),
        (0.3, (*WIDE, "--precision", "fp32"), "fp32"),
        (0.3, (), "fp32"),
        (0.9, ("--use_amp",), "bf16"),
        (None, ("--use_amp",), "fp32"),
    ],
)
def test_bfloat16_is_used_where_it_is_there_and_pays(train, hardware, share, flags, expected):
    hardware(share)
    assert trained_in(train(*flags)) == expected


def test_the_trial_leaves_no_trace(train, hardware):
    hardware(0.9)
    flags = (*WIDE, "--model", "PatchTST")
    assert_close(
        train(*flags).weights, train(*flags, "--precision", "fp32").weights, atol=0, rtol=0
    )


@pytest.mark.parametrize("name", sorted(set(NETWORKS) - {"Naive", "SeasonalNaive", "Ridge"}))
def test_bfloat16_trains_to_nearly_the_same_error(train, name):
    short, plain = (train("--model", name, "--precision", p).record for p in ("bf16", "fp32"))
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
