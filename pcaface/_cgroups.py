"""The limits that Linux's control groups put on this process, as in a container or a batch job.

Groups form a tree of folders, and a process is bound by its own group and by every group above it.
Version 1 has a tree for each controller, such as "cpu" or "memory". Version 2 has one for them all.
"""

import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PROCESS = Path("/proc/self")


def cpu_quota() -> float:
    """How many processors' worth of time the process may use; infinite if there is no limit."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if period:
                quotas.append(quota / period)
    return min(quotas)


def memory_limit() -> float:
    """How many bytes the process may use; infinite if there is no limit."""
    limits = [math.inf]
    for group in _groups("memory"):
        limits += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def _groups(controller: str) -> Iterator[Path]:
    """The folder of the process's group, and of each group above it that the process can see."""
    if sys.platform != "linux":
        return
    own: dict[str, Path] = {}  # by controller; version 2 names none
    for names, path in re.findall(r"^\d+:(.*?):(.*)$", _read(PROCESS / "cgroup"), re.MULTILINE):
        own |= dict.fromkeys(names.split(","), Path(path))
    for line in _read(PROCESS / "mountinfo").splitlines():
        mount, _, system = (part.split(" ") for part in line.partition(" - "))
        if system[0] == "cgroup2" and "" in own:
            group = own[""]
        elif system[0] == "cgroup" and controller in system[-1].split(",") and controller in own:
            group = own[controller]
        else:
            continue
        # A container is shown only its own branch of the tree: `top` is mounted at `folder`.
        top, folder = (Path(_unescaped(field)) for field in mount[3:5])
        is_below = group.is_relative_to(top) and ".." not in group.parts
        below = group.relative_to(top) if is_below else Path()
        yield from (folder / part for part in (below, *below.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """The numbers in these files. "max" and -1, which mean no limit, are left out."""
    return [int(word) for name in names for word in _read(group / name).split() if word.isdecimal()]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _unescaped(field: str) -> str:
    """mountinfo writes a space or a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)
