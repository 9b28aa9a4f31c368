"""The tables of docs/accuracy.md, beside OpenCV's recognisers.

python -m bench.accuracy [closed] [shapes] [open] [growth]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

import pcaface
from bench import datasets
from bench.datasets import Protocol
from bench.harness import print_header, print_row

MODELS = (pcaface.FaceRecognizer, pcaface.Fisherfaces, pcaface.Eigenfaces)
OPENCV = {"Eigen": "EigenFace", "Fisher": "FisherFace", "LBPH": "LBPHFace"}


def opencv_errors(name: str, protocol: Protocol) -> int | str:
    """With OpenCV's default parameters."""
    if not find_spec("cv2"):
        return "not installed"
    import cv2

    images, people, splits = protocol
    errors = 0
    for train, test in splits:
        model = getattr(cv2.face, f"{OPENCV[name]}Recognizer_create")()
        model.train(list(images[train]), people[train].astype(np.int32))
        errors += sum(model.predict(images[i])[0] != people[i] for i in test)
    return int(errors)


def closed_set(protocols: dict[str, Callable[[], Protocol]], only: str) -> None:
    peers = (f"OpenCV {name}" for name in OPENCV)
    print_header("Errors", "Probes", *(model.__name__ for model in MODELS), *peers)
    for name, make in protocols.items():
        if only in name:
            protocol = make()
            ours = [pcaface.evaluate(model(), *protocol) for model in MODELS]
            theirs = (opencv_errors(peer, protocol) for peer in OPENCV)
            print_row(name, ours[0].n_probes, *(result.n_errors for result in ours), *theirs)


def open_set(only: str) -> None:
    rates = "Known named rightly", "Strangers named", "Non-faces rejected"
    print_header("Set", "People", "Model", *rates)
    sets = [
        ("ORL", datasets.orl_fixed(), 30),
        ("Yale B", datasets.yale_light(), 28),
        ("LFW 62", datasets.CLOSED_SET["LFW 62"](), 46),
    ]
    for name, faces, most in (entry for entry in sets if only in entry[0]):
        junk = datasets.non_faces(*faces.images.shape[1:])
        for model in MODELS if name == "ORL" else MODELS[:1]:
            for n_people in most, 10, 5, 3:
                protocol = datasets.open_set(faces, n_people)
                found: Any = pcaface.evaluate(model(), *protocol, non_faces=junk).open_set
                shares = found.named_rightly, found.strangers_named, found.non_faces_rejected
                print_row(name, n_people, model.__name__, *(f"{share:.1%}" for share in shares))


def growth(only: str) -> None:
    """ORL with 30 people enrolled, of whom only some were there for the fit."""
    print_header("Model", "People at fit", "Known named rightly", "Strangers named")
    images, people, splits = datasets.open_set(datasets.orl_fixed(), 30)
    for model in (model for model in MODELS if only in model.__name__):
        for n_fitted in 5, 20, 29:
            right, named = [], []
            for train, test in splits:
                first, *later = np.split(train, range(5 * n_fitted, len(train), 5))
                fitted = model().fit(images[first], people[first])
                for own in later:
                    fitted.enroll(images[own], people[own])
                matches, enrolled = (
                    fitted.identify(images[test]),
                    np.isin(people[test], people[train]),
                )
                right.append((matches.label == people[test])[enrolled])
                named.append((matches.status == "known")[~enrolled])
            print_row(model.__name__, n_fitted, f"{np.mean(right):.1%}", f"{np.mean(named):.1%}")


TABLES: dict[str, Callable[[str], None]] = {
    "closed": partial(closed_set, datasets.CLOSED_SET),
    "shapes": partial(closed_set, datasets.OTHER_SHAPES),
    "open": open_set,
    "growth": growth,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(TABLES)}; or all")
    parser.add_argument("--only", default="", help="only the rows whose first column has this text")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table called {unknown.pop()}")
    for name in arguments.tables or TABLES:
        TABLES[name](arguments.only)
        print()


if __name__ == "__main__":
    main()
