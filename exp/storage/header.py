"""What a checkpoint says about its training, read in a moment and without torch."""

import io
import pickle
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from data_provider.download import checksum
from exp.config.options import Config


@dataclass(frozen=True)
class Header:
    file: Path
    config: dict[str, Any]
    data: dict[str, Any]
    scaler: dict[str, list[float]]
    chosen: Sequence[str] = ()  # the options that were left to the data

    @classmethod
    def read(cls, file: Path) -> Self | None:
        """None if the file is damaged, or is no checkpoint."""
        try:
            with zipfile.ZipFile(file) as archive:
                (entry,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
                stored = _WithoutTensors(io.BytesIO(archive.read(entry))).load()
            config, data, scaler = (dict(stored[key]) for key in ("config", "data", "scaler"))
            header = cls(file, config, data, scaler, stored.get("chosen", ()))
            is_ours = "format_version" in stored and {"name", "checksum"} <= header.data.keys()
        except Exception:  # a damaged archive can fail in any part of the reader
            return None
        return header if is_ours else None

    @property
    def source(self) -> Path | None:
        """Where the training file was. A DataFrame, the demo and a benchmark have no such place."""
        name = self.config.get("data_path")
        return Path(self.config.get("root_path") or "", name) if name else None

    @property
    def has_usual_lookback(self) -> bool:
        """Whether it is the one that a command without --seq_len gets."""
        return "seq_len" in self.chosen or self.config.get("seq_len") == Config.seq_len

    def was_trained_on(self, file: Path) -> bool:
        """Whether `file` has the very content that the model learned from."""
        return file.is_file() and checksum(file) == self.data["checksum"]


class _WithoutTensors(pickle.Unpickler):
    """Imports nothing, so it runs no code. All but plain data comes out as None."""

    def find_class(self, module: str, name: str) -> Any:
        return lambda *_: None

    def persistent_load(self, pid: Any) -> None:
        return None
