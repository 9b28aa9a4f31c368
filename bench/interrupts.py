"""How long Ctrl-C can go unanswered in each long call: python -m bench.interrupts (POSIX).

A timer signals every 10 ms, and its handler notes the time. Python runs that handler exactly
where it would raise KeyboardInterrupt, so the longest gap between notes is the worst wait.
"""

import signal
import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np

import pcaface
from bench.harness import duration, machine, print_header, print_row


def longest_wait(call: Callable[[], object]) -> tuple[float, float]:
    notes = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: notes.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    notes.append(time.perf_counter())
    return notes[-1] - notes[0], max(after - before for before, after in pairwise(notes))


def main() -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 12_000))
    square, stack = x[:, :4000] + x[:, :4000].T, x.reshape(-1, 10, 10)
    stack = stack + stack.swapaxes(1, 2)
    grades = np.geomspace(1, 1e-20, 1000)
    graded = x[:1000] @ x[:1000].T * np.outer(grades, grades)
    pixels = rng.integers(0, 256, (100_000, 4096), np.uint8)
    calls = {
        "eigh, n = 4000": lambda: pcaface.eigh(square),
        "eigh, graded, n = 1000": lambda: pcaface.eigh(graded),
        "eigh, 480,000 of n = 10": lambda: pcaface.eigh(stack),
        "PCA().fit, 4,000 x 12,000 floats": lambda: pcaface.PCA().fit(x),
        "PCA(5).fit, 100,000 x 4,096 pixels": lambda: pcaface.PCA(5).fit(pixels),
        "sqeuclidean, 4,000 x 4,000 x 12,000": lambda: pcaface.sqeuclidean(x, x),
        "nearest, 10,000 in 100,000 x 4,096": lambda: pcaface.nearest(pixels[:10_000], pixels),
    }
    print(machine(), end="\n\n")
    print_header("Call", "Time", "Longest wait")
    for name, call in calls.items():
        print_row(name, *map(duration, longest_wait(call)))


if __name__ == "__main__":
    main()
