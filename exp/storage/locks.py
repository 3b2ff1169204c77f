"""One process at a time writes to a run's folders."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from data_provider.log import log
from exp.storage.atomic import SCRATCH, check_writable, naming_a_full_disk

LOCK = ".lock"


@contextmanager
def locked(*folders: Path) -> Iterator[None]:
    """Wait until no other process has them, and clear what a killed one left."""
    for folder in folders:
        check_writable(folder)
    with ExitStack() as stack:
        for folder in {folder.resolve(): folder for folder in folders}.values():
            try:
                stack.enter_context(_locked(folder, wait=False))
            except Timeout:
                log.info(
                    f"Another run with the same options is writing to {folder}. Waiting for it."
                )
                stack.enter_context(_locked(folder, wait=True))
            for scratch in folder.glob(f"{SCRATCH}*"):
                shutil.rmtree(scratch, ignore_errors=True)
        yield


def remove_unless_locked(*files: Path) -> None:
    for file in filter(Path.exists, files):
        with suppress(Timeout), _locked(file.parent, wait=False):
            file.unlink(missing_ok=True)


@contextmanager
def _locked(folder: Path, *, wait: bool) -> Iterator[None]:
    new = [folder, *(parent for parent in folder.parents if not parent.exists())]
    lock = FileLock(folder / LOCK)
    with naming_a_full_disk(folder):
        lock.acquire(blocking=wait)
    try:
        yield
    finally:
        with suppress(OSError):  # whoever waits for the lock notices, and makes it anew
            (folder / LOCK).unlink()
            for path in new:
                path.rmdir()  # if nothing was written
        lock.release()
