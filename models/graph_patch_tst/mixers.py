"""The mixers that `--mixer` names."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn

from layers.BilinearMixer import BilinearGraphMixer
from layers.GraphMixer import HierarchicalGraphMixer
from layers.Zeroed import zeroed

Option = Callable[[str], Any]  # gives the value of one of the model's own flags


def mixers(
    n_channel: int, count: int, configs: Any, option: Option, **attention: Any
) -> nn.ModuleList:
    """All on one graph. `attention` has further arguments of the attention mixer."""
    if n_channel == 1 or option("mixer") == "none":
        return nn.ModuleList(nn.Identity() for _ in range(count))
    is_bilinear = option("mixer") == "bilinear"
    kind: Any = BilinearGraphMixer if is_bilinear else partial(HierarchicalGraphMixer, **attention)
    edges = option("neighbors"), option("tau_fw"), option("tau_bw")
    scale = option("graph_lr") / configs.learning_rate
    layers = [kind(n_channel, configs.d_model, *edges, logit_scale=scale) for _ in range(count)]
    for mixer in layers:
        mixer.A = layers[0].A
        zeroed(mixer.out_proj)
    return nn.ModuleList(layers)
