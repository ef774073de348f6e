"""Gives freed memory back to the system."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_freed_memory() -> None:
    """glibc keeps a pool for each thread, also once it has ended, and writers start new threads."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
