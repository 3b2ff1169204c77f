"""Each channel's patches attend to each neighbour's, with a softmax for every neighbour.

Scores are in bits, so the softmax is one of powers of two, which cost half as much as those of e.
The batch and the T channels that listen form one axis here, of R = B·T rows. A patch has a query
for each head.
"""

import math
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

LN2 = math.log(2)
SAFE_SUM = 2.0**40  # of a softmax's powers. Within it and its inverse, none has left the range.
KEEP = 4  # attention of more than this many times the input's size is computed again, not kept


class Neighbours:
    """The edges `[T, K]` and any `bias` of their scores, laid out once for up to `[B, C]` rows."""

    def __init__(
        self,
        sources: Tensor,
        weights: Tensor,
        bias: Tensor | None,
        size: tuple[int, int],
        dtype: torch.dtype,
    ) -> None:
        (T, K), (B, C) = sources.shape, size
        self.dtype = torch.float32 if dtype == torch.float16 else dtype  # for its range
        first_rows = torch.arange(B, device=sources.device)[:, None] * C
        self.rows = (first_rows + sources.flatten()).flatten()  # [R·K]
        # The backward pass divides by a weight, so none may be zero.
        lift = (torch.finfo(self.dtype).eps ** 2 - weights.detach()).clamp(min=0)
        self.weights = (weights + lift).to(self.dtype).view(T, 1, K, 1)
        self.bias = None if bias is None else bias.to(self.dtype)

    def attend(self, queries: Tensor, z: Tensor, added: Tensor | None = None) -> Tensor:
        """`[B, T, N, heads·D]`: the weighted mean of what `queries` hear from neighbours in `z`.

        `added` is `[B, T, K, N, D]`: what the patches gain along each edge.
        """
        rows = self.rows[: z.shape[0] * self.weights.numel()]
        dtype, shape = queries.dtype, queries.shape
        queries, z = (tensor.to(self.dtype).flatten(0, 1) for tensor in (queries, z))
        queries = queries.unflatten(2, (-1, z.shape[2])).flatten(1, 2)  # [R, N·heads, D]
        added = None if added is None else added.to(self.dtype).flatten(2, 3).flatten(0, 1)
        inputs, device = (queries, z, rows, self.weights, self.bias, added), z.device.type
        is_cast = torch.amp.is_autocast_available(device)
        with torch.autocast(device, enabled=False) if is_cast else nullcontext():
            if torch.is_grad_enabled() and is_eager():
                heard = _Attend.apply(*inputs)  # type: ignore[no-untyped-call]
            else:
                heard, _ = _attend(*inputs)
        return heard.view(shape).to(dtype)


def is_eager() -> bool:
    """Whether code runs as it is written. If it is being traced, no value may steer it."""
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
    return not (is_traced or torch._C._are_functorch_transforms_active())


def _attend(
    queries: Tensor,
    z: Tensor,
    rows: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    added: Tensor | None,
) -> tuple[Tensor, Tensor]:
    patches = _gather(z, rows, weights, added)
    attention = _attention(queries, patches, weights, bias)
    return attention.bmm(patches), attention


class _Attend(torch.autograd.Function):
    """Keeps its inputs, where autograd would keep K copies of them and each step of the softmax."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        heard, attention = _attend(*inputs)
        is_small = attention.numel() <= KEEP * heard.numel()
        ctx.save_for_backward(*inputs, attention if is_small else None)
        return heard

    @staticmethod
    def backward(ctx: Any, d_heard: Tensor) -> tuple[Tensor | None, ...]:
        queries, z, rows, weights, bias, added, attention = ctx.saved_tensors
        patches, d_heard = _gather(z, rows, weights, added), d_heard.contiguous()
        if attention is None or torch.is_grad_enabled():  # a second derivative needs its graph
            attention = _attention(queries, patches, weights, bias)
        product = _by_neighbour(d_heard.bmm(patches.mT).mul_(attention), weights)
        d_weights = product.sum(-1, keepdim=True) / weights  # [B, T, N·heads, K, 1]
        product.addcmul_(attention.view(product.shape), d_weights, value=-1)
        d_scores = product.view(attention.shape)  # but for a factor of ln 2
        d_bias = None if bias is None else product.sum(0) * LN2
        d_queries = d_scores.bmm(patches).mul_(LN2)
        del patches  # their gradient takes their place
        d_patches = attention.mT.bmm(d_heard).baddbmm_(d_scores.mT, queries, alpha=LN2)
        del attention, product, d_scores
        d_z = z.new_zeros(z.shape).flatten(1)
        d_z.index_add_(0, rows, d_patches.view(len(rows), d_z.shape[1]))
        d_weights, d_added = (
            d_weights.sum_to_size(weights.shape),
            None if added is None else d_patches,
        )
        return d_queries, d_z.view(z.shape), None, d_weights, d_bias, d_added


def _attention(queries: Tensor, patches: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    """`[R, N·heads, K·N]`: each neighbour's softmax, times its weight."""
    # Powers seldom need their largest taken out. Only a CPU can look at them without waiting.
    if queries.is_cpu and queries.numel() and is_eager():
        powers = _scores(queries, patches, weights, bias).exp2_()
        if _is_safe(sums := powers.sum(-1, keepdim=True)):
            scale = weights / sums
            attention = powers * scale if torch.is_grad_enabled() else powers.mul_(scale)
            return attention.flatten(3).flatten(0, 1)
    attention = (_scores(queries, patches, weights, bias) * LN2).softmax(-1) * weights
    return attention.flatten(3).flatten(0, 1)


def _scores(queries: Tensor, patches: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    scores = _by_neighbour(queries.bmm(patches.mT), weights)
    return scores if bias is None else scores.add_(bias)


def _is_safe(sums: Tensor) -> bool:
    low, high = sums.detach().aminmax()
    return low.item() > 1 / SAFE_SUM and high.item() < SAFE_SUM


def _gather(z: Tensor, rows: Tensor, weights: Tensor, added: Tensor | None) -> Tensor:
    """`[R, K·N, D]`. A gather along the first axis copies whole rows."""
    (_, N, D), K = z.shape, weights.shape[2]
    patches = z.flatten(1).index_select(0, rows).view(rows.shape[0] // K, K * N, D)
    return patches if added is None else patches.add_(added)


def _by_neighbour(scores: Tensor, weights: Tensor) -> Tensor:
    (R, queries, keys), (T, _, K, _) = scores.shape, weights.shape
    return scores.view(R // T, T, queries, K, keys // K)
