"""The 2-D transform: the one-axis transform down the columns, then across the rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcaface._arrays import as_count, as_numbers, as_shape, ends_in_channels, ignoring_underflow
from pcaface.filters.separable import apply_filters
from pcaface.wavelet import axis
from pcaface.wavelet.banks import FilterBank, Wavelet, filter_bank

type Band = NDArray[Any]
type Details = tuple[Band, Band, Band]
type Wavelets = Wavelet | tuple[Wavelet, Wavelet]
type Modes = str | tuple[str, str]
type Pair = tuple[int, int]

LAST_TWO = (-2, -1)
MAX_LEVEL = 64  # no array can be halved more often


def dwt2(
    data: ArrayLike, wavelet: Wavelets, mode: Modes = "symmetric", axes: Pair = LAST_TWO
) -> tuple[Band, Details]:
    """Split images into a smooth band and three bands of detail, each of about half the size.

    Parameters
    ----------
    data : array_like
        One image or a stack of them.
    wavelet : str, object with a ``filter_bank``, or four filters
        A name is one of `wavelist`. A pair gives one for each axis.
    mode : {"symmetric", "periodization"}
        Whether the image is reflected or repeated beyond its edges. A pair gives one for each axis.
    axes : (int, int)
        The vertical and the horizontal axis.

    Returns
    -------
    smooth : ndarray
        The band LL. It is float32 for float32 or float16 input, and otherwise float64.
    details : tuple of three ndarrays
        The horizontal, vertical and diagonal detail: LH, HL and HH. All four bands are views of
        one array.

    Raises
    ------
    ValueError
        If the wavelet or the mode is unknown, or the data seem to end in colour channels.

    Examples
    --------
    >>> smooth, (horizontal, vertical, diagonal) = dwt2([[1, 2], [3, 4]], "haar")
    >>> smooth.round(), horizontal.round(), vertical.round()
    (array([[5.]]), array([[-2.]]), array([[-1.]]))
    """
    return _one_level(_as_images(data, axes), wavelet, mode, axes)


def _one_level(images: Band, wavelet: Wavelets, mode: Modes, axes: Pair) -> tuple[Band, Details]:
    down, across = (
        axis.analysis((bank.dec_lo, bank.dec_hi), edge, length)
        for (bank, edge), length in zip(_per_axis(wavelet, mode), images.shape[-2:], strict=True)
    )
    bands = _as_result(apply_filters(images, down, across), images)
    smooth, horizontal, vertical, diagonal = (
        _moved(band, LAST_TWO, axes) for band in _quadrants(bands)
    )
    return smooth, (horizontal, vertical, diagonal)


def idwt2(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: Pair = LAST_TWO,
    *,
    shape: Pair | None = None,
) -> Band:
    """Undo `dwt2`.

    Parameters
    ----------
    coeffs : (smooth, (horizontal, vertical, diagonal))
        The bands. None stands for a band of zeros.
    wavelet, mode, axes
        As given to `dwt2`.
    shape : (height, width), optional
        The size of the original. Without it an odd length comes back one sample longer.

    Returns
    -------
    ndarray
        The images.

    Raises
    ------
    ValueError
        If the sizes of the bands do not fit each other, or do not fit `shape`.

    Examples
    --------
    >>> idwt2(dwt2([[1, 2], [3, 4]], "haar"), "haar").round()
    array([[1., 2.],
           [3., 4.]])
    """
    _refuse_dictionaries([coeffs] if isinstance(coeffs, Mapping) else coeffs)
    if len(coeffs) != 2 or len(coeffs[1]) != 3:
        raise ValueError("coeffs must be (approximation, (horizontal, vertical, diagonal))")
    bands = [None if band is None else _as_band(band, axes) for band in (coeffs[0], *coeffs[1])]
    given = [band for band in bands if band is not None]
    if len({band.shape for band in given}) != 1:
        raise ValueError(f"the bands must have one shape; got {[band.shape for band in given]}")
    *leading, rows, columns = given[0].shape

    per_axis = _per_axis(wavelet, mode)
    if shape is None:
        height, width = (
            axis.restored_length(size, len(bank.rec_lo), edge)
            for (bank, edge), size in zip(per_axis, (rows, columns), strict=True)
        )
        shape = max(height, 1), max(width, 1)  # a band that is too small is refused below
    shape = _checked_origin(given[0], shape, per_axis, level=1)
    down, across = (
        axis.synthesis((bank.rec_lo, bank.rec_hi), edge, length)
        for (bank, edge), length in zip(per_axis, shape, strict=True)
    )
    joined = np.empty((*leading, 2 * rows, 2 * columns), np.result_type(*given))
    for quadrant, band in zip(_quadrants(joined), bands, strict=True):
        quadrant[...] = 0 if band is None else band
    return _moved(_as_result(apply_filters(joined, down, across), joined), LAST_TWO, axes)


def wavedec2(
    data: ArrayLike,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: Pair = LAST_TWO,
) -> list[Any]:
    """Apply `dwt2` to the smooth band again and again.

    Parameters
    ----------
    data, wavelet, mode, axes
        As for `dwt2`.
    level : int, optional
        How many times. By default, for as long as the band stays about as long as the filter.

    Returns
    -------
    list
        The last smooth band, then the three details of each level, from coarsest to finest.

    Examples
    --------
    >>> smooth, coarse, fine = wavedec2(np.ones((16, 16)), "haar", level=2)
    >>> smooth.shape, coarse[0].shape, fine[0].shape
    ((4, 4), (4, 4), (8, 8))
    """
    images = _as_images(data, axes)
    per_axis = _per_axis(wavelet, mode)
    if level is None:
        level = min(
            max((length // (len(bank.dec_lo) - 1)).bit_length() - 1, 0)
            for (bank, _), length in zip(per_axis, images.shape[-2:], strict=True)
        )
    level = as_level(level)
    smooth = _moved(images.copy() if level == 0 else images, LAST_TWO, axes)
    levels = []
    for _ in range(level):
        smooth, details = _one_level(_as_band(smooth, axes), wavelet, mode, axes)
        levels.append(details)
    return [smooth, *reversed(levels)]


def waverec2(
    coeffs: Sequence[Any],
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: Pair = LAST_TWO,
    *,
    shape: Pair | None = None,
) -> Band:
    """Undo `wavedec2`.

    Parameters
    ----------
    coeffs : list
        What `wavedec2` gave. None stands for a band or a level of zeros.
    wavelet, mode, axes
        As given to `wavedec2`.
    shape : (height, width), optional
        The size of the original. Without it an odd length comes back one sample longer.

    Returns
    -------
    ndarray
        The images.

    Raises
    ------
    ValueError
        If the sizes of the bands do not fit each other, or do not fit `shape`.
    """
    if not isinstance(coeffs, list | tuple) or not coeffs:
        raise ValueError("coeffs must be a list: the approximation, then the details of each level")
    _refuse_dictionaries(coeffs)
    smooth, levels = coeffs[0], [(None,) * 3 if each is None else each for each in coeffs[1:]]
    # Whether a level had an odd size is told by the next one's details, or else by any finer size.
    sizes = [None if shape is None else as_shape(shape, "shape")]
    per_axis = _per_axis(wavelet, mode)
    for details in reversed(levels[1:]):
        sizes.append(_size_of(details, axes) or (sizes[-1] and _band_size(sizes[-1], per_axis, 1)))
    for details, size in zip(levels, reversed(sizes), strict=False):
        smooth = idwt2((smooth, details), wavelet, mode, axes, shape=size)
    return np.asarray(smooth)


def approximation(
    images: ArrayLike, wavelet: Wavelets, level: int = 1, mode: Modes = "symmetric"
) -> Band:
    """The smooth (LL) band alone, in one pass that computes no other band.

    Parameters
    ----------
    images : array_like
        One image or a stack of them.
    wavelet, mode
        As for `dwt2`.
    level : int
        How many times to halve the size. Level 0 gives the images themselves.

    Returns
    -------
    ndarray
        The same as ``wavedec2(images, wavelet, mode, level)[0]``, to rounding error.

    Examples
    --------
    >>> approximation(np.ones((400, 112, 92)), "haar", level=3).shape
    (400, 14, 12)
    """
    level = as_level(level)
    stack = _as_images(images, LAST_TWO)
    down, across = (
        axis.low_pass_analysis(bank.dec_lo, edge, length, level)
        for (bank, edge), length in zip(_per_axis(wavelet, mode), stack.shape[-2:], strict=True)
    )
    return _as_result(apply_filters(stack, down, across), stack)


def expand(
    band: ArrayLike, wavelet: Wavelets, level: int = 1, mode: Modes = "symmetric", *, shape: Pair
) -> Band:
    """Turn a smooth band back into images of the full size, taking every detail as zero.

    Parameters
    ----------
    band : array_like
        What `approximation` gave.
    wavelet, level, mode
        As given to `approximation`.
    shape : (height, width)
        The size of the original.

    Returns
    -------
    ndarray
        Blurred copies of the original images.

    Raises
    ------
    ValueError
        If an image of this `shape` cannot have given the band.
    """
    level = as_level(level)
    smooth = _as_band(band, LAST_TWO)
    per_axis = _per_axis(wavelet, mode)
    shape = _checked_origin(smooth, shape, per_axis, level)
    down, across = (
        axis.low_pass_synthesis(bank.rec_lo, edge, length, level)
        for (bank, edge), length in zip(per_axis, shape, strict=True)
    )
    return _as_result(apply_filters(smooth, down, across), smooth)


def as_level(level: object) -> int:
    return as_count(level, "level", 0, MAX_LEVEL)


def _per_axis(wavelet: Any, mode: Any) -> list[tuple[FilterBank, str]]:
    """The filter bank and the boundary mode of the vertical axis, then of the horizontal one."""
    wavelets, modes = (
        value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
        for value in (wavelet, mode)
    )
    if any(edge not in axis.MODES for edge in modes):
        raise ValueError(f"mode must be one of {axis.MODES}; got {mode!r}")
    return list(zip(map(filter_bank, wavelets), modes, strict=True))


def _as_images(data: ArrayLike, axes: Pair) -> Band:
    """`_as_band` for an original. Unlike a coarse band, it is not expected to be narrow."""
    array = as_numbers(data, "the image")
    if tuple(axes) == LAST_TWO and ends_in_channels(array.shape):
        raise ValueError(
            f"the image has shape {array.shape}, which seems to end in colour channels. Turn it "
            "grey, or name the axes in dwt2 or wavedec2: axes=(0, 1) transforms each channel of "
            "one picture, and axes=(1, 2) each image of a stack"
        )
    return _as_band(array, axes)


def _as_band(data: ArrayLike, axes: Pair) -> Band:
    """A real array with the two axes to transform last."""
    array = as_numbers(data, "the image")
    if array.ndim < 2 or len(axes) != 2:
        raise ValueError(f"need two axes of an image or a stack; got {axes} of shape {array.shape}")
    array = _moved(array, axes, LAST_TWO)
    if 0 in array.shape[-2:]:
        raise ValueError(f"the images are empty: their size is {array.shape[-2:]}")
    return array


def _moved(array: Band, source: Pair, target: Pair) -> Band:
    """`numpy.moveaxis`, which takes longer than filtering a small image even with nothing to do."""
    return array if source == target else np.moveaxis(array, source, target)


def _quadrants(bands: Band) -> list[Band]:
    """Views of the smooth, horizontal, vertical and diagonal bands: low-pass halves come first."""
    rows, columns = ((slice(n // 2), slice(n // 2, None)) for n in bands.shape[-2:])
    return [bands[..., down, across] for across in columns for down in rows]


@ignoring_underflow
def _as_result(result: NDArray[np.float64], source: Band) -> Band:
    is_single = source.dtype.kind == "f" and source.itemsize <= 4
    return result.astype(np.float32) if is_single else result


def _size_of(details: Sequence[Any], axes: Pair) -> Pair | None:
    sizes = (_as_band(band, axes).shape for band in details if band is not None)
    return next(((size[-2], size[-1]) for size in sizes), None)


def _refuse_dictionaries(levels: Sequence[Any]) -> None:
    if any(isinstance(level, Mapping) for level in levels):
        raise ValueError(
            "coeffs holds a dictionary, as PyWavelets' dwtn and wavedecn give. Pass each level's "
            "details as the tuple (d['da'], d['ad'], d['dd'])"
        )


def _band_size(shape: Pair, per_axis: list[tuple[FilterBank, str]], level: int) -> Pair:
    height, width = (
        axis.band_lengths(length, len(bank.rec_lo), edge, level)[-1]
        for (bank, edge), length in zip(per_axis, shape, strict=True)
    )
    return height, width


def _checked_origin(
    band: Band, shape: Pair, per_axis: list[tuple[FilterBank, str]], level: int
) -> Pair:
    """Refuse a `shape` that cannot have given this band."""
    shape = as_shape(shape, "shape")
    if _band_size(shape, per_axis, level) != band.shape[-2:]:
        raise ValueError(
            f"a band of size {band.shape[-2:]} cannot come from an image of size {shape} "
            "with this wavelet, mode and level"
        )
    return shape
