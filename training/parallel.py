"""Work shared among processes, each on one thread."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

import pcaface

_work: Callable[[Any], Any]


def in_processes(
    work: Callable[[Any], Any], items: Iterable[Any], at_once: int = 1
) -> Iterator[Any]:
    """`map`. The processes are forked, so they share the photos and all else that `work` holds."""
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(mp_context=fork, initializer=_start, initargs=(work,)) as pool:
        yield from pool.map(_do, items, chunksize=at_once)


def _start(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    pcaface.set_num_threads(1)
    threadpool_limits(1)


def _do(item: Any) -> Any:
    return _work(item)
