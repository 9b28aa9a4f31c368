"""Share work on many files or pictures among Python's threads, where that pays."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pcaface._arrays import pieces
from pcaface._backend import get_num_threads, single_threaded

type Work[Result] = Callable[[Sequence[Any]], Iterable[Result]]  # gives one result for each item

ITEMS_TIMED = 4
# Opening an image takes 50 to 100 microseconds of Python, and only decoding releases the GIL.
# On files that take little more than that, threads merely take turns: twice as slow for PGM.
THREADED_FROM_SECONDS = 150e-6
SURELY_SLOW_SECONDS = 1e-3
RUN_SECONDS = 0.1  # long enough to hide Python's part, and short enough for Ctrl-C
LONGEST_RUN = 64  # later items may be far larger than those that were timed


def in_runs[Result](items: Sequence[Any], work: Work[Result]) -> Iterator[Result]:
    """What `work` makes of each item, in order. It is given runs of neighbouring items.

    The first few go alone, and their time shows how long a run should be. So a result must not
    depend on the other items in its run.
    """
    seconds, done = math.inf, 0
    while done < min(ITEMS_TIMED, len(items)) and (done < 2 or seconds < SURELY_SLOW_SECONDS):
        start = time.perf_counter()  # the first also pays for imports
        results = list(work(items[done : done + 1]))
        seconds, done = min(seconds, time.perf_counter() - start), done + 1
        yield from results
    if not (left := len(items) - done):
        return
    threads = get_num_threads() if seconds > THREADED_FROM_SECONDS and left > 1 else 1
    rounds = math.ceil(left * max(seconds / RUN_SECONDS, 1 / LONGEST_RUN) / threads)
    step = math.ceil(left / (rounds * threads))
    runs = pieces(items[done:], step)
    if threads == 1:
        for run in runs:
            yield from work(run)
        return

    from concurrent.futures import ThreadPoolExecutor

    def work_alone(run: Sequence[Any]) -> list[Result]:
        with single_threaded():
            return list(work(run))

    with ThreadPoolExecutor(threads) as pool:
        for results in pool.map(work_alone, runs):
            yield from results


def singly[Result](work: Callable[[Any], Result]) -> Work[Result]:
    """Work on a run, from work on one item."""
    return lambda run: map(work, run)
