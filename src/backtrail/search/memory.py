"""Gives freed memory back to the system."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_freed_memory() -> None:
    """Trim glibc's pools.

    It keeps one for each thread, even an ended one, and writers start new threads.
    """
    if _GLIBC:
        _GLIBC.malloc_trim(0)
