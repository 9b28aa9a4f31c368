"""Refuse a job that cannot fit in memory before it starts, rather than be killed during it."""

import math
import os
import sys

from pcaface._cgroups import memory_limit

ALWAYS_FITS = 2**26  # bytes; smaller jobs do not pay for asking the system


def memory_size() -> float:
    """The bytes of memory in this machine or its container; infinite if the system will not say."""
    return min(_installed_memory(), memory_limit())


def _installed_memory() -> float:
    if sys.platform == "win32":
        import ctypes

        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own size, then the total memory
        return status[1] if ctypes.windll.kernel32.GlobalMemoryStatusEx(status) else math.inf
    try:
        pages = os.sysconf("SC_PHYS_PAGES")
    except AttributeError, ValueError, OSError:
        return math.inf
    return pages * os.sysconf("SC_PAGE_SIZE") if pages > 0 else math.inf


def require_memory(doubles: float, job: str, advice: str = "") -> None:
    """Raise MemoryError if `job` needs more float64 numbers than the machine can hold."""
    if 8 * doubles > ALWAYS_FITS and 8 * doubles > (size := memory_size()):
        raise MemoryError(
            f"{job} takes {8 * doubles / 1e9:,.1f} GB, and this machine has {size / 1e9:,.1f} GB"
            + (f": {advice}" if advice else "")
        )
