"""The features of the classic methods: the pixels, or the LL band of a wavelet transform."""

from typing import NamedTuple

import pcaface.wavelet as wavelets
from pcaface._arrays import Array, Floats, Shape
from pcaface.wavelet.axis import band_lengths
from pcaface.wavelet.banks import FilterBank, Wavelet
from pcaface.wavelet.transform import as_level


class SmoothBand(NamedTuple):
    shape: Shape
    bank: FilterBank | None
    level: int

    @classmethod
    def of(cls, shape: Shape, wavelet: Wavelet | None, level: int) -> SmoothBand:
        bank = None if wavelet is None else wavelets.filter_bank(wavelet)
        return cls(shape, bank, as_level(level))

    @property
    def band_shape(self) -> tuple[int, ...]:
        if not self.bank:
            return self.shape
        n_taps = len(self.bank.dec_lo)
        return tuple(band_lengths(n, n_taps, "symmetric", self.level)[-1] for n in self.shape)

    def features(self, images: Array) -> Array:
        bands = wavelets.approximation(images, self.bank, self.level) if self.bank else images
        return bands.reshape(len(bands), bands.shape[1] * bands.shape[2])

    def pictures(self, rows: Floats) -> Floats:
        """Rows of features as images of the full size."""
        bands = rows.reshape(*rows.shape[:-1], *self.band_shape)
        if not self.bank:
            return bands.copy()
        return wavelets.expand(bands, self.bank, self.level, shape=self.shape)
