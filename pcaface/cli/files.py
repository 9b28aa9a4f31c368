"""The files that commands read and write. Nothing unrelated is ever overwritten."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from pcaface import _locks
from pcaface._arrays import Array
from pcaface._extras import require
from pcaface._files import replacing, require_writable
from pcaface._tasks import Work, in_runs
from pcaface._text import some_of
from pcaface.cli.output import describe_error, note, progress
from pcaface.images.folders import find_images
from pcaface.images.formats import is_image
from pcaface.images.lists import read_paths
from pcaface.models import load
from pcaface.plot.canvas import Figure, figure_to_draw_on
from pcaface.recognition import AnyRecognizer, Recognizer

PICTURE_MARK = "Drawn by pcaface"  # a comment in each picture, by which it may be replaced
MARKS = PICTURE_MARK, PICTURE_MARK.encode()
PICTURE_DPI = 130
PHOTOS_DRAWN = 16
SHEET_INCHES = 12
LONGEST_WAIT = 600  # seconds


def each[Result](paths: list[Path], work: Work[Result], description: str) -> list[Result]:
    """What `work` makes of each file, under a progress bar. It is given several at a time."""
    results: list[Result] = []
    with progress(description) as advance:
        for result in in_runs(paths, work):
            results.append(result)
            advance(len(results), len(paths))
    return results


def explaining[Result](work: Work[Result]) -> Work[Result | str]:
    """`work`, but giving the reason where it fails, so that one bad file loses no others."""

    def attempt(paths: Sequence[Path]) -> list[Result | str]:
        try:
            return list(work(paths))
        except (OSError, ValueError) as error:
            if len(paths) == 1:
                return [describe_error(error)]
        return [result for path in paths for result in attempt([path])]

    return attempt


def image_paths(sources: list[Path]) -> list[Path]:
    """The images in any mixture of files, folders and lists, whoever they show."""
    paths: list[Path] = []
    strays: list[Path] = []
    for source in sources:
        source.stat()  # a missing file is an error, not a stray
        if source.is_dir():
            images, others = find_images(source)
            paths += images
            strays += others
        elif is_image(source):
            paths.append(source)
        elif len(sources) == 1 or source.suffix.lower() == ".csv":
            paths += read_paths(source)
        else:  # as from photos/*
            strays.append(source)
    note_skipped(strays)
    if not paths:
        raise ValueError("none of these files is an image")
    return paths


def note_skipped(paths: list[Path]) -> None:
    if paths:
        note(f"skipped {some_of(paths)}")


def load_recognizer(path: Path) -> AnyRecognizer:
    model = load(path)
    if not isinstance(model, Recognizer):
        raise ValueError(f"{path} is a plain PCA, which knows no people: train another method")
    return model


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for other commands that are changing this model. Readers need no lock."""
    target = path.resolve()
    lock = target.with_name(f".{target.name}.pcaface-lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(_locks.locked(lock))
        except TimeoutError:
            note(f"waiting for another command that holds {lock}")
            stack.enter_context(_locks.locked(lock, LONGEST_WAIT))
        yield


@contextmanager
def editing(path: Path) -> Iterator[AnyRecognizer]:
    """Load, change and save a model as one step, so that simultaneous changes all count."""
    path.stat()  # no lock file beside a model that is not there
    require_writable(path)
    with locked(path):
        model = load_recognizer(path)
        yield model
        model.save(path)


def require_destination(path: Path) -> None:
    """Refuse now what saving would refuse after the work."""
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    require_writable(path)


def is_free_for_picture(path: Path) -> bool:
    """Whether nothing is there, or only a picture that an earlier command drew."""
    return not path.exists() or picture_notes(path).get("comment") in MARKS


def picture_notes(path: Path) -> dict[str, object]:
    """The text in a PNG or GIF file, by name. Anything else has none."""
    if not path.is_file():
        return {}
    try:
        with require("PIL.Image", "cli").open(path, formats=["PNG", "GIF"]) as image:
            return dict(image.info)
    except OSError:
        return {}


def check_picture_path(path: Path | None, suffixes: tuple[str, ...] = (".png",)) -> None:
    """Refuse a bad destination, if one is given, before any work is done."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")
    require_destination(path)
    if not is_free_for_picture(path):
        raise ValueError(f"{path} exists and was not drawn by pcaface: choose another name")


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=PICTURE_DPI, metadata={"comment": PICTURE_MARK})


def save_picture(pixels: Array, path: Path, source: str) -> None:
    """`source` is the `digest` of the photo that it was cut from."""
    check_picture_path(path)
    with replacing(path) as file:
        write_picture(pixels, file, source=source)


def write_picture(pixels: Array, file: IO[bytes], **notes: str) -> None:
    marks = require("PIL.PngImagePlugin", "cli").PngInfo()
    for name, text in {"comment": PICTURE_MARK, **notes}.items():
        marks.add_text(name, text)
    require("PIL.Image", "cli").fromarray(pixels).save(file, "PNG", pnginfo=marks)


def digest(path: Path) -> str:
    """It tells a photo by its contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def draw_photos(
    photos: list[Path], draw: Callable[[Path, Figure | None], Figure], path: Path
) -> None:
    """Write one picture with the first few photos, each drawn by `draw` in its own place."""
    if len(photos) > PHOTOS_DRAWN:
        note(f"{path} shows the first {PHOTOS_DRAWN} of the {len(photos)} images")
    photos = photos[:PHOTOS_DRAWN]
    if len(photos) == 1:
        save_figure(draw(photos[0], None), path)
    elif photos:
        rows = math.ceil(len(photos) / (columns := math.ceil(math.sqrt(len(photos)))))
        figure = figure_to_draw_on(None, (SHEET_INCHES, 0.8 * SHEET_INCHES * rows / columns))
        for photo, place in zip(photos, figure.subfigures(rows, columns).flat, strict=False):
            draw(photo, place)
        save_figure(figure, path)
