"""Wavelet filter banks, computed from their definitions.

Both families factor the same polynomial. Two low-pass filters reconstruct perfectly, with N
vanishing moments on average, if their frequency responses multiply to

    2 cos(w/2)^2N P(sin(w/2)^2),    where P(y) is the sum over k < N of C(N - 1 + k, k) y^k.

Daubechies' wavelets give each filter a square root of this. The spline wavelets give one filter
only a power of the cosine, and the other filter all the rest.
"""

from collections.abc import Sequence
from functools import cache
from math import comb, sqrt
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

DAUBECHIES_ORDERS = range(1, 11)
SPLINE_ORDERS = {1: (1, 3, 5), 2: (2, 4, 6, 8), 3: (1, 3, 5, 7, 9)}  # synthesis: analysis
ROOT_ITERATIONS = 100  # the polynomial of db10, the slowest, settles in under 30


class FilterBank(NamedTuple):
    """The four filters of a wavelet, all of one even length.

    Attributes
    ----------
    dec_lo, dec_hi : tuple of float
        The low-pass and the high-pass filter that split (decompose) a signal.
    rec_lo, rec_hi : tuple of float
        The two that put it together again (reconstruct it).
    """

    dec_lo: tuple[float, ...]
    dec_hi: tuple[float, ...]
    rec_lo: tuple[float, ...]
    rec_hi: tuple[float, ...]


class HasFilterBank(Protocol):
    """Any object that names its four filters, such as a ``pywt.Wavelet``."""

    @property
    def filter_bank(self) -> Any: ...


type Wavelet = str | HasFilterBank | Sequence[Sequence[float]]


def wavelist() -> list[str]:
    """List the built-in wavelets.

    Returns
    -------
    list of str
        Their names, which are those of PyWavelets.
    """
    orders = [f"{first}.{second}" for first, rest in SPLINE_ORDERS.items() for second in rest]
    splines = [family + order for family in ("bior", "rbio") for order in orders]
    return ["haar", *(f"db{order}" for order in DAUBECHIES_ORDERS), *splines]


def filter_bank(wavelet: Wavelet) -> FilterBank:
    """Give the four filters of a wavelet.

    Parameters
    ----------
    wavelet : str, object with a ``filter_bank``, or four filters
        A name is one of `wavelist`. An object may be a ``pywt.Wavelet``.

    Returns
    -------
    FilterBank

    Raises
    ------
    ValueError
        If the name is unknown, or the filters are not four finite ones of one length.

    References
    ----------
    Daubechies (1988), and Cohen, Daubechies and Feauveau (1992), in the manual's bibliography.

    Examples
    --------
    >>> np.round(filter_bank("db2").rec_lo, 3)
    array([ 0.483,  0.837,  0.224, -0.129])
    """
    if isinstance(wavelet, str):
        return _named_bank(wavelet.lower())
    try:
        filters = np.array(getattr(wavelet, "filter_bank", wavelet), dtype=np.float64)
    except TypeError, ValueError:
        filters = np.empty(0)
    if filters.ndim != 2 or len(filters) != 4 or not filters.size or not np.isfinite(filters).all():
        raise ValueError(
            "a wavelet is a name, or has a filter_bank of four finite filters of one length "
            f"(dec_lo, dec_hi, rec_lo, rec_hi); got {wavelet!r}"
        )
    return _as_bank(*np.pad(filters, [(0, 0), (0, filters.shape[1] % 2)]))


@cache
def _named_bank(name: str) -> FilterBank:
    if name not in wavelist():
        raise ValueError(
            f"unknown wavelet {name!r}: use one of {', '.join(wavelist())}, "
            "or an object with a filter_bank such as a pywt.Wavelet"
        )
    if name == "haar" or name.startswith("db"):
        rec_lo = _daubechies(1 if name == "haar" else int(name[2:]))
        dec_lo = rec_lo[::-1]
    else:
        dec_lo, rec_lo = _spline_pair(*map(int, name[4:].split(".")))
        if name.startswith("rbio"):  # the reverse wavelet swaps analysis and synthesis
            dec_lo, rec_lo = rec_lo[::-1], dec_lo[::-1]
    # Alternating the signs turns a low-pass filter into the high-pass one that cancels aliasing.
    signs = (-1.0) ** np.arange(len(dec_lo))
    return _as_bank(dec_lo, -signs * rec_lo, rec_lo, signs * dec_lo)


def _as_bank(*filters: NDArray[np.float64]) -> FilterBank:
    return FilterBank(*(tuple(taps.tolist()) for taps in filters))


def _daubechies(order: int) -> NDArray[np.float64]:
    """The minimum-phase square root: of each pair of zeros z and 1/z, keep the inner one."""
    taps = _binomial(order).astype(np.complex128)
    for y in _roots(_daubechies_polynomial(order)):
        middle = 1 - 2 * y  # y = sin(w/2)^2 = (2 - z - 1/z) / 4, so this is (z + 1/z) / 2
        offset = np.sqrt(middle**2 - 1)
        outer = max(middle + offset, middle - offset, key=abs)
        taps = np.convolve(taps, [1, -1 / outer])
    return np.asarray(sqrt(2) * taps.real / taps.real.sum())


def _spline_pair(synthesis: int, analysis: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The two low-pass filters of Cohen, Daubechies and Feauveau, aligned as in PyWavelets."""
    sine_squared = np.array([-1.0, 2.0, -1.0]) / 4
    highest, *rest = _daubechies_polynomial((synthesis + analysis) // 2)
    remainder = np.array([highest])
    for coefficient in rest:  # Horner's rule, on filters
        remainder = np.convolve(remainder, sine_squared)
        remainder[len(remainder) // 2] += coefficient
    dec_lo = np.convolve(_binomial(analysis), remainder)
    rec_lo = np.pad(_binomial(synthesis), (len(dec_lo) - synthesis - 1) // 2)
    odd = len(dec_lo) % 2
    return sqrt(2) * np.pad(dec_lo, (odd, 0)), sqrt(2) * np.pad(rec_lo, (0, odd))


def _binomial(order: int) -> NDArray[np.float64]:
    """The filter whose response is cos(w/2)^order."""
    return np.array([comb(order, k) / 2**order for k in range(order + 1)])


def _daubechies_polynomial(order: int) -> list[float]:
    """The coefficients of P, highest power first."""
    return [float(comb(order - 1 + k, k)) for k in reversed(range(order))]


def _roots(polynomial: list[float]) -> NDArray[np.complex128]:
    """All roots at once, by Durand-Kerner: Newton's step with the other roots divided out."""
    count = len(polynomial) - 1
    roots = (0.4 + 0.9j) ** np.arange(count)  # any start that is not symmetric about the real axis
    for _ in range(ROOT_ITERATIONS):
        gaps = roots[:, None] - roots + np.eye(count)
        roots = roots - np.polyval(polynomial, roots) / (polynomial[0] * gaps.prod(axis=1))
    return np.asarray(roots, dtype=np.complex128)
