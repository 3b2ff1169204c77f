"""Settings for a process that is ours alone. Importing graphmixer never makes them."""

import atexit
import ctypes
import gc
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
MEGABYTE = 1 << 20


def tune_process() -> None:
    # The collector would go through torch's million objects as they load, and again at the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Huge pages for torch's large tensors, where Linux offers them: far fewer faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # glibc hands large blocks back at once, and each training step then faults them in again.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # No higher: aligned blocks leave holes in the heap, and larger ones can fill the memory.
        mallopt(M_MMAP_THRESHOLD, 32 * MEGABYTE)
        mallopt(M_TRIM_THRESHOLD, 1024 * MEGABYTE)
