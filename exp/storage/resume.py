"""Where training stood after its last finished epoch, so that the same command can go on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from data_provider.log import log
from exp.storage.archive import Damaged, read_archive, write_archive
from exp.training.trainer import State


@dataclass(frozen=True)
class ResumeState:
    path: Path
    conditions: str  # what the state holds for, besides the options and the data in its path

    def read(self) -> State | None:
        try:
            stored = read_archive(self.path)
        except FileNotFoundError:
            return None
        except Damaged:
            stored = {}
        if stored.get("conditions") == self.conditions:
            return stored["state"]
        log.info(f"Starting anew: {self.path} is damaged, or is from other code or another device.")
        return None

    def part(self, number: int) -> Self:
        """For one of several models that are trained together."""
        return replace(self, path=self.path.with_suffix(f".{number}.pth").absolute())

    def write(self, state: State) -> None:
        write_archive(self.path, {"conditions": self.conditions, "state": state})
