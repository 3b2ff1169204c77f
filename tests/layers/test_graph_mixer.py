from functools import partial

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch.testing import assert_close

from benchmarks.layer import peak_bytes
from graphmixer import BilinearGraphMixer, HierarchicalGraphMixer
from layers import GraphMixer

cuda = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
)
shapes = st.tuples(st.integers(1, 4), st.integers(1, 9), st.integers(1, 6), st.integers(4, 19))


def randomised(layer):
    for name, parameter in layer.named_parameters():
        spread = 1 if name == "A" else parameter.shape[-1] ** -0.5
        torch.nn.init.normal_(parameter, std=spread)
    return layer


def output_and_gradients(layer, z, seed):
    z = z.clone().requires_grad_()
    layer.zero_grad()
    torch.manual_seed(seed)
    output = layer(z)
    output.backward(torch.randn_like(z))
    gradients = {
        name: torch.zeros_like(p) if p.grad is None else p.grad
        for name, p in layer.named_parameters()
    }
    return {"output": output, "input": z.grad, **gradients}


def plain(layer, z, added=0):
    """Evaluation, as docs/layer.md first states it: every neighbour is projected."""
    (_, C, N, _), T, heads = z.shape, layer.n_target, layer.heads
    is_self = torch.eye(C, dtype=torch.bool)[-T:]
    scores, sources = (layer.A * layer.logit_scale).masked_fill(is_self, -torch.inf).topk(layer.k)
    own = z[:, -T:]
    theirs = z[:, sources] + added
    q, k, v = layer.q_proj(own), layer.k_proj(theirs), layer.v_proj(theirs)
    q, k, v = (each.unflatten(-1, (heads, -1)) for each in (q, k, v))
    logits = torch.einsum("bcnhd,bckmhd->bckhnm", q, k) / q.shape[-1] ** 0.5
    if (most := layer.max_lag) is not None:
        lags = (torch.arange(N)[:, None] - torch.arange(N)).clamp(-most, most) + most
        bias = layer.edge_bias[torch.arange(T)[:, None], sources][:, :, None] + layer.head_bias
        logits = logits + layer.logit_scale * bias[..., lags]
    weights = (scores / layer.tau_fw).softmax(-1)
    heard = torch.einsum("ck,bckhnm,bckmhd->bcnhd", weights, logits.softmax(-1), v)
    gate = layer.se(own.mean(2, keepdim=True)) if layer.gate else 1
    return layer.norm(own + gate * layer.out_proj(heard.flatten(3)))


@given(
    shape=st.tuples(st.integers(1, 3), st.integers(2, 6), st.integers(1, 6), st.just(12)),
    heads=st.sampled_from([1, 2, 3]),
    max_lag=st.sampled_from([None, 0, 2, 9]),
    targets=st.integers(1, 6),
)
def test_heads_lags_and_targets_give_their_formula_and_its_gradients(
    shape, heads, max_lag, targets
):
    torch.manual_seed(0)
    more = {"heads": heads, "max_lag": max_lag, "n_target": min(targets, shape[1])}
    layer = HierarchicalGraphMixer(shape[1], 12, 3, 1.0, 1.0, logit_scale=2.0, **more)
    layer, z = randomised(layer).double().eval(), torch.randn(shape).double().requires_grad_()
    ours, expected = layer(z), plain(layer, z)
    assert_close(ours, expected)
    inputs, slope = [z, *(p for p in layer.parameters() if p.requires_grad)], torch.randn_like(ours)
    assert_close(*(torch.autograd.grad(each, inputs, slope) for each in (ours, expected)))


@pytest.mark.parametrize("piece", [1 << 20, 64])
def test_edge_patches_are_added_to_the_sources_and_get_their_gradient(monkeypatch, piece):
    monkeypatch.setattr(GraphMixer, "PIECE_ELEMENTS", piece)
    layer = randomised(HierarchicalGraphMixer(5, 4, 2, max_lag=1)).double().eval()
    z, added = (torch.randn(7, 5, *k, 3, 4).double().requires_grad_() for k in ((), (2,)))
    ours, expected = layer(z, lambda sources, columns: added), plain(layer, z, added)
    assert_close(ours, expected)
    assert_close(*(torch.autograd.grad(each, [z, added], z) for each in (ours, expected)))
    with torch.no_grad():
        assert_close(layer(z, lambda sources, columns: added), expected)


@pytest.mark.parametrize("kind", [HierarchicalGraphMixer, BilinearGraphMixer])
def test_a_muted_edge_gives_its_target_the_usual_patches_and_changes_no_other(kind):
    layer, z, usual = randomised(kind(3, 8)).eval(), torch.randn(4, 3, 2, 8), torch.randn(3, 2, 8)
    with layer.without(torch.tensor([-3]), usual):
        muted = layer(z)
    assert_close(muted[:, :2], layer(z)[:, :2])
    z[:, 0] = usual[0]
    assert_close(muted[:, 2], layer(z)[:, 2])


def test_a_bias_by_lag_starts_out_hearing_the_patch_of_the_same_time():
    layer, z = HierarchicalGraphMixer(2, 8, max_lag=2).eval(), torch.randn(4, 2, 6, 8)
    changes = (layer(z + (torch.arange(12).view(2, 6, 1) == 3)) - layer(z))[:, 1].abs().mean((0, 2))
    assert changes.argmax() == 3 and changes[3] > 5 * changes.median()


@pytest.mark.parametrize("device", ["cpu", cuda])
@given(
    shape=shapes,
    k=st.integers(0, 10),
    taus=st.tuples(st.floats(0.1, 2), st.floats(0.5, 5)),
    seed=st.integers(0, 1000),
)
@example(shape=(2, 1, 3, 8), k=5, taus=(0.3, 3.0), seed=0)
@example(shape=(2, 3, 1, 7), k=5, taus=(0.3, 3.0), seed=0)
@example(shape=(4, 21, 12, 64), k=5, taus=(0.3, 3.0), seed=0)
def test_training_agrees_with_the_reference(reference_class, device, shape, k, taus, seed):
    torch.manual_seed(seed)
    _, C, _, D = shape
    reference = randomised(reference_class(C, D, k, *taus)).to(device)
    layer = HierarchicalGraphMixer(C, D, k, *taus).to(device)
    layer.load_state_dict(reference.state_dict())
    z = torch.randn(shape, device=device)
    ours, theirs = (output_and_gradients(each, z, seed) for each in (layer, reference))
    assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_one_seed_gives_the_reference_its_initial_weights(reference_class):
    states = []
    for make in (HierarchicalGraphMixer, reference_class):
        torch.manual_seed(3)
        states.append(make(5, 12).state_dict())
    assert_close(*states, atol=0, rtol=0)


@given(shape=shapes.filter(lambda shape: shape[1] > 1), k=st.integers(1, 10), gate=st.booleans())
def test_folded_projections_equal_the_plain_formula_in_float64(shape, k, gate):
    _, C, _, D = shape
    layer = HierarchicalGraphMixer(C, D, k, gate=gate, logit_scale=2.5)
    layer = randomised(layer).double().eval()
    z = torch.randn(shape, dtype=torch.float64)
    assert_close(layer(z), plain(layer, z), atol=1e-10, rtol=1e-10)


def test_a_batch_in_pieces_equals_the_batch_in_one(monkeypatch):
    layer, z = randomised(HierarchicalGraphMixer(4, 8, k=2)), torch.randn(7, 4, 3, 8)
    whole = output_and_gradients(layer, z, seed=1)
    monkeypatch.setattr(GraphMixer, "PIECE_ELEMENTS", 3 * 4 * 2 * 3 * 8)  # three windows
    assert_close(output_and_gradients(layer, z, seed=1), whole)
    with torch.no_grad():
        assert_close(layer.eval()(z), plain(layer, z))


@pytest.mark.parametrize("size", [1, 30])  # the larger one overflows a softmax that is not shifted
@pytest.mark.parametrize("shape", [(2, 4, 3, 8), (2, 4, 9, 4)])  # attention kept, and recomputed
def test_first_and_second_derivatives_are_those_of_the_plain_formula(shape, size):
    layer = randomised(HierarchicalGraphMixer(4, shape[3], k=2)).double().eval()
    z, direction = torch.randn(2, *shape, dtype=torch.float64)
    z, weight = (size * z).requires_grad_(), layer.q_proj.weight

    def derivatives(forward):
        first = torch.autograd.grad(forward(z), (z, weight), direction)
        (slope,) = torch.autograd.grad(forward(z), z, direction, create_graph=True)
        return first, torch.autograd.grad(slope.square().sum(), (z, weight))

    assert_close(derivatives(layer), derivatives(lambda z: plain(layer, z)))


def test_an_edge_whose_weight_underflows_keeps_the_references_gradient(reference_class):
    reference, layer = (
        randomised(reference_class(4, 8, 3, 0.01)),
        HierarchicalGraphMixer(4, 8, 3, 0.01),
    )
    layer.load_state_dict(reference.state_dict())
    z = torch.randn(2, 4, 3, 8)
    ours, theirs = (output_and_gradients(each, z, seed=0) for each in (layer, reference))
    assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_a_held_graph_is_let_go_afterwards():
    layer, z = randomised(HierarchicalGraphMixer(6, 8, k=2)).eval(), torch.randn(2, 6, 3, 8)
    before = layer(z)
    with layer.graph_held():
        layer.A.data.neg_()
        assert torch.equal(layer(z), before)
    assert_close(layer(z), plain(layer, z))


@pytest.mark.filterwarnings("ignore")
def test_it_works_under_torch_func_and_tracing_and_on_the_meta_device():
    layer, z = randomised(HierarchicalGraphMixer(4, 8, k=2)).eval(), torch.randn(2, 4, 3, 8)
    ours, theirs = (
        torch.func.grad(lambda z, f=f: f(z)[..., 0].sum())(z)
        for f in (layer, partial(plain, layer))
    )
    assert_close(ours, theirs)
    with torch.no_grad():
        assert_close(torch.func.vmap(layer)(z[:, None])[:, 0], layer(z))
        assert_close(torch.jit.trace(layer, z)(30 * z), layer(30 * z), atol=1e-3, rtol=0)
    assert layer.to("meta")(z.to("meta")).shape == z.shape


def test_it_exports_with_a_free_batch_size():
    layer, z = randomised(HierarchicalGraphMixer(4, 8, k=2)).eval(), torch.randn(5, 4, 3, 8)
    free = ({0: torch.export.Dim("B")},)
    assert_close(torch.export.export(layer, (z[:2],), dynamic_shapes=free).module()(z), layer(z))


def test_training_needs_under_half_the_references_memory(reference_class):
    z = torch.randn(32, 21, 12, 64)
    ours, theirs = (
        peak_bytes(make(21, 64), z) for make in (HierarchicalGraphMixer, reference_class)
    )
    assert ours < 0.5 * theirs


def test_evaluation_is_free_of_noise_and_of_the_batch():
    layer, z = randomised(HierarchicalGraphMixer(9, 8, k=2)).eval(), torch.randn(5, 9, 3, 8)
    state = torch.get_rng_state()
    together = layer(z)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.equal(layer(z), together)
    assert_close(torch.cat([layer(window[None]) for window in z]), together)


def test_a_channel_hears_the_neighbours_that_graph_reports_and_no_others():
    layer = randomised(HierarchicalGraphMixer(7, 8, k=2, tau_fw=3)).eval()
    z = torch.randn(1, 7, 3, 8, requires_grad=True)
    sources, weights = layer.graph()
    assert_close(weights.sum(1), torch.ones(7))
    assert (weights[:, 0] >= weights[:, 1]).all()
    for target in range(7):
        (gradient,) = torch.autograd.grad(layer(z)[0, target, :, 0].sum(), z)
        heard = gradient.abs().sum((0, 2, 3)).nonzero().flatten().tolist()
        assert heard == sorted([target, *sources[target].tolist()])


@pytest.mark.parametrize(("channels", "gate"), [(1, False), (1, True), (4, False), (4, True)])
def test_every_trainable_parameter_gets_a_gradient(channels, gate):
    layer = HierarchicalGraphMixer(channels, 8, gate=gate)
    layer(torch.randn(2, channels, 3, 8)).sum().backward()
    assert all((p.grad is not None) == p.requires_grad for p in layer.parameters())
    assert layer.se[0].weight.requires_grad == (gate and channels > 1)


def test_non_contiguous_input_gives_the_same():
    layer = randomised(HierarchicalGraphMixer(4, 7))
    z = torch.randn(7, 3, 4, 4).permute(3, 2, 1, 0)[::2]
    assert not z.is_contiguous()
    assert_close(layer.eval()(z), layer(z.contiguous()))


@pytest.mark.filterwarnings("ignore:Initializing zero-element")
@pytest.mark.parametrize("shape", [(0, 3, 2, 8), (2, 3, 2, 1), (2, 3, 2, 3)])
def test_an_empty_batch_and_tiny_widths_keep_their_shape(shape):
    assert HierarchicalGraphMixer(3, shape[3])(torch.randn(shape)).shape == shape


@pytest.mark.parametrize("device", ["cpu", cuda])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_bfloat16_autocast_stays_close_and_keeps_the_type(device, dtype):
    layer = randomised(HierarchicalGraphMixer(6, 16)).to(device).eval()
    z = torch.randn(3, 6, 4, 16, device=device).to(dtype)
    with torch.autocast(device, torch.bfloat16):
        output = layer(z)
    assert output.dtype == dtype
    assert_close(output.float(), layer(z.float()), atol=0.05, rtol=0.05)
    output.float().square().sum().backward()
    assert layer.A.grad.isfinite().all() and layer.A.grad.any()


@pytest.mark.parametrize("shape", [(4, 3, 8), (2, 5, 3, 8), (2, 4, 3, 9)])
def test_a_wrong_shape_says_what_was_expected(shape):
    with pytest.raises(ValueError, match=r"expected .*\[B, C=4, N, D=8\], got \["):
        HierarchicalGraphMixer(4, 8)(torch.zeros(shape))


@pytest.mark.parametrize(
    "bad", [{"n_channel": 0}, {"k": -1}, {"tau_fw": 0}, {"tau_bw": -1}, {"dim": 3, "gate": True}]
)
def test_an_impossible_argument_is_named(bad):
    with pytest.raises(ValueError, match=f"expected {next(iter(bad))} >"):
        HierarchicalGraphMixer(**{"n_channel": 4, "dim": 8} | bad)


def test_a_short_list_gives_what_all_pairs_give_with_no_other_edge():
    short, full = (HierarchicalGraphMixer(9, 8, 2, max_lag=1, n_candidate=n) for n in (4, None))
    lists = short.candidates.copy_(
        randomised(full).A.data.fill_diagonal_(-9).topk(4).indices.flip(1)
    )
    own = {
        name: full.state_dict()[name][torch.arange(9)[:, None], lists]
        for name in ("A", "edge_bias")
    }
    short.load_state_dict(full.state_dict() | own | {"candidates": lists})
    z = torch.randn(2, 9, 3, 8)
    assert_close(short.eval()(z), full.eval()(z))
    assert (short.train().edges()[0][..., None] == lists[:, None]).any(2).all()
