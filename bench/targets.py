"""The table of docs/install.md: a few everyday calls on each build of the kernels.

Build with PCAFACE_BUILD_TARGETS=scalar,baseline,avx2,avx512, then run python -m bench.targets.
"""

import timeit

import numpy as np

import pcaface
from bench import datasets
from bench.harness import print_header, print_row
from pcaface import _backend

REPEATS = 5


def main() -> None:
    faces = datasets.load("orl")["images"]
    matrix = np.cov(faces.reshape(len(faces), -1))
    portrait = pcaface.load_image(min((datasets.folder() / "photos/lfw").glob("*/*.jpg")))
    photo = np.tile(portrait, (2, 3))[:480, :640]
    calls = {
        "`PCA(100).fit`, 400 ORL faces": lambda: pcaface.PCA(100).fit(faces),
        "`eigh`, n = 400": lambda: pcaface.eigh(matrix),
        "`find_faces`, 640 x 480": lambda: pcaface.find_faces(photo),
    }
    targets = _backend.available()[:-1]
    print_header("Milliseconds", *targets)
    for name, call in calls.items():
        times = []
        for target in targets:
            _backend.use(target)
            times.append(f"{1e3 * min(timeit.repeat(call, number=1, repeat=REPEATS)):.0f}")
        print_row(name, *times)


if __name__ == "__main__":
    main()
