"""What each part of `FaceRecognizer` is worth: the same protocols, with one part switched off.

python -m bench.ablation [distance] [space]. The second table trains five face spaces, which takes
about ten minutes and needs the extra `training`.
"""

import argparse
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import pcaface
from bench import datasets, open_set
from bench.datasets import Protocol
from bench.harness import print_header, print_row
from pcaface.recognition.methods.universal import WEIGHTS, Weights
from pcaface.recognition.sightings import NO_FACE

CLOSED = "LFW 62 photos", "LFW 200 photos", "ORL, one training image", "Yale B light"
DISTANCES = {
    "Everything": WEIGHTS,
    "No whitening by the gallery": WEIGHTS._replace(ridge=1e9),
    "No shared conditions": WEIGHTS._replace(conditions=0),
    "No shared strangeness": WEIGHTS._replace(strangeness=0),
    "No handicap": WEIGHTS._replace(handicap=0),
    "No texture": WEIGHTS._replace(texture=0),
}
SPACES: dict[str, dict[str, Any]] = {
    "No poor cameras in training": {"variant_weights": (0, 0.35)},
    "No harsh light in training": {"variant_weights": (0.25, 0)},
    "No edges and lines": {"parts_used": (0, 1, 1)},
    "No texture edges": {"parts_used": (1, 0, 1)},
    "No patches": {"parts_used": (1, 1, 0)},
}


class Ablated(pcaface.FaceRecognizer):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weights = weights

    def _read_training_set(self, images: Any, labels: Any) -> Any:
        method, pictures = super()._read_training_set(images, labels)
        return replace(method, weights=self.weights), pictures


def other_camera(model: Any, sets: dict[str, Protocol]) -> float:
    """The share of ORL strangers named, once one ORL person has joined three from LFW."""
    wild = sets["LFW 62 photos"].images.reshape(62, 20)[:3, :10].ravel()
    studio = sets["ORL, one training image"].images.reshape(40, 10)
    models = (model().fit(wild, np.arange(30) // 10).enroll(own[:5], 3) for own in studio[:10])
    return float(np.mean([m.identify(studio[10:].ravel()).status == "known" for m in models]))


def report(title: str, weights: Weights, sets: dict[str, Protocol]) -> None:
    model = partial(Ablated, weights)
    errors = [pcaface.evaluate(model(), *protocol).n_errors for protocol in sets.values()]
    yale = open_set.measure(model, datasets.open_set(sets["Yale B light"], 3)).strangers_named
    print_row(title, *errors, f"{yale.mean():.1%}", f"{other_camera(model, sets):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="distance or space; or both")
    tables = parser.parse_args().tables or ["distance", "space"]
    sets = {name: datasets.sighted(datasets.CLOSED_SET[name]()) for name in CLOSED}
    print_header("Errors", *CLOSED, "Yale B strangers named", "Other camera's strangers named")
    for title, weights in DISTANCES.items() if "distance" in tables else ():
        report(title, weights, sets)
    if "space" in tables:
        from training import data
        from training.face_space import describe_photos, learn_face_space

        described = describe_photos(data.photos("training"), np.random.default_rng(0))
        for title, settings in SPACES.items():
            space = learn_face_space(described, **settings)
            for records, _, _ in sets.values():
                rows = records["score"] > NO_FACE
                points = records["points"][rows] @ (1, 1j)
                records["coordinates"][rows] = space.coordinates(records["crop"][rows], points)
            report(title, WEIGHTS, sets)


if __name__ == "__main__":
    main()
