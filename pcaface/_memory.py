"""Refuse a job that cannot fit in memory before it starts, rather than be killed during it."""

import os
from contextlib import suppress

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
ALWAYS_FITS = 2**26  # bytes; smaller jobs do not pay for asking the system


def memory_size() -> float:
    """The bytes of memory in this machine or its container; infinite if the system will not say."""
    sizes = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in CONTAINER_LIMITS:
        with suppress(ValueError, OSError), open(path) as file:  # noqa: PTH123
            sizes.append(int(file.read()))
    return min(sizes)


def require_memory(doubles: float, job: str, advice: str = "") -> None:
    """Raise MemoryError if `job` needs more float64 numbers than the machine can hold."""
    if 8 * doubles > ALWAYS_FITS and 8 * doubles > (size := memory_size()):
        raise MemoryError(
            f"{job} takes {8 * doubles / 1e9:,.1f} GB, and this machine has {size / 1e9:,.1f} GB"
            + (f": {advice}" if advice else "")
        )
