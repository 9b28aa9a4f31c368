"""Which kernels run, and on how many threads. Call them as ``_backend.kernels.name(...)``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from pcaface._arrays import as_count
from pcaface._thread_limits import default_threads, obey_threadpoolctl
from pcaface._version import __version__

if TYPE_CHECKING:
    from pcaface.reference import kernels  # every backend has the reference's signatures

__all__ = ["build_info", "get_num_threads", "kernels", "set_num_threads"]

_thread_override: ContextVar[int] = ContextVar("pcaface_threads")
_loaded: dict[str, Any] = {}


def available() -> list[str]:
    """The backends that are built and that this processor can run, fastest first."""
    targets = []
    if find_spec("pcaface._core.cpu"):
        targets = import_module("pcaface._core.cpu").supported_targets()
    return [name for name in targets if find_spec(f"pcaface._core.{name}")] + ["reference"]


def use(name: str) -> None:
    """Switch to one of the `available` backends."""
    global kernels
    if name not in available():
        raise ImportError(
            f"there are no kernels called {name!r} here: "
            f"set PCAFACE_KERNELS to one of {', '.join(available())}, or unset it"
        )
    if name not in _loaded:
        module = "reference.kernels" if name == "reference" else f"_core.{name}"
        _loaded[name] = import_module(f"pcaface.{module}")
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=_loaded[name].dismiss_threads, after_in_child=_loaded[name].forget_threads
            )
    _loaded[name].set_threads(_num_threads, _thread_override)
    kernels = _loaded[name]


def set_num_threads(n: int) -> None:
    """Let the kernels use up to `n` threads. Results are bit-identical for any number.

    The default is the least of three numbers: the processors that this process may run on, its
    container's CPU quota rounded up, and OMP_NUM_THREADS, which joblib and Dask set in their
    worker processes. threadpoolctl's limits apply too.

    Parameters
    ----------
    n : int
        At least 1. It holds for the whole process.

    Raises
    ------
    ValueError
        If `n` is not a positive integer.

    Examples
    --------
    >>> before = get_num_threads()
    >>> set_num_threads(1)
    >>> get_num_threads()
    1
    >>> set_num_threads(before)
    """
    global _num_threads
    kernels.set_threads(as_count(n, "the number of threads"), _thread_override)
    _num_threads = int(n)


def get_num_threads() -> int:
    """How many threads the kernels may use.

    Returns
    -------
    int
        The number last given to `set_num_threads`, or else the default described there.
    """
    return _thread_override.get(_num_threads)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep this thread's kernel calls to itself, as when a scheduler already fills the cores."""
    token = _thread_override.set(1)
    try:
        yield
    finally:
        _thread_override.reset(token)


def build_info() -> dict[str, Any]:
    """Describe this installation, for a benchmark or a bug report.

    Returns
    -------
    dict
        ``version`` and ``numpy`` are the versions of pcaface and NumPy. ``kernels`` names the
        build of the kernels in use, and ``instruction_set`` what it was compiled for.
        ``available`` lists the builds that this processor can run, fastest first. ``threads`` is
        what `get_num_threads` returns.

    Examples
    --------
    >>> info = build_info()
    >>> info["kernels"] in info["available"]
    True
    """
    return {
        "version": __version__,
        "kernels": next(name for name, module in _loaded.items() if module is kernels),
        "instruction_set": kernels.instruction_set,
        "available": available(),
        "threads": get_num_threads(),
        "numpy": np.__version__,
    }


def _fastest() -> str:
    if available() == ["reference"]:
        raise ImportError(
            "pcaface's kernels are not built in this checkout: run `pip install -e .` in its root, "
            "or leave the folder to import an installed copy. "
            "PCAFACE_KERNELS=reference runs without them, slowly."
        )
    return available()[0]


_num_threads = default_threads()
use(os.environ.get("PCAFACE_KERNELS") or _fastest())
if kernels.__file__ and kernels.__name__.startswith("pcaface._core"):
    obey_threadpoolctl(kernels.__file__, lambda: _num_threads, set_num_threads)
