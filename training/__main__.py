"""Rebuild the numbers that ship inside the package, from public data. See docs/development.md."""

import argparse
import json
import time
import zlib
from collections.abc import Callable

import numpy as np

from pcaface.detection.detector import DETECTOR_FILE
from pcaface.recognition.face_space import COEFFICIENTS_FILE, SPACE_FILE
from training.coefficients import NEUTRAL, fit_coefficients
from training.detector import learn_detector
from training.face_space import learn_face_space
from training.portraits import portraits
from training.samples import take_samples
from training.studios import photograph_studios

SEED = 0
HELD_OUT = 4  # one person in this many


def is_held_out(person: str) -> bool:
    return zlib.crc32(person.encode()) % HELD_OUT == 0


def write_face_space(report: Callable[[str], None]) -> None:
    """The coefficients need people whom the space has not seen, so it is learnt twice."""
    everyone = portraits()
    samples = take_samples(everyone)
    report(f"described {len(samples.kind)} faces of {len(set(samples.person))} people")
    studios = photograph_studios([each for each in everyone if is_held_out(each.person)])
    report(f"photographed {len(studios)} studios")
    is_seen = ~np.array(list(map(is_held_out, samples.person)))
    coefficients = fit_coefficients(learn_face_space(samples.only(is_seen), NEUTRAL), studios)
    report(f"fitted {coefficients}")
    arrays = learn_face_space(samples, coefficients)._asdict()
    np.savez_compressed(SPACE_FILE, **{k: v for k, v in arrays.items() if k != "coefficients"})
    COEFFICIENTS_FILE.write_text(json.dumps(coefficients._asdict(), indent=2) + "\n")
    report(f"wrote {SPACE_FILE.name} and {COEFFICIENTS_FILE.name}")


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
        write_face_space(report)


if __name__ == "__main__":
    main()
