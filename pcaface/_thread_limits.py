"""How many threads the system and other libraries allow. docs/install.md has the rules."""

import math
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from pcaface._cgroups import cpu_quota
from pcaface._version import __version__


def default_threads() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [allowed or 1, cpu_quota()]
    # OpenMP takes a list, with a number for each level of nesting. Ours is the outermost.
    if (outermost := _omp_num_threads().partition(",")[0].strip()).isdecimal():
        limits.append(int(outermost))
    return max(1, math.ceil(min(limits)))


def _omp_num_threads() -> str:
    """Dask's `Client()` sets this in its own process too, though it means only its workers."""
    is_from_dask = (
        "distributed" in sys.modules
        and "MALLOC_TRIM_THRESHOLD_" in os.environ  # which it sets at the same time
        and os.environ.get("OMP_NUM_THREADS") == "1"
        and sys.modules["multiprocessing"].parent_process() is None
    )
    if not is_from_dask:
        return os.environ.get("OMP_NUM_THREADS", "")
    with suppress(OSError):  # Linux remembers what the process was started with
        if b"OMP_NUM_THREADS=1" in Path("/proc/self/environ").read_bytes().split(b"\0"):
            return "1"
    return ""


def obey_threadpoolctl(library: str, get: Callable[[], int], put: Callable[[int], None]) -> None:
    """Have threadpoolctl count this shared library as a BLAS, now or whenever it is imported."""

    def register(threadpoolctl: Any) -> None:
        class Controller(threadpoolctl.LibController):  # type: ignore[misc]
            user_api, internal_api = "blas", "pcaface"
            filename_prefixes = (Path(library).name.lower(),)
            get_num_threads = staticmethod(get)
            # As for OpenBLAS, a limit below 1 is none.
            set_num_threads = staticmethod(lambda n: put(int(n) if n >= 1 else default_threads()))
            get_version = staticmethod(lambda: __version__)

        threadpoolctl.register(Controller)

    _when_imported("threadpoolctl", register)


def _when_imported(name: str, then: Callable[[Any], None]) -> None:
    """Importing it ourselves would slow down every program that never uses it."""

    class Watcher:
        is_looking = False

        def find_spec(self, wanted: str, *_: object) -> ModuleSpec | None:
            if wanted != name or self.is_looking:
                return None
            self.is_looking = True
            try:
                spec: Any = find_spec(name)
            finally:
                self.is_looking = False
            if spec:
                execute = spec.loader.exec_module

                def exec_module(module: Any) -> None:
                    execute(module)
                    then(module)

                spec.loader = copy(spec.loader)  # one loader may serve many modules
                spec.loader.exec_module = exec_module
            return cast("ModuleSpec | None", spec)

    if sys.modules.get(name):
        then(sys.modules[name])
    else:
        sys.meta_path.insert(0, Watcher())
