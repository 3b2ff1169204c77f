"""What a checkpoint says about its training, read in a moment and without torch."""

import io
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from data_provider.download import checksum


@dataclass(frozen=True)
class Header:
    file: Path
    config: dict[str, Any]
    data: dict[str, Any]
    scaler: dict[str, list[float]]

    @classmethod
    def read(cls, file: Path) -> Self | None:
        """None if the file is damaged, or is no checkpoint."""
        try:
            with zipfile.ZipFile(file) as archive:
                (entry,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
                stored = _WithoutTensors(io.BytesIO(archive.read(entry))).load()
            header = cls(file, *(dict(stored[key]) for key in ("config", "data", "scaler")))
            is_ours = "format_version" in stored and {"name", "checksum"} <= header.data.keys()
        except Exception:  # a damaged archive can fail in any part of the reader
            return None
        return header if is_ours else None

    @property
    def source(self) -> Path | None:
        """Where the training file was. A DataFrame, the demo and a benchmark have no such place."""
        name = self.config.get("data_path")
        return Path(self.config.get("root_path") or "", name) if name else None

    def was_trained_on(self, file: Path) -> bool:
        """Whether `file` has the very content that the model learned from."""
        return file.is_file() and checksum(file) == self.data["checksum"]


class _WithoutTensors(pickle.Unpickler):
    """Imports nothing, so it runs no code. All but plain data comes out as None."""

    def find_class(self, module: str, name: str) -> Any:
        return lambda *_: None

    def persistent_load(self, pid: Any) -> None:
        return None
