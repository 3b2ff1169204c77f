"""Files appear whole or not at all."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from data_provider.errors import InputError
from data_provider.scratch import scratch_folder

SCRATCH = ".partial-"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` if the block ends well, or else vanish."""
    with naming_a_full_disk(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        near = folder if folder.is_dir() else folder.parent  # the same disk, and writable
        with scratch_folder(near, SCRATCH) as scratch:
            yield scratch
            # A JSON record says that the rest is there, so it goes last.
            files = sorted(scratch.iterdir(), key=lambda file: file.suffix == ".json")
            for file in files:
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
            folder.mkdir(exist_ok=True)
            for file in files:
                file.replace(folder / file.name)


@contextmanager
def naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        reason = os.strerror(error.errno or 0)
        advice = "What was there is whole. Make room, and run the same command again"
        place = str(folder if folder.name else folder.absolute())
        raise OSError(error.errno, f"{reason}. {advice}", place) from error


def check_writable(folder: Path) -> None:
    """Find out now, and not after training, whether files can be made in `folder`."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"cannot write to {folder} ({nearest}: {error.strerror}). Run from a folder that you "
            "can write to; --checkpoints moves the checkpoints, and --output the other files."
        ) from None
