"""Pictures of a recogniser's decisions, and of the thresholds behind them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from pcaface._arrays import Floats
from pcaface.images.pictures import as_greys
from pcaface.plot import canvas
from pcaface.plot.canvas import Axes, Figure
from pcaface.recognition import AnyRecognizer
from pcaface.recognition.matches import KNOWN, NOT_FACE, UNKNOWN

VERDICT_COLOURS = {KNOWN: canvas.GREEN, UNKNOWN: canvas.RED, NOT_FACE: canvas.GREY}
BINS = 40


def candidates(
    model: AnyRecognizer,
    probe: ArrayLike,
    gallery: ArrayLike | None = None,
    *,
    top: int = 5,
    figure: Figure | None = None,
) -> Figure:
    """Draw a probe and its verdict, beside the nearest people and their distances.

    Parameters
    ----------
    model : Eigenfaces, Fisherfaces or FaceRecognizer
        A fitted recogniser.
    probe : array, Pillow image or path
        The picture to identify.
    gallery : (n, height, width) array, optional
        The enrolled images, in the order of ``model.labels_``, such as ``model.pictures_``.
        Without them the candidates are drawn as bars.
    top : int
        The most people to show.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ValueError
        If `gallery` does not hold one image for each that is enrolled.
    """
    shown = canvas.in_colour(probe, "probe")
    photos = None if gallery is None else as_greys(gallery, "gallery")
    if photos is not None and photos.ndim < 3:
        raise ValueError(f"gallery must be a stack of images, not of shape {photos.shape}")
    if photos is not None and len(photos) != len(model.labels_):
        raise ValueError(f"gallery has {len(photos)} images, but {len(model.labels_)} are enrolled")
    matches = model.identify([probe], top=top)
    match = matches[0]
    names = [canvas.person(label, 14) for label in match.candidates]

    if photos is None:
        inches = (7, 1.6 + 0.3 * max(len(names), 4))
        first, bars = canvas.panels(figure, inches, 1, 2, width_ratios=(1, 3))
        _distance_bars(bars, names, match.candidate_distances, matches.threshold)
    else:
        first, *rest = canvas.tiles(figure, 1 + len(names), photos.shape[1:], lines=3)
        for i, axes in enumerate(rest):
            caption = f"{names[i]}\ndistance {_rounded(match.candidate_distances[i])}"
            canvas.show(axes, photos[match.candidate_indices[i]], caption)
    canvas.show(first, shown, "probe")

    within = f"distance {_rounded(match.distance)}, threshold {_rounded(matches.threshold)}"
    verdict = {
        KNOWN: f"Known: {canvas.person(match.label, 40)}\n{within}",
        UNKNOWN: f"Unknown face\n{within}",
        NOT_FACE: f"Not a face\nface distance {_rounded(match.face_distance)}, "
        f"threshold {_rounded(matches.face_threshold)}",
    }[match.status]
    return canvas.titled(first.figure, verdict, color=VERDICT_COLOURS[match.status])


def distances(
    model: AnyRecognizer,
    *,
    known: ArrayLike | None = None,
    strangers: ArrayLike | None = None,
    non_faces: ArrayLike | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw histograms of ``distance`` and ``face_distance``, each with its threshold.

    If no images are given, it draws the distances that the model set its thresholds from. A
    model that finds faces has none for ``face_distance``, so that panel is then left out.

    Parameters
    ----------
    model : Eigenfaces, Fisherfaces or FaceRecognizer
        A fitted recogniser.
    known, strangers, non_faces : images, optional
        New pictures of enrolled people, of other people and of other things.
    figure : Figure or SubFigure, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
    """
    calibration = model.calibration_
    groups = [
        ("enrolled people", canvas.GREEN, known),
        ("strangers", canvas.RED, strangers),
        ("non-faces", canvas.GREY, non_faces),
    ]
    found = [(name, c, model.identify(images)) for name, c, images in groups if images is not None]
    nearest = [(name, colour, matches.distance) for name, colour, matches in found]
    unlike = [(name, colour, matches.face_distance) for name, colour, matches in found]
    if not found:
        nearest = [
            ("same person", canvas.GREEN, calibration.same_person_distances),
            ("strangers", canvas.RED, calibration.stranger_distances),
        ]
        faces = [("faces", canvas.BLUE, calibration.face_distances)]
        unlike = nearest if calibration.face_rule == "distance" else faces

    has_faces = any(len(values) for _, _, values in unlike)
    left, *others = canvas.panels(figure, (10, 3.8), 1, 1 + has_faces)
    left.set(title="Known below the threshold", xlabel="distance to the nearest enrolled face")
    _histograms(left, nearest, calibration.threshold)
    for right in others:
        right.set(title="Not a face above the threshold", xlabel="face distance")
        _histograms(right, unlike, calibration.face_threshold)
    return left.figure


def _distance_bars(axes: Axes, names: list[str], lengths: list[float], threshold: float) -> None:
    colours = [canvas.GREEN if length <= threshold else canvas.GREY for length in lengths]
    axes.barh(range(len(names)), lengths, color=colours)
    axes.set_yticks(range(len(names)), names, **canvas.literal("".join(names)))
    axes.invert_yaxis()
    axes.set_xlabel("distance (dashed: the threshold)")
    _mark(axes, threshold)


def _histograms(axes: Axes, groups: list[tuple[str, str, Floats]], threshold: float | None) -> None:
    """Each group's bars sum to 100%, so that groups of any size can be compared."""
    groups = [group for group in groups if len(group[2])]
    edges = np.histogram_bin_edges(np.concatenate([[], *(group[2] for group in groups)]), BINS)
    for name, colour, values in groups:
        shares = np.histogram(values, edges)[0] / len(values)
        label = f"{name} ({len(values)})"
        axes.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=label)
    _mark(axes, threshold)
    axes.set_ylabel("share of the group")
    axes.margins(y=0.35)  # room for the legend
    canvas.in_percent(axes.yaxis)
    if groups:
        artists, captions = axes.get_legend_handles_labels()
        canvas.legend(
            axes, artists, captions, loc="upper right", ncols=2, fontsize="small", framealpha=1
        )


def _mark(axes: Axes, threshold: float | None) -> None:
    if threshold is not None and math.isfinite(threshold):
        label = f"threshold {_rounded(threshold)}"
        axes.axvline(threshold, color=canvas.setting("text.color"), ls="--", label=label)


def _rounded(distance: float) -> str:
    return f"{distance:#.3g}" if distance < 99 else f"{distance:.0f}"
