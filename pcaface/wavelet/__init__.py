"""The two-dimensional discrete wavelet transform, with PyWavelets' arguments and results."""

from pcaface.wavelet.banks import FilterBank, filter_bank, wavelist
from pcaface.wavelet.transform import approximation, dwt2, expand, idwt2, wavedec2, waverec2

__all__ = [
    "FilterBank",
    "approximation",
    "dwt2",
    "expand",
    "filter_bank",
    "idwt2",
    "wavedec2",
    "wavelist",
    "waverec2",
]
