"""A folder in which files are made before they move to their place."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """It has the rights of any new folder in `parent`, and goes when the block ends.

    tempfile's folders have mode 0o700. On Windows that is an access list for the owner alone,
    which a file inherits, and keeps when it moves out.
    """
    (folder := parent / f"{prefix}{secrets.token_hex(6)}").mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
