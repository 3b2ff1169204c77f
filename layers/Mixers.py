"""The mixers that a model's options ask for."""

from typing import Any

from torch import nn

from layers.BilinearMixer import BilinearGraphMixer
from layers.GraphMixer import HierarchicalGraphMixer

MIXERS: dict[str, type[HierarchicalGraphMixer | BilinearGraphMixer]] = {
    "attention": HierarchicalGraphMixer,
    "bilinear": BilinearGraphMixer,
}


def mixers(n_channel: int, configs: Any) -> nn.ModuleList:
    """One per layer, all on one graph. Options that TSlib lacks are read with a default."""
    kind = getattr(configs, "mixer", "attention") if n_channel > 1 else "none"
    if kind == "none":
        return nn.ModuleList(nn.Identity() for _ in range(configs.e_layers))
    layers = [
        MIXERS[kind](
            n_channel,
            configs.d_model,
            k=getattr(configs, "neighbors", 5),
            tau_fw=getattr(configs, "tau_fw", 0.3),
            tau_bw=getattr(configs, "tau_bw", 3.0),
            logit_scale=getattr(configs, "graph_lr", 0.05) / configs.learning_rate,
        )
        for _ in range(configs.e_layers)
    ]
    for mixer in layers:
        mixer.A = layers[0].A
        zeroed(mixer.out_proj)
    return nn.ModuleList(layers)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """A branch that starts at zero adds nothing until training finds a use for it."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
