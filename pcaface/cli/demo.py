"""``pcaface demo``: eigenfaces from start to finish, in one table and one picture."""

import warnings
from argparse import Namespace
from itertools import count
from pathlib import Path

import numpy as np

from pcaface import plot
from pcaface._extras import require
from pcaface.cli import files, reading
from pcaface.cli.output import Record, Report, Share, note, progress
from pcaface.evaluation import Evaluation, evaluate
from pcaface.loading import Faces
from pcaface.pca import PCA
from pcaface.plot.canvas import Figure, figure_to_draw_on, titled
from pcaface.recognition import Eigenfaces, FaceRecognizer
from pcaface.recognition.notices import TooFewFacesError
from pcaface.synthetic import make_faces

COUNTS = (1, 2, 5, 10, 20, 40, 80)
MOST_COMPONENTS = 400  # more would slow a large folder down and show nothing new


def demo(options: Namespace) -> Report:
    require("matplotlib", "cli")
    output = options.output or _free_name()
    files.check_picture_path(output)
    if options.source:
        listing = reading.list_source(options.source, options)
        images, labels, paths, skipped, _ = reading.read_for(
            PCA(), listing, options.size, crop=options.crop
        )
        faces = Faces(images, np.array(labels), paths, skipped)
    else:
        faces = make_faces(size=options.size) if options.size else make_faces()
    n, height, width = faces.images.shape
    people = len(set(faces.labels.tolist()))
    facts: Record = {
        "faces": str(options.source or "synthetic (run pcaface demo FOLDER for your own)"),
        "people": people,
        "images": n,
        "size": f"{height}x{width}",
    }

    with progress("Finding eigenfaces") as advance:
        wanted = MOST_COMPONENTS if min(n, height * width) > MOST_COMPONENTS else None
        pca = PCA(wanted).fit(faces.images, progress=advance)
    counts = [k for k in COUNTS if k < pca.n_components_] + [pca.n_components_]
    rows = [_compression(pca, faces, k) for k in counts]

    sweep = None
    if 1 < people < n:
        with progress("Recognising"):
            sweep = evaluate(Eigenfaces(), faces.images, faces.labels, "fixed", n_components=counts)
            default = _face_recognizer_on(faces)
        for row in rows:  # half the images give fewer components, so the last point may repeat
            reached = [point for point in sweep.sweep if point.n_components <= row["components"]]
            row["recognition_rate"] = Share(reached[-1].accuracy)
        facts |= {
            "test": f"learn half of each person's images, name the other {sweep.n_probes}",
            "eigenfaces_recognition_rate": Share(sweep.accuracy),
            "two_band_recognition_rate": Share(default.accuracy),
        }
    else:
        note("no recognition rate: that takes two people, and a second image of someone")

    with progress("Drawing"):
        files.save_figure(_picture(pca, faces, sweep, synthetic=not options.source), output)
    return Report({**facts, "picture": str(output)}, "by_components", rows)


def _face_recognizer_on(faces: Faces) -> Evaluation:
    try:
        return evaluate(FaceRecognizer(), faces.images, faces.labels, "fixed")
    except TooFewFacesError as refusal:
        note(f"{refusal.args[0]}, so the two-band rate is that of --no-find-faces")
        return evaluate(FaceRecognizer(find_faces=False), faces.images, faces.labels, "fixed")


def _free_name() -> Path:
    names = (Path(f"pcaface-demo-{i}.png" if i > 1 else "pcaface-demo.png") for i in count(1))
    return next(filter(files.is_free_for_picture, names))


def _compression(pca: PCA, faces: Faces, k: int) -> Record:
    squared_error = pca.reconstruction_error(faces.images, k).mean() / pca.n_features_in_
    return {
        "components": k,
        "variance_captured": Share(pca.explained_variance_ratio_[:k].sum()),
        "rms_pixel_error": float(np.sqrt(squared_error)),
    }


def _picture(pca: PCA, faces: Faces, sweep: Evaluation | None, *, synthetic: bool) -> Figure:
    figure = figure_to_draw_on(None, (12, 8.2))
    figure.get_layout_engine().set(h_pad=0.07)  # inches
    top, middle, bottom = figure.subfigures(3, height_ratios=(2, 2.15, 3), hspace=0.04)
    plot.eigenfaces(pca, 8, figure=top)
    plot.reconstruction(pca, faces.images[len(faces.images) // 2 - 1], figure=middle)
    widths = (4, 3, 3) if sweep else (4, 3)
    charts = bottom.subfigures(1, len(widths), width_ratios=widths, wspace=0.04)
    plot.spectrum(pca, figure=charts[0])
    few = slice(MOST_COMPONENTS)  # so Eigenfaces chooses Jacobi
    with warnings.catch_warnings(action="ignore"):  # those are about names, and none is wanted
        record = Eigenfaces(1).fit(faces.images[few], faces.labels[few]).convergence_
    assert record
    plot.convergence(record, figure=charts[1])
    order = len(record.eigenvalues)
    charts[1].axes[0].set_title(f"Eigenfaces: Jacobi on its {order} x {order} matrix")
    if sweep:
        plot.sweep({"Eigenfaces": sweep}, figure=charts[2])
    kind = "synthetic faces" if synthetic else "faces"
    title = f"The Karhunen-Loeve transform of {len(faces.images)} {kind}"
    return titled(figure, title, weight="bold")
