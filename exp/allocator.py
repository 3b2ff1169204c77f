"""The command line's own process keeps the memory that it frees."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
MEGABYTE = 1 << 20


def keep_freed_memory() -> None:
    """glibc hands large blocks back at once, and each training step then faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 1024 * MEGABYTE)
        mallopt(M_TRIM_THRESHOLD, 2047 * MEGABYTE)
