"""A picture means the same as a file, as a Pillow image and as an array."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from pcaface import PCA, Eigenfaces, wavelet
from pcaface.images import load_image
from pcaface.images.pictures import as_grey, is_picture
from pcaface.synthetic import make_faces

RGBA = np.random.default_rng(0).integers(0, 256, (300, 250, 4), np.uint8)  # more than one band
GREY = RGBA[..., 0]


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        ("png", "1"), ("png", "P"), ("png", "LA"), ("png", "RGBA"), ("png", "I;16"), ("jpg", "L"),
        ("tif", "L"), ("tif", "CMYK"), ("tif", "I"), ("tif", "F"), ("webp", "RGB"), ("gif", "P"),
    ],
)  # fmt: skip
def test_a_pillow_image_is_its_file(tmp_path, suffix, mode, loaded):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[274] = 6
    Image.fromarray(GREY if "I" in mode else RGBA).crop((0, 0, 20, 30)).convert(mode).save(
        path, exif=exif
    )
    with path.open("rb") as file, Image.open(file) as image:
        if loaded:
            image.load()
        for picture in image, image, path, str(path):
            assert is_picture(picture)
            assert_array_equal(as_grey(picture), load_image(path), strict=True)


def test_an_opened_colour_jpeg_is_its_file_and_stays_in_colour(tmp_path):
    Image.fromarray(RGBA[..., :3]).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as image:
        assert_array_equal(as_grey(image), load_image(tmp_path / "a.jpg"))
        assert np.shape(image) == (300, 250, 3)


@pytest.mark.parametrize("mode", sorted(set(Image.MODES) - {"1", "LAB"}))
def test_every_mode_made_in_memory_gives_the_grey(mode):
    image = Image.fromarray(GREY)
    if mode.startswith("I;16"):
        image = Image.frombytes(mode, image.size, (GREY.astype(np.uint16) * 257).tobytes())
    elif mode in ("La", "RGBa"):
        image = image.convert(mode.upper())
    assert_array_equal(as_grey(image if image.mode == mode else image.convert(mode)), GREY)


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_colour_arrays_turn_grey_as_in_pillow_and_keep_their_scale(channels):
    pixels = RGBA[..., :channels]
    expected = as_grey(Image.fromarray(pixels))
    assert_array_equal(as_grey(pixels), expected, strict=True)
    for dtype, unit in ("f4", 1 / 255), ("f8", 1), ("i8", 1), (">u2", 257):
        grey = as_grey((pixels * float(unit)).astype(dtype))
        assert_allclose(grey / unit, expected, atol=1)  # bytes are rounded twice


def test_pixels_centred_on_zero_and_booleans_keep_their_scale():
    assert as_grey([[[-1.0, -1, -1, 1], [-1, -1, -1, -1]]]).tolist() == [[-1, 1]]
    assert as_grey([[[False, True], [False, False]]]).tolist() == [[0, 1]]


def test_a_grey_array_is_not_copied():
    assert not is_picture(GREY)
    assert as_grey(GREY) is GREY
    assert np.shares_memory(as_grey(RGBA[..., :1]), RGBA)


@pytest.mark.parametrize("shape", [(), (5,), (0, 4), (5, 8, 8), (2, 8, 8, 3)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="photo has shape"):
        as_grey(np.zeros(shape), "photo")


@pytest.mark.parametrize("shape", [(2, 2), (2, 2, 4)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_pixels_must_be_finite(shape, value):
    with pytest.raises(ValueError, match="picture contains"):
        as_grey(np.full(shape, value))


FACES = make_faces(4, 2, 2, size=(24, 20))
TINTED = (FACES.images[..., None] * [1, 0.8, 0.6]).astype(np.uint8)


@pytest.mark.parametrize("mode", ["P", "RGB", "CMYK"])
@pytest.mark.parametrize("container", [list, tuple, lambda items: np.fromiter(items, object)])
def test_pillow_images_are_grey_pictures_everywhere(mode, container):
    images = container([Image.fromarray(face).convert(mode) for face in TINTED])
    greys = np.array([image.convert("L") for image in images])
    assert_array_equal(PCA(3).fit_transform(images), PCA(3).fit_transform(greys))
    assert_array_equal(wavelet.dwt2(images[0], "haar")[0], wavelet.dwt2(greys[0], "haar")[0])
    model = Eigenfaces(3).fit(images, FACES.labels)
    assert_array_equal(model.transform([greys[0], images[1]]), model.transform(greys[:2]))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "call",
    [
        lambda picture: Eigenfaces().fit(picture, "Ada"),
        lambda picture: Eigenfaces().fit(FACES.images, FACES.labels).enroll(picture, "Ada"),
        lambda picture: PCA().fit(picture),
        lambda picture: PCA().partial_fit(picture),
        lambda picture: wavelet.dwt2(picture, "haar"),
        lambda picture: wavelet.wavedec2(picture[None], "haar"),
        lambda picture: wavelet.approximation(picture, "haar", level=1),
    ],
)
def test_one_colour_picture_is_no_stack_of_narrow_ones(call, channels):
    with pytest.raises(ValueError, match=r"has shape \(.*300, 250, .*grey"):
        call(RGBA[..., :channels])


def test_small_blocks_and_named_axes_are_still_stacks():
    assert PCA(2).fit(RGBA[:, :4]).sample_shape_ == (4, 4)
    assert wavelet.dwt2(RGBA, "haar", axes=(1, 2))[0].shape == (300, 125, 2)
    assert wavelet.wavedec2(RGBA[:, :32].reshape(300, 16, 8), "haar")[0].shape == (300, 2, 1)
