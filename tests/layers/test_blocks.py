import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from layers.Dropout import Dropout
from layers.Patching import PatchEmbedding
from layers.TransformerLayer import TransformerLayer


@given(seq_len=st.integers(1, 60), patch_len=st.integers(1, 30), stride=st.integers(1, 30))
def test_patches_cover_every_value_and_end_on_the_newest(seq_len, patch_len, stride):
    embed = PatchEmbedding(1, seq_len, patch_len, min(stride, patch_len), dim=4)
    seen = []
    embed.project.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0, 0]))
    series = torch.arange(float(seq_len))
    assert embed(series[None, None]).shape == (1, 1, embed.n_patch, 4)
    assert torch.equal(seen[0].unique(), series)
    assert torch.equal(seen[0][-1], series[-patch_len:])


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_at_every_position_and_keeps_the_mean(rate):
    dropout, x = Dropout(rate), torch.ones(50_001, 4)
    dropped = dropout(x)
    assert_close((dropped == 0).float().mean(0), torch.full((4,), rate), atol=0.01, rtol=0)
    assert dropped.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3)
    assert not torch.equal(dropout(x), dropped)
    assert torch.equal(dropout.eval()(x), x)


def test_time_attention_is_torchs_encoder_layer_on_each_channel():
    ours = TransformerLayer(12, n_heads=3, hidden=20, dropout=0)
    theirs = torch.nn.TransformerEncoderLayer(12, 3, 20, 0, "gelu", batch_first=True)
    theirs.load_state_dict(dict(zip(theirs.state_dict(), ours.state_dict().values(), strict=True)))
    z = torch.randn(2, 5, 4, 12)
    assert_close(ours(z), theirs(z.flatten(0, 1)).view_as(z))
