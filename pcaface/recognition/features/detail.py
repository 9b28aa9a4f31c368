"""The fine detail of a picture that is nothing but a face.

Harsh light defeats alignment, but tight crops that were cut alike need none. Their pores and
creases then coincide, in any light.
"""

import numpy as np

from pcaface._arrays import Array, Floats
from pcaface.recognition.features import maps
from pcaface.recognition.features.borders import hide_frames
from pcaface.recognition.features.vectors import reciprocal, unit_rows


def fine_detail(thumbnails: Array) -> Floats:
    """The texture of each image with its spectrum flattened, as a row with a mean square of 1.

    Broad shapes, which all faces share, and a camera's regular patterns lie in few frequencies. So
    they count for little, and two strangers' rows are about as unrelated as two of noise.
    """
    shape = thumbnails.shape[1:]
    textures = maps.texture(maps.log_image(thumbnails, max(shape)))
    hide_frames(textures, thumbnails)
    spectra = np.fft.rfft2(textures.astype(np.float32))
    sizes = np.abs(spectra)
    spectra *= reciprocal(sizes + sizes.mean(axis=(1, 2), keepdims=True))
    rows = unit_rows(np.fft.irfft2(spectra, shape))
    return np.asarray(rows * rows.shape[1] ** 0.5)
