"""``pcaface reconstruct``: a face rebuilt component by component, as a strip or an animation."""

from argparse import Namespace
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np

from pcaface import plot
from pcaface._arrays import Array
from pcaface._extras import require
from pcaface._files import replacing
from pcaface.cli import files, reading
from pcaface.cli.output import Report, Share, progress
from pcaface.detection.crops import aligned_crops
from pcaface.images import load_image
from pcaface.images.folders import Listing
from pcaface.models import load
from pcaface.pca import PCA
from pcaface.plot.basis import PictureBasis, Step, spread_counts
from pcaface.recognition import Eigenfaces

GIF_COMPONENTS = 100
# The animation's layout in pixels, and its pace.
FACE_SIDE, MARGIN, FONT_SIZE, BAR_HEIGHT = 256, 10, 16, 6
FIRST_FRAME_MS, SHORTEST_FRAME_MS, LAST_FRAME_MS = 600, 60, 2000


def reconstruct(options: Namespace) -> Report:
    files.check_picture_path(options.output, (".png", ".gif"))
    animated = options.output.suffix.lower() == ".gif"
    options.image.stat()  # fail now rather than after a long fit
    model = _model(options, options.components or (GIF_COMPONENTS if animated else None))
    basis = PictureBasis.of(model)
    shape = basis.mean.shape[0], basis.mean.shape[1]
    if getattr(model, "crop", False) or reading.are_photos([options.image], unless_of=shape):
        [image] = aligned_crops([options.image], shape)
        if not image.any():
            raise ValueError(f"there is no face in {options.image}")
    else:
        image = load_image(options.image, size=shape)
    if basis.mean.any() and not 1 < basis.mean.max() < 256:  # zero if it was not centred
        raise ValueError(f"{options.source} was not trained on 0-255 pixels, as image files hold")

    most = options.components or len(basis.faces)
    if options.steps:
        counts = options.steps
    elif animated:
        counts = range((options.components or min(most, GIF_COMPONENTS)) + 1)
    else:
        counts = spread_counts(most)
    with progress("Drawing"):
        steps = basis.steps(image, counts)
        if animated:
            _save_animation(steps, image, options.output)
        else:
            files.save_figure(plot.reconstruction(model, image, counts), options.output)
    rows = [
        {"components": k, "variance_captured": Share(captured), "rms_error": error}
        for k, _, captured, error in steps
    ]
    return Report({"picture": str(options.output)}, "steps", rows)


def _model(options: Namespace, enough: int | None) -> PCA | Eigenfaces:
    """The saved model, or a PCA of the given faces with `enough` components, or all."""
    source = options.source
    if source.suffix != ".npz" and not (source.is_file() and is_zipfile(source)):
        paths = files.image_paths([source])
        images = reading.read_for(
            PCA(), Listing(paths, [""] * len(paths), []), options.size, crop=None
        ).images
        enough = max(options.steps) if options.steps else enough
        with progress("Finding eigenfaces") as advance:
            count = enough if enough and enough < min(len(images), images[0].size) else None
            return PCA(count).fit(images, progress=advance)
    model = load(source)
    if not isinstance(model, PCA | Eigenfaces):
        raise ValueError(
            f"{source} has no eigenfaces to rebuild from: give the folder of faces in its place, "
            "or a model trained with --method eigenfaces"
        )
    if options.size:
        raise ValueError("--size does not apply to a model, which has its own")
    return model


def _save_animation(steps: list[Step], original: Array, path: Path) -> None:
    worst = max(step.rms_error for step in steps) or 1
    first, *rest = (_frame(step, original, worst) for step in steps)
    # Early components change the face most, so they stay longest.
    pauses = [max(FIRST_FRAME_MS // (1 + i // 2), SHORTEST_FRAME_MS) for i in range(len(rest))]
    with replacing(path) as file:
        first.save(
            file,
            "GIF",
            save_all=True,
            append_images=rest,
            duration=[*pauses, LAST_FRAME_MS] if rest else LAST_FRAME_MS,
            loop=0,
            comment=files.PICTURE_MARK,
        )


def _frame(step: Step, original: Array, worst_error: float) -> Any:
    """The rebuilt face and the original, over a caption and a bar of the error left."""
    pillow, drawing, fonts = (require(f"PIL.Image{part}", "cli") for part in ("", "Draw", "Font"))
    height, width = (max(1, n * FACE_SIDE // max(original.shape)) for n in original.shape)
    slot, caption_top = FACE_SIDE + MARGIN, height + 2 * MARGIN
    bar_top = caption_top + FONT_SIZE + MARGIN
    frame = pillow.new("L", (2 * slot + MARGIN, bar_top + BAR_HEIGHT + MARGIN), "white")
    pen, font = drawing.Draw(frame), fonts.load_default(FONT_SIZE)
    caption = f"k = {step.n_components}: RMS pixel error {step.rms_error:.1f}"
    for left, picture, text in (
        (MARGIN, step.picture, caption),
        (MARGIN + slot, original, "original"),
    ):
        face = pillow.fromarray(np.rint(picture).clip(0, 255).astype(np.uint8))
        frame.paste(face.resize((width, height)), (left + (FACE_SIDE - width) // 2, MARGIN))
        pen.text((left + (FACE_SIDE - pen.textlength(text, font)) / 2, caption_top), text, 0, font)
    for share, colour in (1.0, "lightgrey"), (step.rms_error / worst_error, "black"):
        pen.rectangle((MARGIN, bar_top, MARGIN + share * FACE_SIDE, bar_top + BAR_HEIGHT), colour)
    return frame
