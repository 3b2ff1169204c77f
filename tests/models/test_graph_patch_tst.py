import pytest
import torch
from torch.testing import assert_close

from layers.GraphMixer import HierarchicalGraphMixer
from layers.ShiftedSources import LOUDNESS, ShiftedSources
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
    rest = {k: v for k, v in states["attention"].items() if not k.startswith(("across", "shifted"))}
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


@pytest.mark.parametrize(("H", "lag"), [(4, 5), (4, 11), (15, 7)])
def test_a_shifted_leader_says_what_its_followers_plain_forecast_misses(H, lag):
    L, leader = 12, torch.randn(3, 60)
    rows = torch.stack([leader[:, 20:], 5 - 2 * leader[:, 20 - lag : -lag]], dim=1)
    unit, plain = torch.rand(3, 2, 1) + 0.5, torch.randn(3, 2, H)
    shifted = ShiftedSources(torch.Size([2, 2]), 3, L, H, 4)
    tables = {"lag": lag, "slope": -2.0, "strength": LOUDNESS**-0.5}
    state = {name: torch.full((2, 2), value) for name, value in tables.items()}
    shifted.load_state_dict(
        state | {"embed.weight": torch.eye(4), "share": torch.ones(2, min(H, L))}
    )
    sources = torch.tensor([[1], [0]])
    said = shifted(rows[..., :L] / unit, plain, unit, sources, sources)[:, 1].flatten(1)
    moved = shifted.moved(rows[..., :L], plain * unit, HierarchicalGraphMixer(2, 4)) / unit
    past, told = L - min(H, L), min(H, lag)
    missed = (rows[..., L : L + H] / unit - plain)[:, 1, :told]
    assert_close((moved - plain)[:, 1, :told], missed, atol=1e-4, rtol=0)
    assert_close(
        said[:, : past + told], torch.cat([torch.zeros(3, past), missed], dim=1), atol=1e-4, rtol=0
    )
