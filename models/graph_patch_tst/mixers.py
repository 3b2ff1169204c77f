"""The mixers that `--mixer` names."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from layers.BilinearMixer import BilinearGraphMixer
from layers.GraphMixer import HierarchicalGraphMixer
from layers.Zeroed import zeroed
from models.closed_form.candidates import shortlist

Option = Callable[[str], Any]  # gives the value of one of the model's own flags
MAX_LAG = 3  # of the bias by lag, in patches


def mixers(
    n_channel: int, count: int, configs: Any, option: Option, outside: int = 0, **attention: Any
) -> nn.ModuleList:
    """All on one graph. `attention` has further arguments of the attention mixer.

    The first channels, which are `outside` the window, are candidates of every target.
    """
    if n_channel == 1 or option("mixer") == "none" or not option("neighbors"):
        return nn.ModuleList(nn.Identity() for _ in range(count))
    is_bilinear = option("mixer") == "bilinear"
    kind: Any = BilinearGraphMixer if is_bilinear else partial(HierarchicalGraphMixer, **attention)
    edges = option("neighbors"), option("tau_fw"), option("tau_bw")
    most = option("candidates") or n_channel
    more = {
        "logit_scale": option("graph_lr") / configs.learning_rate,
        "n_candidate": outside + max(most, option("neighbors")),
    }
    layers = [kind(n_channel, configs.d_model, *edges, **more) for _ in range(count)]
    for mixer in layers:
        mixer.A = layers[0].A
        zeroed(mixer.out_proj)
    return nn.ModuleList(layers)


def choose_candidates(
    layers: Any, rows: Tensor, known: Sequence[tuple[int, int, float]] = ()
) -> Tensor | None:
    """If the mixers' graph has a short list, fill it. Gives `[C, M]` sources in `rows` `[T, C]`."""
    if (graph := layers[0]).candidates is None:
        return None
    C, outside = rows.shape[1], graph.n_channel - rows.shape[1]
    inside = [(i - outside, j - outside, w) for i, j, w in known if min(i, j) >= outside]
    found = shortlist(rows, graph.candidates.shape[1] - outside, inside)
    lists = torch.cat([torch.arange(outside).expand(C, -1), found + outside], dim=1)
    for mixer in layers:
        mixer.candidates[-C:] = lists[-graph.n_target :]
    return found
