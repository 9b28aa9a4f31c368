"""The wavelet transform along one axis, as sparse matrices with PyWavelets' alignment."""

from functools import lru_cache, reduce

import numpy as np

from pcaface.filters.separable import AxisFilter, reflected

MODES = ("symmetric", "periodization")
Taps = tuple[float, ...]


def band_length(length: int, n_taps: int, mode: str) -> int:
    """How many coefficients one level leaves in each band."""
    return (length + 1) // 2 if mode == "periodization" else (length + n_taps - 1) // 2


def band_lengths(length: int, n_taps: int, mode: str, level: int) -> list[int]:
    """The length of the signal, then that of its approximation at each level."""
    lengths = [length]
    for _ in range(level):
        lengths.append(band_length(lengths[-1], n_taps, mode))
    return lengths


def restored_length(n_coefficients: int, n_taps: int, mode: str) -> int:
    """The even signal length that has this many coefficients. One sample fewer has them too."""
    return 2 * n_coefficients if mode == "periodization" else 2 * n_coefficients - n_taps + 2


@lru_cache
def analysis(filters: tuple[Taps, ...], mode: str, length: int) -> AxisFilter:
    """Convolve with each filter and keep every second sample. The bands come one after another."""
    n_taps = len(filters[0])
    size = band_length(length, n_taps, mode)
    band, coefficient, tap = np.ogrid[: len(filters), :size, :n_taps]
    if mode == "periodization":  # an odd signal first repeats its last sample
        sources = np.minimum((2 * coefficient + n_taps // 2 - tap) % (2 * size), length - 1)
    else:
        sources = reflected(2 * coefficient + 1 - tap, length)
    weights = np.array(filters)[band, tap]
    shape = (len(filters) * size, length)
    return AxisFilter.from_taps(band * size + coefficient, sources, weights, shape)


@lru_cache
def synthesis(filters: tuple[Taps, ...], mode: str, length: int) -> AxisFilter:
    """Undo `analysis`: each coefficient adds a copy of its band's filter to the signal."""
    n_taps = len(filters[0])
    size = band_length(length, n_taps, mode)
    band, coefficient, tap = np.ogrid[: len(filters), :size, :n_taps]
    if mode == "periodization":
        targets = (2 * coefficient + tap + 1 - n_taps // 2) % (2 * size)
    else:
        targets = 2 * coefficient + tap + 2 - n_taps
    weights = np.array(filters)[band, tap]
    shape = (length, len(filters) * size)
    return AxisFilter.from_taps(targets, band * size + coefficient, weights, shape)


@lru_cache
def low_pass_analysis(dec_lo: Taps, mode: str, length: int, level: int) -> AxisFilter:
    """From a signal straight to its approximation at `level`."""
    lengths = band_lengths(length, len(dec_lo), mode, level)[:-1]
    steps = (analysis((dec_lo,), mode, size) for size in lengths)
    return reduce(AxisFilter.then, steps, _identity(length))


@lru_cache
def low_pass_synthesis(rec_lo: Taps, mode: str, length: int, level: int) -> AxisFilter:
    """From the approximation at `level` straight to the signal, taking every detail as zero."""
    *lengths, coarsest = band_lengths(length, len(rec_lo), mode, level)
    steps = (synthesis((rec_lo,), mode, size) for size in reversed(lengths))
    return reduce(AxisFilter.then, steps, _identity(coarsest))


def _identity(length: int) -> AxisFilter:
    return AxisFilter.from_taps(np.arange(length), np.arange(length), 1.0, (length, length))
