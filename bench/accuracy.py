"""The tables of docs/accuracy.md, beside OpenCV's recognisers.

python -m bench.accuracy [closed] [shapes] [open] [growth]
"""

import argparse
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec

import numpy as np

import pcaface
from bench import datasets, open_set
from bench.datasets import Protocol
from bench.harness import print_header, print_row
from pcaface.detection.crops import aligned_crops

MODELS = (pcaface.FaceRecognizer, pcaface.Fisherfaces, pcaface.Eigenfaces)
GALLERIES = 50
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
    first, *classic = (model.__name__ for model in MODELS)
    print_header("Errors", "Probes", first, "`find_faces=False`", *classic, *peers)
    for name, make in protocols.items():
        if only in name:
            protocol = make()
            ours = [pcaface.evaluate(MODELS[0](), *protocol)]
            if "photos" in name:  # the others get our crops, or they would match the backgrounds
                protocol = protocol._replace(images=aligned_crops(protocol.images, (64, 64)))
            others = pcaface.FaceRecognizer(find_faces=False), *(model() for model in MODELS[1:])
            ours += [pcaface.evaluate(model, *protocol) for model in others]
            theirs = (opencv_errors(peer, protocol) for peer in OPENCV)
            print_row(name, ours[0].n_probes, *(result.n_errors for result in ours), *theirs)


def open_set_rates(only: str) -> None:
    print_header(
        "Set", "Model", "People", "Known named rightly", "Strangers named", "Galleries over 5%",
        "Non-faces rejected",
    )  # fmt: skip
    sets = [
        ("ORL", "ORL fixed", 5, (1, 3, 5, 10, 30)),
        ("ORL, one image each", "ORL fixed", 1, (1, 3, 30)),
        ("Yale B", "Yale B light", 5, (1, 3, 5, 10, 28)),
        ("LFW 62 crops", "LFW 62 crops", 5, (3, 30)),
        ("LFW 62 photos", "LFW 62 photos", 10, (1, 3, 10, 30)),
        ("LFW 62 photos, one each", "LFW 62 photos", 1, (1, 3, 30)),
    ]
    junk = datasets.non_faces(112, 92)
    junk_encoded = datasets.encoded(Protocol(junk, junk, [])).images
    faces = cache(lambda name: datasets.encoded(datasets.CLOSED_SET[name]()))
    for title, name, each, sizes in (entry for entry in sets if only in entry[0]):
        runs = [(MODELS[0], faces(name), junk_encoded, sizes)]
        if title == "ORL":
            runs += [(model, datasets.orl_fixed(), junk, (3, 10, 30)) for model in MODELS[1:]]
        for model, protocol, others, counts in runs:
            for n_people in counts:
                galleries = datasets.open_set(protocol, n_people, GALLERIES, each)
                found = open_set.measure(model, galleries, others)
                right, named, rejected = (f"{rate.mean():.1%}" for rate in found)
                over = np.sum(found.strangers_named > 0.05)
                print_row(title, model.__name__, n_people, right, named, over, rejected)


def growth(only: str) -> None:
    """ORL with 30 people enrolled, of whom only some were there for the fit."""
    print_header("Model", "People at fit", "Known named rightly", "Strangers named")
    images, people, splits = datasets.open_set(datasets.orl_fixed(), 30)
    for model in (model for model in MODELS[1:] if only in model.__name__):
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
    "open": open_set_rates,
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
