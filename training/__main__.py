"""Rebuild the numbers that ship inside the package, from the public data under PCAFACE_DATA."""

import argparse
import time

import numpy as np

from pcaface.detection.detector import DETECTOR_FILE
from training.detector import learn_detector

SEED = 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.parse_args()
    start = time.monotonic()

    def report(message: str) -> None:
        print(f"{time.monotonic() - start:5.0f} s  {message}", flush=True)

    learn_detector(np.random.default_rng(SEED), report).save(DETECTOR_FILE)
    report(f"wrote {DETECTOR_FILE.name}")


if __name__ == "__main__":
    main()
