"""The public Python names of graphmixer."""

from typing import TYPE_CHECKING

from exp import __version__

if TYPE_CHECKING:
    from graphmixer.forecaster import Forecaster
    from layers.BilinearAttention import BilinearAttention
    from layers.BilinearMixer import BilinearGraphMixer
    from layers.GraphMixer import HierarchicalGraphMixer

__all__ = [
    "BilinearAttention",
    "BilinearGraphMixer",
    "Forecaster",
    "HierarchicalGraphMixer",
    "__version__",
]


def __getattr__(name: str) -> object:
    """Imported on first use, so that `graphmixer --help` does not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "Forecaster":
        from graphmixer.forecaster import Forecaster

        return Forecaster
    from layers.BilinearAttention import BilinearAttention
    from layers.BilinearMixer import BilinearGraphMixer
    from layers.GraphMixer import HierarchicalGraphMixer

    layers = (BilinearAttention, BilinearGraphMixer, HierarchicalGraphMixer)
    return next(layer for layer in layers if layer.__name__ == name)
