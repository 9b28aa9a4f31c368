"""A folder or a list of image files to one labelled stack."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcaface._arrays import Progress
from pcaface._files import StrPath
from pcaface._tasks import in_runs, singly
from pcaface._text import warn_of_lookalikes
from pcaface.detection import CROP_SIDE, aligned_crops
from pcaface.images.decoding import as_size, decode
from pcaface.images.folders import Listing, list_folder
from pcaface.images.lists import read_list

_ODD_FILES_NAMED = 5


class Faces(NamedTuple):
    """Labelled face images.

    Attributes
    ----------
    images : (n, height, width) array of uint8
        Grey levels, from 0 for black to 255 for white.
    labels : (n,) array
        Strings, or integers from a list whose labels are all integers.
    paths : list of Path
        The file of each image.
    skipped : list of Path
        The stray files, hidden folders and photos without a face that were passed over.
    """

    images: NDArray[np.uint8]
    labels: NDArray[Any]
    paths: list[Path]
    skipped: list[Path]


def load_faces(
    source: StrPath,
    *,
    crop: bool = False,
    size: tuple[int, int] | None = None,
    label_pattern: str | re.Pattern[str] | None = None,
    label_column: str | int | None = None,
    progress: Progress | None = None,
) -> Faces:
    """Read labelled faces from a folder or a CSV list, each as `load_image` does.

    Parameters
    ----------
    source : str or path-like
        A folder with one subfolder per person; a flat folder, in which each file is its own
        identity; or a CSV list of paths and labels. Folders are read in natural order ("2" before
        "10"), lists in their own.
    crop : bool
        The files are whole photos: take the main face of each, aligned as by `Face.crop`. The main
        face is large, central and sure. A photo without a face is listed in `skipped`.
    size : (height, width), optional
        Resample every image to this size, stretching if the proportions differ. It is needed if
        the files differ in size. With `crop`, it is the size of the crops: 64 x 64 by default.
    label_pattern : regular expression, optional
        Searched for in each path, taken from the folder and written with "/". Its first group, or
        else the whole match, is the label: ``r"subject\\d+"`` for ``subject01.happy``.
    label_column : str or int, optional
        The heading of a list's label column, or its number from 1. Needed if several could be it.
    progress : callable, optional
        Called as ``progress(done, total)`` after each image.

    Returns
    -------
    Faces

    Raises
    ------
    ValueError
        Naming the damaged image, the images of another size, or the line of the list at fault.
    OSError
        If the source or a file cannot be opened.
    """
    listing = list_faces(Path(source), label_pattern, label_column)
    if crop:
        shape = as_size(size) or (CROP_SIDE, CROP_SIDE)
        images = aligned_crops(listing.paths, shape, progress, recut=True)
        images = images[has_face := images.any(axis=(1, 2))]
        if not has_face.any():
            raise ValueError(f"no face was found in any of the {len(has_face)} images of {source}")
    else:
        images = load_stack(listing.paths, size, progress)
        has_face = np.ones(len(images), bool)
    skipped = listing.skipped + list(compress(listing.paths, ~has_face))
    paths = list(compress(listing.paths, has_face))
    return Faces(images, np.array(listing.labels)[has_face], paths, skipped)


def list_faces(
    source: Path, label_pattern: str | re.Pattern[str] | None, label_column: str | int | None
) -> Listing:
    """The files and the labels of `load_faces`, with nothing decoded yet."""
    if source.is_dir():
        if label_column is not None:
            raise ValueError(f"a label column applies to a list, and {source} is a folder")
        listing = list_folder(source, label_pattern)
    elif label_pattern is not None and source.exists():
        raise ValueError(f"a label pattern applies to a folder, and {source} is a file")
    else:
        listing = read_list(source, label_column)
    warn_of_lookalikes(listing.labels)
    return listing


def load_stack(
    paths: Sequence[Path], size: tuple[int, int] | None, progress: Progress | None = None
) -> NDArray[np.uint8]:
    """Decode one or more files into an (n, height, width) array."""
    pixels = bytearray()  # grows in place, where stacking a list would hold every image twice
    shapes: list[tuple[int, ...]] = []
    uniform = True
    for image in in_runs(paths, singly(partial(decode, size=as_size(size)))):
        shapes.append(image.shape)
        uniform = uniform and image.shape == shapes[0]
        if uniform:
            pixels += image.data
        if progress is not None:
            progress(len(shapes), len(paths))
    if not uniform:
        raise ValueError(_describe_mixed_sizes(paths, shapes))
    return np.frombuffer(pixels, np.uint8).reshape(len(paths), *shapes[0])


def _describe_mixed_sizes(paths: Sequence[Path], shapes: list[tuple[int, ...]]) -> str:
    [(usual, count)] = Counter(shapes).most_common(1)
    odd = [(path, shape) for path, shape in zip(paths, shapes, strict=True) if shape != usual]
    named = [f"{path} is {height}x{width}" for path, (height, width) in odd[:_ODD_FILES_NAMED]]
    if len(odd) > len(named):
        named.append(f"and {len(odd) - len(named)} more differ")
    height, width = usual
    return (
        f"the images differ in size: {count} of {len(paths)} are {height}x{width} (height x "
        f"width), but {', '.join(named)}. If they are whole photos, cut out their faces with "
        f"crop=True, or --crop on the command line. If they are crops, resize them all with "
        f"size=({height}, {width}), or --size {height}x{width}"
    )
