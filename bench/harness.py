"""Time each contender of a case in a process of its own, so that no thread pool meets another."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

OURS = "pcaface"
SECONDS = 0.4  # spent repeating a call after the first
MIN_REPEATS = 3  # of a call that is shorter than that
TOO_SLOW_TO_REPEAT = 5  # seconds
SETTLE_SECONDS = 0.15  # OpenBLAS's threads spin for a while after preparing the data

Contender = Callable[..., Callable[[], Any]]  # takes the data, and returns the call to time


@dataclass(frozen=True)
class Case:
    """One row of a table."""

    name: str
    data: Callable[[], tuple[Any, ...]]
    contenders: dict[str, Contender]
    error: Callable[..., float]  # takes our result and the data
    limit: float  # on that error
    checked_peers: tuple[str, ...] = ()  # whose error is shown too
    environment: dict[str, str] = field(default_factory=dict)


def status_megabytes(name: str) -> float:
    """A memory figure of this process, where Linux reports one."""
    status = Path("/proc/self/status")
    found = status.exists() and re.search(rf"{name}:\s*(\d+)", status.read_text())
    return int(found[1]) / 1e3 if found else float("nan")


def with_peak_memory(call: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and how many megabytes the process grew at most while making it."""
    if (reset := Path("/proc/self/clear_refs")).exists():
        reset.write_text("5")
    before = status_megabytes("VmRSS")
    return call(), status_megabytes("VmHWM") - before


def median_seconds(call: Callable[[], Any], repeats: int) -> float:
    times: list[float] = []
    end = time.perf_counter() + SECONDS
    while len(times) < repeats or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times)


def measure_here(case: Case, contender: str, *, check: bool) -> dict[str, Any]:
    try:
        data = case.data()
        call = case.contenders[contender](*data)
    except (ModuleNotFoundError, SystemExit) as error:  # a peer, or the real data
        return {"missing": str(error)}
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    result, megabytes = with_peak_memory(call)
    if (seconds := time.perf_counter() - start) < TOO_SLOW_TO_REPEAT:
        seconds = median_seconds(call, MIN_REPEATS if seconds < SECONDS else 1)
    error = float(case.error(result, *data)) if check else None
    return {"seconds": seconds, "megabytes": megabytes, "error": error}


def measure_apart(module: str, *arguments: str, **environment: str) -> dict[str, Any]:
    """Run `python -m module arguments`, and read the JSON on its last line."""
    child = subprocess.run(
        [sys.executable, "-m", module, *arguments],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(child.stdout.splitlines()[-1])


def machine() -> str:
    import pcaface

    cpu, info = Path("/proc/cpuinfo"), pcaface.build_info()
    fields = dict(re.findall(r"(.+?)\s*: (.*)", cpu.read_text())) if cpu.exists() else {}
    name = fields.get("model name", platform.processor())
    if "cpu family" in fields:
        name += f" (family {fields['cpu family']})"
    return (
        f"{name}, {info['threads']} threads, {info['instruction_set']} kernels, "
        f"NumPy {info['numpy']}, OPENBLAS_CORETYPE={os.environ.get('OPENBLAS_CORETYPE', 'unset')}"
    )


def duration(seconds: float) -> str:
    unit, factor = (
        ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    )
    return f"{seconds * factor:.3g} {unit}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))
