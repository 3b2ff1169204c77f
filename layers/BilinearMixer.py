"""Bilinear attention across channels, along a sparse learned graph."""

from torch import Tensor, nn

from layers.BilinearAttention import BilinearAttention
from layers.ChannelGraph import ChannelGraph, EdgePatches


class BilinearGraphMixer(ChannelGraph):
    """Each channel pools the pairs of its own patches with its neighbours', and adds the result.

    Maps `[B, C, N, D]` to the same shape. The other arguments are `HierarchicalGraphMixer`'s.

    Args:
        glimpses: G, the number of attention maps.
    """

    def __init__(
        self,
        n_channel: int,
        dim: int,
        k: int = 5,
        tau_fw: float = 0.3,
        tau_bw: float = 3.0,
        *,
        glimpses: int = 2,
        logit_scale: float = 1.0,
        n_candidate: int | None = None,
    ) -> None:
        super().__init__(n_channel, dim, k, tau_fw, tau_bw, logit_scale, n_candidate=n_candidate)
        h_dim = -(-dim // 3)  # so that the parts work at about the width of a patch
        self.attention = BilinearAttention(dim, dim, h_dim, glimpses)
        self.out_proj = nn.Linear(glimpses * h_dim, dim)

        self.attention.map.h_bias.requires_grad_(False)  # softmax ignores it
        self._end_with_norm()

    def _mix(self, z: Tensor, edge_patches: EdgePatches | None) -> Tensor:
        (B, C, N, _), (sources, weights) = z.shape, self.edges()
        part, pooling = self.attention.map, self.attention.pooling

        added = edge_patches(sources, self._columns(sources)) if edge_patches else None

        def theirs(project: nn.Module) -> Tensor:
            if added is None:  # projected once, however many listen
                heard = project(z).relu_().index_select(1, sources.flatten())  # [B, C·K, N, width]
            else:
                heard = project(z[:, sources] + added).relu_()
            return heard.reshape(B * C, self.k * N, heard.shape[-1])

        own = z.flatten(0, 1)  # [B·C, N, D]
        logits = part(theirs(part.v_net), part.q_net(own).relu_()).mT  # [B·C, G, N, K·N]
        # One softmax covers all pairs, so an edge's weight is the prior of its neighbour's pairs.
        prior = (weights + 1e-12).log().repeat_interleave(N, dim=1)[:, None, None]  # [C, 1, 1, K·N]
        logits = logits.unflatten(0, (B, C)) + prior.to(logits.dtype)
        attention = logits.flatten(3).softmax(3).view(B * C, *logits.shape[2:]).mT
        pooled = pooling(theirs(pooling.v_net), pooling.q_net(own).relu_(), attention)
        message = self.out_proj(pooled.flatten(1)).view(B, C, 1, self.dim)
        return self.norm(z + message).to(z.dtype)
