import ast
import sys

import pytest
import torch
from torch.testing import assert_close

from exp.config.model_view import ModelConfigs
from exp.config.resolve import resolve
from models import model_class, model_names


def build(name="GraphPatchTST", **options):
    """A model in evaluation mode, with random weights so that no branch is silent."""
    small = {"enc_in": 4, "seq_len": 30, "pred_len": 7, "d_model": 8, "patch_len": 8, "cycle": 6}
    model = model_class(name)(
        ModelConfigs(resolve({"model": name, "preset": "none"} | small | options))
    )
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return model.eval()


def call(model, x, clock=None):
    clock = torch.arange(len(x)) if clock is None else clock
    return model(x, None, None, None, **{"clock": clock} if hasattr(model, "cycle") else {})


@pytest.mark.parametrize("name", model_names())
@pytest.mark.parametrize(("L", "H", "C"), [(30, 7, 4), (1, 1, 1), (5, 40, 2), (97, 3, 9)])
def test_any_lengths_and_channel_count_give_a_finite_forecast(name, L, H, C):
    forecast = call(build(name, seq_len=L, pred_len=H, enc_in=C), torch.randn(3, L, C))
    assert forecast.shape == (3, H, C)
    assert forecast.isfinite().all()


@pytest.mark.parametrize("name", model_names())
def test_a_forecast_does_not_depend_on_the_rest_of_its_batch(name):
    model, x, clock = build(name), torch.randn(5, 30, 4), torch.arange(5)
    alone = [call(model, x[i, None], clock[i, None]) for i in range(5)]
    assert_close(call(model, x, clock), torch.cat(alone))


def test_channels_meet_in_the_mixer_and_nowhere_else():
    x = torch.randn(2, 30, 4)
    changed = x.clone()
    changed[..., 0] = torch.randn(2, 30)
    for mixer, meet in (("attention", True), ("none", False)):
        model = build(mixer=mixer)
        assert torch.equal(call(model, x)[..., 1:], call(model, changed)[..., 1:]) != meet


def test_without_the_mixer_everything_else_starts_the_same():
    states = {}
    for mixer in ("attention", "none"):
        torch.manual_seed(0)
        config = resolve({"enc_in": 4, "e_layers": 2, "mixer": mixer})
        states[mixer] = model_class("GraphPatchTST")(ModelConfigs(config)).state_dict()
    rest = {k: v for k, v in states["attention"].items() if not k.startswith("across_channels")}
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


def test_graphpatchtst_builds_from_tslibs_options_alone():
    class Configs:
        enc_in, seq_len, pred_len, patch_len, use_norm, learning_rate = 3, 40, 5, 16, 1, 1e-4
        d_model, n_heads, e_layers, d_ff, dropout = 8, 2, 2, 8, 0.1

    assert model_class("GraphPatchTST")(Configs)(torch.randn(2, 40, 3)).shape == (2, 5, 3)


@pytest.mark.parametrize(
    ("files", "allowed"),
    [
        ("layers/*.py", {"layers", "torch"}),
        ("models/*.py", {"layers", "torch"}),
        ("data_provider/*.py", {"data_provider", "torch", "numpy", "pandas", "huggingface_hub"}),
    ],
)
def test_imports_go_one_way(root, files, allowed):
    nodes = [node for file in root.glob(files) for node in ast.walk(ast.parse(file.read_bytes()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names == allowed
