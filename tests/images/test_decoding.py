"""Any ordinary image file becomes the upright grey picture that a viewer shows."""

import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageFile, PngImagePlugin

from pcaface.images import MAX_PIXELS, load_image
from pcaface.synthetic import make_faces

FACE = make_faces(1, 1, 2, size=(40, 32)).images[0]  # lit from one side, so every turn shows
ORIENTATION = 274
# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: FACE, 2: FACE[:, ::-1], 3: FACE[::-1, ::-1], 4: FACE[::-1], 5: FACE.T, 6: np.rot90(FACE),
    7: FACE[::-1, ::-1].T, 8: np.rot90(FACE, -1),
}  # fmt: skip


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(image, file_format, **options):
        image.save(tmp_path / "顔 é", file_format, **options)
        return load_image(tmp_path / "顔 é")

    return save_and_load


def mean_difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize(
    ("file_format", "mode"),
    [
        ("PPM", "L"), ("PPM", "RGB"), ("PNG", "L"), ("PNG", "LA"), ("PNG", "P"), ("PNG", "RGBA"),
        ("TIFF", "L"), ("TIFF", "CMYK"), ("GIF", "L"), ("BMP", "P"), ("BMP", "RGB"),
        ("WEBP", "RGB"),
    ],
)  # fmt: skip
def test_lossless_formats_give_the_same_pixels(reloaded, file_format, mode):
    image = reloaded(Image.fromarray(FACE).convert(mode), file_format, lossless=True)
    assert_array_equal(image, FACE, strict=True)
    assert image.flags.writeable


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg_at_full_quality_is_within_a_grey_level(reloaded, mode):
    image = reloaded(Image.fromarray(FACE).convert(mode), "JPEG", quality=100)
    assert mean_difference(image, FACE) < 1


def test_colour_becomes_luma(reloaded):
    primaries = Image.fromarray(255 * np.eye(3, dtype=np.uint8)[None])
    assert reloaded(primaries, "PNG").tolist() == [[76, 150, 29]]


@pytest.mark.parametrize(
    ("file_format", "samples"),
    [
        ("PNG", FACE.astype(np.uint16) * 257),
        ("PPM", FACE.astype(np.int32) * 257),
        ("TIFF", FACE.astype(np.uint16) * 257),
        ("TIFF", (FACE.astype(np.uint16) * 257).astype(">u2")),
        ("TIFF", FACE.astype(np.int32) * 257),
        ("TIFF", FACE.astype(np.int32)),
        ("TIFF", FACE.astype(np.float32)),
        ("TIFF", FACE / np.float32(255)),
    ],
)
def test_deep_samples_are_scaled_not_clipped(reloaded, file_format, samples):
    assert_array_equal(reloaded(Image.fromarray(samples), file_format), FACE)


@pytest.mark.parametrize("white", [1, 255, 65535])
@pytest.mark.parametrize("excess", [1e-7, 0.1])
def test_floats_a_little_outside_their_scale_are_clipped(reloaded, white, excess):
    samples = np.array([[-excess, 0.2, 1 + excess]], np.float32) * white
    assert reloaded(Image.fromarray(samples), "TIFF").tolist() == [[0, 51, 255]]


def test_a_dark_photo_in_floats_stays_dark(reloaded):
    assert reloaded(Image.fromarray(np.array([[0, 9]], np.float32)), "TIFF").tolist() == [[0, 9]]


@pytest.mark.parametrize("bits", [8, 16])
def test_signed_samples_are_white_at_their_maximum(reloaded, bits):
    def signed(*samples):
        stored = np.array([samples], f"i{bits // 8}").view(f"u{bits // 8}")
        return reloaded(Image.fromarray(stored), "TIFF", tiffinfo={339: 2})

    most = 2 ** (bits - 1) - 1
    assert signed(0, most).tolist() == [[0, 255]]
    with pytest.raises(ValueError, match=f"span -{most} to {most}"):
        signed(-most, most)


def test_pgm_is_scaled_by_its_stated_maximum(tmp_path):
    (tmp_path / "ten-bit").write_text("P2\n3 1\n1023\n0 341 1023\n")
    assert load_image(tmp_path / "ten-bit").tolist() == [[0, 85, 255]]


@pytest.mark.parametrize("sample", [-1, 2.5, 1000, 1e6, np.nan, np.inf])
def test_samples_on_no_known_scale_are_refused(reloaded, sample):
    with pytest.raises(ValueError, match="samples span"):
        reloaded(Image.fromarray(np.full((2, 2), sample, np.float32)), "TIFF")


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize(
    ("file_format", "options"),
    [("TIFF", {}), ("TIFF", {"compression": "tiff_lzw"}), ("PNG", {}), ("WEBP", {"lossless": 1})],
)
def test_exif_orientation_is_applied_once(reloaded, file_format, options, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    stored = Image.fromarray(np.ascontiguousarray(STORED[orientation]))
    assert_array_equal(reloaded(stored, file_format, exif=exif, **options), FACE)


def test_broken_metadata_does_not_hide_the_picture(reloaded):
    assert_array_equal(reloaded(Image.fromarray(FACE), "PNG", exif=b"not really EXIF"), FACE)
    text = PngImagePlugin.PngInfo()
    text.add_text("Raw profile type exif", "\nexif\n8\nnot hexadecimal")
    assert_array_equal(reloaded(Image.fromarray(FACE), "PNG", pnginfo=text), FACE)


def test_transparency_is_composited_on_white(reloaded):
    black = np.array([[[0, 255], [0, 51], [0, 0]]], np.uint8)
    assert reloaded(Image.fromarray(black), "PNG").tolist() == [[0, 204, 255]]
    keyed = Image.fromarray(np.array([[0, 2570]], np.uint16))
    assert reloaded(keyed, "PNG", transparency=0).tolist() == [[255, 10]]


def test_size_is_height_then_width_and_shrinking_averages(tmp_path):
    stripes = np.tile(np.array([0, 200], np.uint8), (90, 150))
    Image.fromarray(stripes).save(tmp_path / "a.png")
    assert mean_difference(load_image(tmp_path / "a.png", size=(9, 20)), np.full((9, 20), 100)) < 1


def test_a_large_jpeg_shrinks_like_its_lossless_twin(tmp_path):
    large = Image.fromarray(FACE).resize((960, 1200)).convert("RGB")
    large.save(tmp_path / "a.jpg", quality=100)
    large.save(tmp_path / "a.bmp")
    jpeg, twin = (load_image(tmp_path / name, size=(40, 32)) for name in ("a.jpg", "a.bmp"))
    assert mean_difference(jpeg, twin) < 1


@pytest.mark.parametrize("size", [64, (64,), (0, 4), (4.0, 4.0), "64", (10**6, 10**6)])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match=r"size must be|over the limit"):
        load_image("unread.png", size=size)


@pytest.mark.parametrize("file_format", ["PPM", "PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF data")
@pytest.mark.parametrize("kept", [0, 0.02, 0.5, 0.8])
@pytest.mark.parametrize("lenient", [False, True])
def test_a_truncated_image_is_an_error_that_names_it(
    tmp_path, monkeypatch, file_format, kept, lenient
):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    path = tmp_path / "cut-short"
    Image.fromarray(FACE).save(path, file_format)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match="cut-short"):
        load_image(path)
    assert ImageFile.LOAD_TRUNCATED_IMAGES is lenient


def test_a_changed_byte_in_a_png_never_gives_other_pixels(tmp_path):
    path = tmp_path / "a.png"
    Image.fromarray(FACE).save(path)
    whole = path.read_bytes()
    for position in range(len(whole)):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        try:
            image = load_image(path)
        except ValueError:
            continue
        assert_array_equal(image, FACE)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [14_500, 100_000])
def test_the_pixel_limit_is_checked_from_the_header(tmp_path, side):
    path = tmp_path / "huge.png"
    Image.new("L", (1, 1)).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(ValueError, match=f"huge.png.*{MAX_PIXELS:,}"):
        load_image(path)


def test_camera_files_of_every_orientation_agree(data_folder):
    paths = sorted((data_folder / "formats/exif").glob("*.jpg"))
    upright, *others = (load_image(path, size=(90, 60)) for path in paths)
    assert len(others) == 7
    for image in others:  # each has its own number painted in the middle
        assert mean_difference(image, upright) < 2


def test_one_photograph_agrees_across_real_files(data_folder):
    folder = data_folder / "formats/pillow"
    original = load_image(folder / "hopper.png")
    paths = [path for path in folder.glob("hopper*") if "1bit" not in path.name]
    assert len(paths) > 15
    for path in paths:  # the coarsest has 16 grey levels, 17 apart
        assert mean_difference(load_image(path), original) < 17 / 2, path


def test_pngsuite_agrees_across_interlacing_and_transparency(data_folder):
    images = {path.stem: load_image(path) for path in data_folder.glob("formats/pngsuite/*.png")}
    assert len(images) > 150
    for name in (name for name in images if name.startswith("basi")):
        assert_array_equal(images[name], images[name.replace("basi", "basn")])
    for name in (name for name in images if name.startswith("tb")):
        assert images[name][0, 0] == 255, name
    assert len(np.unique(images["basn0g16"])) > 200
