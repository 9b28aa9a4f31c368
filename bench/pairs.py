"""LFW's ten folds of pairs. For each, a face space is learnt from everyone who is not in it.

python -m bench.pairs. It takes about half an hour, and needs all that training needs.
"""

from pathlib import Path

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.recognition import face_space
from pcaface.recognition.comparison import compare_faces
from pcaface.recognition.encoding import encode_crops, encode_main
from training import data
from training.face_space import learn_face_space, using
from training.portraits import lfw, portraits
from training.samples import Samples, take_samples

FOLDS = 10


def read_pairs() -> tuple[list[tuple[Path, Path]], Array]:
    pairs = []
    for line in (data.folder() / "photos/lfw-pairs.txt").read_text().splitlines()[1:]:
        first, i, *other, j = line.split()
        photos = (data.photos_by_person()[name] for name in (first, *(other or [first])))
        pairs.append(tuple(own[int(n) - 1] for own, n in zip(photos, (i, j), strict=True)))
    return pairs, np.array([a.parent == b.parent for a, b in pairs])


def best_threshold(distances: Floats, is_same: Array) -> float:
    order = np.argsort(distances)
    return float(distances[order][np.cumsum(np.where(is_same[order], 1, -1)).argmax()])


def measure(samples: Samples) -> None:
    pairs, is_same = read_pairs()
    folds = np.arange(len(pairs)) * FOLDS // len(pairs)
    paths = sorted({path for pair in pairs for path in pair})
    records = encode_main(paths)
    rows = np.searchsorted(np.array(paths), np.array(pairs))
    coefficients, results = face_space.bundled().coefficients, np.empty((len(pairs), 2))
    for fold in range(FOLDS):
        own = rows[folds == fold]
        hidden = [paths[i].parent.name for i in np.unique(own)]
        with using(learn_face_space(samples.only(~np.isin(samples.person, hidden)), coefficients)):
            encode_crops(faces := records[own.ravel()])
            results[folds == fold] = [compare_faces(pair, 0.01) for pair in faces.reshape(-1, 2)]

    distances, called_same = results.T
    limits = [best_threshold(distances[folds != k], is_same[folds != k]) for k in range(FOLDS)]
    is_right = ((distances <= np.array(limits)[folds]) == is_same).reshape(FOLDS, -1).mean(axis=1)
    print(f"{is_right.mean():.1%} right, +- {is_right.std(ddof=1) / FOLDS**0.5:.1%}")
    print(f"at a distance of about {np.mean(limits):.3f}")
    print(f"`same` is true for {called_same[is_same].mean():.1%} of the pairs of one person")
    print(f"and for {called_same[~is_same].mean():.1%} of the pairs of two")


if __name__ == "__main__":
    measure(take_samples([*portraits(), *lfw(data.people("test"))]))
