"""Rebuild the numbers that ship inside the package, from the public data under PCAFACE_DATA."""

import argparse
import time

import numpy as np

from pcaface.detection.detector import DETECTOR_FILE
from pcaface.recognition.face_space import SPACE_FILE
from training import data
from training.detector import learn_detector
from training.face_space import describe_photos, learn_face_space

SEED = 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--only", choices=["detector", "face-space"], help="keep the other")
    only = parser.parse_args().only
    start = time.monotonic()

    def report(message: str) -> None:
        print(f"{time.monotonic() - start:5.0f} s  {message}", flush=True)

    if only != "face-space":
        learn_detector(np.random.default_rng(SEED), report).save(DETECTOR_FILE)
        report(f"wrote {DETECTOR_FILE.name}")
    if only != "detector":
        described = describe_photos(data.photos("training"), np.random.default_rng(SEED))
        report(f"described {len(described.names)} faces of {len(set(described.names))} people")
        np.savez_compressed(SPACE_FILE, **learn_face_space(described)._asdict())
        report(f"wrote {SPACE_FILE.name}")


if __name__ == "__main__":
    main()
