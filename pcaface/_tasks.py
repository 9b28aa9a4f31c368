"""Share work on many files or pictures among Python's threads, where that pays."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from threading import Thread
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
    if 0 < len(items) <= LONGEST_RUN and get_num_threads() == 1:  # as within another such run
        yield from work(items)
        return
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
    for batch in map(work, runs) if threads == 1 else _on_threads(work, runs, threads):
        yield from batch


def _on_threads[Result](
    work: Work[Result], runs: Iterable[Sequence[Any]], count: int
) -> Iterator[list[Result]]:
    """Each run's results, in order. An executor would refuse once the main thread has ended."""
    from concurrent.futures import Future

    waiting = deque((run, Future[list[Result]]()) for run in runs)
    outcomes = deque(outcome for _, outcome in waiting)

    def drain() -> None:
        with single_threaded(), suppress(IndexError):  # from taking the last run
            while True:
                run, outcome = waiting.popleft()
                try:
                    outcome.set_result(list(work(run)))
                except BaseException as error:
                    outcome.set_exception(error)

    threads = [Thread(target=drain, context=copy_context()) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        while outcomes:
            yield outcomes.popleft().result()
    finally:
        waiting.clear()
        for thread in filter(Thread.is_alive, threads):
            thread.join()


def singly[Result](work: Callable[[Any], Result]) -> Work[Result]:
    """Work on a run, from work on one item."""
    return lambda run: map(work, run)
