"""The public Python names of graphmixer."""

from typing import TYPE_CHECKING

from exp.version import __version__

if TYPE_CHECKING:
    from layers.GraphMixer import HierarchicalGraphMixer

__all__ = ["HierarchicalGraphMixer", "__version__"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `graphmixer --help` does not wait for torch.
    if name == "HierarchicalGraphMixer":
        from layers.GraphMixer import HierarchicalGraphMixer

        return HierarchicalGraphMixer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
