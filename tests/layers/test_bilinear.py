import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from graphmixer import BilinearAttention, BilinearGraphMixer

SIZE = st.integers(1, 6)


def assert_same_with_gradients(fast, plain, inputs):
    assert_close(fast, plain)
    weights = torch.randn_like(plain)
    ours, theirs = (
        torch.autograd.grad(output, inputs, weights, retain_graph=True) for output in (fast, plain)
    )
    assert_close(ours, theirs)


def items(B, M, L):
    shapes = ((B, M, 5), (B, L, 4))
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


@given(B=SIZE, M=SIZE, L=SIZE, G=SIZE)
def test_the_map_is_its_formula(B, M, L, G):
    layer, (v, q) = BilinearAttention(5, 4, h_dim=2, glimpses=G).double(), items(B, M, L)
    part = layer.map
    torch.nn.init.normal_(part.h_bias)
    assert part.h_mat.shape == (1, G, 1, 6) and part.h_bias.shape == (1, G, 1, 1)
    plain = torch.einsum("xhyk,bvk,bqk->bhvq", part.h_mat, part.v_net(v), part.q_net(q))
    assert_same_with_gradients(layer(v, q), plain + part.h_bias, [v, q, *part.parameters()])


@given(B=SIZE, M=SIZE, L=SIZE, rank=st.integers(1, 4))
def test_the_pooling_is_its_formula_for_one_glimpse_or_many(B, M, L, rank):
    layer, (v, q) = BilinearAttention(5, 4, h_dim=2, rank=rank).double(), items(B, M, L)
    part, w = layer.pooling, torch.rand(B, 3, M, L, dtype=torch.float64, requires_grad=True)
    joint = torch.einsum("bvk,bgvq,bqk->bgk", part.v_net(v), w, part.q_net(q))
    plain = torch.nn.AvgPool1d(rank)(joint) * rank
    inputs = [v, q, w, *part.parameters()]
    assert_same_with_gradients(layer.forward_with_weights(v, q, w), plain, inputs)
    assert_close(layer.forward_with_weights(v, q, w[:, 1]), plain[:, 1])


def test_the_two_parts_share_no_weights():
    layer, (v, q) = BilinearAttention(5, 4, 2).double(), items(2, 3, 3)
    layer(v, q).sum().backward()
    assert all(parameter.grad is None for parameter in layer.pooling.parameters())
    layer.zero_grad()
    layer.forward_with_weights(v, q, torch.rand(2, 3, 3).double()).sum().backward()
    assert all(parameter.grad is None for parameter in layer.map.parameters())


@pytest.mark.parametrize(("M", "L"), [(40, 30), (30, 40)])
def test_no_tensor_has_an_entry_for_each_pair_and_feature(M, L):
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            output = function(*args, **kwargs or {})
            sizes.append(output.numel() if isinstance(output, torch.Tensor) else 0)
            return output

    layer, (v, q) = BilinearAttention(5, 4, h_dim=16, glimpses=2).double(), items(1, M, L)
    with Watch():
        layer.forward_with_weights(v, q, layer(v, q)).sum().backward()
    assert max(sizes) == 2 * min(M, L) * 48


def test_a_wrong_shape_says_what_was_expected():
    layer, v, q = BilinearAttention(5, 4, 2), torch.zeros(2, 3, 5), torch.zeros(2, 6, 4)
    with pytest.raises(ValueError, match=r"\[B, M, 5\].*\[B, L, 4\], got \[2, 6, 4\]"):
        layer(q, v)
    with pytest.raises(ValueError, match=r"\[B=2, M=3, L=6\].*got \[2, 6, 3\]"):
        layer.forward_with_weights(v, q, torch.zeros(2, 6, 3))
    with pytest.raises(ValueError, match="glimpses >= 1"):
        BilinearAttention(5, 4, 2, glimpses=0)


def plain_mixer(mixer, z):
    part, pooling, mixed = mixer.attention.map, mixer.attention.pooling, []
    for own, sources, weights in zip(z.unbind(1), *mixer.edges(), strict=True):
        v, q = part.v_net(z[:, sources]).relu(), part.q_net(own).relu()
        odds = torch.einsum("xgyr,bkmr,blr->bgkml", part.h_mat, v, q).exp() * weights[:, None, None]
        attention = odds / odds.sum((2, 3, 4), keepdim=True)
        v, q = pooling.v_net(z[:, sources]).relu(), pooling.q_net(own).relu()
        joint = torch.einsum("bkmr,bgkml,blr->bgr", v, attention, q)
        message = mixer.out_proj(joint.flatten(1).unflatten(1, (-1, 3)).sum(2))
        mixed.append(mixer.norm(own + message[:, None]))
    return torch.stack(mixed, 1)


@given(B=SIZE, C=st.integers(2, 6), N=SIZE, k=SIZE, seed=st.integers(0, 99))
def test_the_mixer_is_its_formula_in_training(B, C, N, k, seed):
    mixer = BilinearGraphMixer(C, 8, k, tau_fw=2).double()
    z = torch.randn(B, C, N, 8, dtype=torch.float64, requires_grad=True)
    outputs = []
    for function in (BilinearGraphMixer.forward, plain_mixer):
        torch.manual_seed(seed)
        outputs.append(function(mixer, z))
    assert_same_with_gradients(*outputs, [z, *(p for p in mixer.parameters() if p.requires_grad)])


def test_the_mixer_evaluates_without_noise_and_hears_only_its_graph():
    mixer, z = BilinearGraphMixer(4, 8, k=1).eval(), torch.randn(2, 4, 3, 8)
    mixer.start_from(torch.eye(4).roll(1, dims=1))
    assert mixer.graph()[0].flatten().tolist() == [1, 2, 3, 0]
    changed = z.clone()
    changed[:, 2] = torch.randn(2, 3, 8)
    is_same = (mixer(z) == mixer(changed)).flatten(2).all(2).all(0)
    assert is_same.tolist() == [True, False, False, True]


def test_the_mixer_takes_one_channel_no_window_and_bfloat16():
    z = torch.randn(2, 3, 4, 8)
    assert_close(BilinearGraphMixer(1, 8)(z[:, :1]), torch.layer_norm(z[:, :1], [8]))
    mixer = BilinearGraphMixer(3, 8).eval()
    assert mixer(z[:0]).shape == (0, 3, 4, 8)
    with torch.autocast("cpu", torch.bfloat16):
        rough = mixer(z)
    assert_close(rough, mixer(z), atol=0.05, rtol=0)
