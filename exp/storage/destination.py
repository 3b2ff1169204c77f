"""The one rule for replacing a file: never an input, and otherwise only ours or one that was named.

A forecast or a report cannot carry a signature and stay plain. So a hidden list in its folder holds
the checksums of what we wrote there.
"""

import itertools
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from data_provider.download import checksum, named_path
from data_provider.errors import InputError, listing
from exp.config.options import FLAT, FROM_DATA
from exp.storage.atomic import check_writable, staged

LIST = ".graphmixer-outputs"

Inputs = Mapping[Path, str]  # each with what it is, in words


@dataclass(frozen=True)
class Destination:
    """Files that a command will write into one folder."""

    folder: Path
    names: Sequence[str]
    way_out: str  # to write them elsewhere, as the end of a sentence
    inputs: Inputs = field(default_factory=dict)
    is_named: bool = False  # by the user, to the letter
    is_listed: bool = True  # whether a later command may choose these names by itself
    proof: Callable[[Path], object] | None = None  # that a file is ours, where the list lacks it

    @property
    def path(self) -> Path:
        (name,) = self.names
        return self.folder / name

    def check(self) -> None:
        """Call it before any long work."""
        taken = [path for name in self.names if os.path.lexists(path := self.folder / name)]
        for path, (file, role) in itertools.product(taken, self.inputs.items()):
            if _is_part_of(path, file):
                raise InputError(
                    f"this would overwrite {path}, which is {role}. To keep it, {self.way_out}."
                )
        if foreign := [str(path) for path in taken if not self._may_replace(path)]:
            raise InputError(
                f"this would overwrite {listing(foreign)}, which graphmixer did not write, or "
                f"which has changed since. Nothing was written. Move that away, or {self.way_out}."
            )
        check_writable(self.folder)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A scratch folder to write the files in. They move into place when the block ends."""
        with staged(self.folder) as scratch:
            yield scratch
            self.check()  # again, since the work may have taken hours
            if self.is_listed:
                self._add_to_list(scratch)

    def _may_replace(self, path: Path) -> bool:
        if self.is_named:
            return not path.is_dir()
        if path.is_symlink() or not path.is_file():
            return False
        if known := self._list().get(path.name):
            return checksum(path) in known
        return bool(self.proof and self.proof(path))

    def _list(self) -> dict[str, list[str]]:
        try:
            content = json.loads((self.folder / LIST).read_bytes()) if self.is_listed else {}
            return {name: list(checksums) for name, checksums in content.items()}
        except (OSError, ValueError, AttributeError, TypeError):
            return {}

    def _add_to_list(self, scratch: Path) -> None:
        """Before the files move, and with the old ones too, so that a crash disowns neither."""
        known = {name: [checksum(scratch / name)] for name in self.names}
        for name in self.names:
            if not self.is_named and (self.folder / name).is_file():
                known[name].append(checksum(self.folder / name))
        with staged(self.folder) as beside:
            (beside / LIST).write_text(json.dumps(self._list() | known, indent=1), encoding="utf-8")


def input_files(options: Mapping[str, Any]) -> Inputs:
    """The files that a run's options name."""
    files = {}
    if options.get("data_path"):
        files[named_path(options.get("root_path"), options["data_path"])] = "the data"
    if options.get("config"):
        files[Path(options["config"]).expanduser()] = "the --config file"
    if (start := options.get("graph_start", FLAT)).lower() not in (FROM_DATA, FLAT):
        files[Path(start).expanduser()] = "the --graph_start file"
    return files


def is_same_file(one: Path, other: Path) -> bool:
    """Also through a link. A file that is gone, or out of reach, is no other file."""
    try:
        return one.samefile(other)
    except OSError:
        return False


def _is_part_of(path: Path, file: Path) -> bool:
    """An input may be a folder."""
    real = Path(os.path.realpath(path))
    return any(is_same_file(place, file) for place in (real, *real.parents))
