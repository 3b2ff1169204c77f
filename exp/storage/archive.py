"""Tensors and plain data in one file, which is checked when it is read, and runs no code."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from exp.storage.atomic import staged

FOLDER = 0x10  # a flag that no checksum covers. With it, torch leaves a tensor unfilled.


class Damaged(Exception):
    """The file is no whole archive of plain data."""


def write_archive(path: Path, content: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()  # torch's own writer hides a full disk behind an internal error
    torch.save(dict(content), buffer)
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(buffer.getbuffer())


def read_archive(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:  # torch does not compare the checksums
                is_whole = archive.testzip() is None
                is_whole &= not any(entry.external_attr & FOLDER for entry in archive.infolist())
            file.seek(0)
            content = is_whole and torch.load(file, map_location="cpu", weights_only=True)
        except MemoryError:
            raise
        except Exception as error:  # a damaged archive can fail in any part of the reader
            raise Damaged from error
    if not isinstance(content, dict):
        raise Damaged
    return content
