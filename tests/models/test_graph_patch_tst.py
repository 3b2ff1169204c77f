import numpy as np
import pytest
import torch
from torch.testing import assert_close

from data_provider.time_marks import time_marks
from models import model_class
from models.GraphPatchTST import Options
from tests.models.building import built


def build(name="GraphPatchTST", **options):
    """A model in evaluation mode, with random weights so that no branch is silent."""
    small = {"enc_in": 4, "seq_len": 30, "pred_len": 7, "d_model": 8, "patch_len": 8, "cycle": 6}
    small |= {"use_norm": 1}
    model = built({"model": name, "preset": "none"} | small | options)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return model.eval()


def call(model, x, clock=None):
    clock = torch.arange(len(x)) if clock is None else clock
    return model(x, None, None, None, **{"clock": clock} if hasattr(model, "cycle") else {})


def test_channels_meet_in_the_mixer_and_nowhere_else():
    x = torch.randn(2, 30, 4)
    changed = x.clone()
    changed[..., 0] = torch.randn(2, 30)
    for mixer, meet in (("attention", True), ("bilinear", True), ("none", False)):
        model = build(mixer=mixer)
        assert torch.equal(call(model, x)[..., 1:], call(model, changed)[..., 1:]) != meet


def test_without_the_mixer_everything_else_starts_the_same():
    states = {}
    for mixer in ("attention", "none"):
        torch.manual_seed(0)
        options = {"enc_in": 4, "e_layers": 2, "mixer": mixer, "cycle": 6, "use_norm": 1}
        states[mixer] = built(options).state_dict()
    rest = {k: v for k, v in states["attention"].items() if not k.startswith(("across", "lead_"))}
    assert_close(rest, states["none"], atol=0, rtol=0)


def test_all_layers_share_one_graph():
    assert sum(name.endswith(".A") for name, _ in build(e_layers=3).named_parameters()) == 1


def test_the_forecast_follows_a_windows_level_and_scale():
    model, x = build(), torch.randn(2, 30, 4)
    assert_close(call(model, 50 * x + 7), 50 * call(model, x) + 7, atol=0.01, rtol=1e-3)
    assert_close(call(model, torch.ones(2, 30, 4)), torch.ones(2, 7, 4), atol=0.02, rtol=0)


def test_the_cycle_takes_its_phase_from_the_clock():
    model, x, clock = build(), torch.randn(1, 30, 4), torch.tensor([2])
    assert torch.equal(call(model, x, clock), call(model, x, clock - 6_000))
    assert not torch.allclose(call(model, x, clock), call(model, x, clock + 1))
    with pytest.raises(ValueError, match="expected a clock"):
        model(x)


def test_a_wrong_shape_says_what_was_expected():
    with pytest.raises(ValueError, match=r"\[B, L=30, C=4\], got \[2, 29, 4\]"):
        call(build(), torch.zeros(2, 29, 4))


class TSlibConfigs:
    enc_in, seq_len, pred_len, patch_len, use_norm, learning_rate = 3, 40, 5, 16, 1, 1e-4
    d_model, n_heads, e_layers, d_ff, dropout, embed = 8, 2, 2, 8, 0.1, "timeF"


@pytest.mark.parametrize(
    ("embed", "freq"), [("timeF", "h"), ("timeF", "t"), ("timeF", "s"), ("fixed", "t")]
)
def test_in_tslib_the_hour_mark_stands_in_for_the_clock(embed, freq):
    shape = {"enc_in": 3, "seq_len": 40, "pred_len": 5, "patch_len": 16, "d_ff": 8, "n_heads": 2}
    plain = ("phase", "revert", "follow_level", "init", "mixer", "tau_fw", "leads")
    ours = build(**shape, cycle=24, e_layers=2, **{name: getattr(Options, name) for name in plain})
    theirs = model_class("GraphPatchTST")(type("Configs", (TSlibConfigs,), {"embed": embed}))
    theirs.load_state_dict(ours.state_dict())
    for mixer, own in zip(theirs.across_channels, ours.across_channels, strict=True):
        mixer.logit_scale = own.logit_scale
    stamps = np.datetime64("2024-03-01T07:00") + np.arange(45) * np.timedelta64(1, "h")
    marks, x = torch.from_numpy(time_marks(stamps, 45, embed, freq))[None], torch.randn(1, 40, 3)
    forecast = theirs.eval()(x, marks[:, :40], None, marks[:, 30:])
    assert_close(forecast, call(ours, x, torch.tensor([7])))


def test_in_tslib_one_target_needs_no_enc_in_and_a_forks_cycle_no_clock():
    configs = type("Configs", (TSlibConfigs,), {"features": "S", "cycle": 24})
    assert model_class("GraphPatchTST")(configs)(torch.randn(2, 40, 1)).shape == (2, 5, 1)


def test_in_tslib_marks_without_an_hour_mean_no_cycle():
    model, marks = model_class("GraphPatchTST")(TSlibConfigs), torch.zeros(2, 40, 3)
    assert model(torch.randn(2, 40, 3), marks, None, marks).shape == (2, 5, 3)


def test_in_tslib_the_first_batch_starts_the_graph_unless_one_was_loaded():
    x = torch.randn(16, 40, 3)
    x[:, 6:, 2] = x[:, :-6, 0]
    model, other = (model_class("GraphPatchTST")(TSlibConfigs) for _ in range(2))
    model(x)
    assert model.across_channels[0].graph()[0][2, 0] == 0
    other.load_state_dict(model.state_dict())
    other(torch.randn(16, 40, 3))
    assert torch.equal(other.across_channels[0].A, model.across_channels[0].A)
