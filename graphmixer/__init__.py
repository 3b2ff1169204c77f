"""The public Python names of graphmixer."""

from typing import TYPE_CHECKING

from exp.version import __version__

if TYPE_CHECKING:
    from layers.BilinearAttention import BilinearAttention
    from layers.BilinearMixer import BilinearGraphMixer
    from layers.GraphMixer import HierarchicalGraphMixer

__all__ = ["BilinearAttention", "BilinearGraphMixer", "HierarchicalGraphMixer", "__version__"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Imported on first use, so that `graphmixer --help` does not wait for torch.
    from layers.BilinearAttention import BilinearAttention
    from layers.BilinearMixer import BilinearGraphMixer
    from layers.GraphMixer import HierarchicalGraphMixer

    layers = (BilinearAttention, BilinearGraphMixer, HierarchicalGraphMixer)
    return next(layer for layer in layers if layer.__name__ == name)
