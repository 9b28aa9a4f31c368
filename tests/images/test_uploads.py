"""Every call takes a picture in any of the forms that programs and cameras hand over."""

import io
import warnings

import numpy as np
import pytest
from PIL import Image
from recognisers import every_method

import pcaface
from pcaface import FaceRecognizer, find_faces
from pcaface.synthetic import make_faces

DRAWN = make_faces(people=3)
PHOTO = np.pad(DRAWN.images[0], [(20, 40), (50, 10)], "edge")
BOX = find_faces(PHOTO)[0].box


def saved(pixels, kind="PNG", **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file  # at its end, as it is just after saving


class Stream:
    """Like a download, it can only be read."""

    def __init__(self, pixels):
        self.read = io.BytesIO(saved(pixels).getvalue()).read


class Tensor:
    """Like PyTorch's, it must be detached before NumPy may have it."""

    def __init__(self, pixels):
        self.pixels, self.shape, self.dtype = pixels, pixels.shape, "float32"

    def detach(self):
        return self

    def cpu(self):
        return self.pixels


FORMS = {"bytes": lambda pixels: saved(pixels).getvalue(), "file": saved, "stream": Stream}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_upload_is_a_picture(form):
    np.testing.assert_array_equal(pcaface.load_image(form(PHOTO)), PHOTO)
    assert find_faces(form(PHOTO))[0].box == BOX
    assert pcaface.compare(form(PHOTO), PHOTO).same


@pytest.mark.parametrize("library", ["pandas", "polars"])
@every_method
def test_a_column_of_paths_or_bytes_is_a_set_of_pictures(method, library, tmp_path):
    series, images = pytest.importorskip(library).Series, DRAWN.images[::2]
    contents = [saved(image).getvalue() for image in images]
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.png").write_bytes(content)
    paths = series([str(tmp_path / f"{number}.png") for number in range(len(images))])
    model, expected = (method().fit(x, series(DRAWN.labels[::2])) for x in (paths, images))
    assert list(model.identify(series(contents))) == list(expected.identify(images))


def test_tensors_may_have_their_channels_first():
    planes = np.stack([PHOTO / 255] * 3)
    assert find_faces(Tensor(planes))[0].box == BOX
    assert pcaface.group(Tensor(np.stack([planes, planes]))).tolist() == [0, 0]


def test_a_found_face_is_a_picture():
    [face] = find_faces(PHOTO)
    match = FaceRecognizer().fit(DRAWN.images, DRAWN.labels).identify(face)[0]
    assert (match.label, tuple(match.box)) == ("person01", BOX)
    classic = pcaface.Eigenfaces(crop=True, image_shape=(40, 30)).fit(DRAWN.images, DRAWN.labels)
    assert classic.predict([face]).tolist() == ["person01"]


def test_an_unused_fourth_channel_is_no_transparency():
    grab = np.dstack([PHOTO, PHOTO, PHOTO, 0 * PHOTO])
    for picture in grab, grab / 255, Image.fromarray(grab), saved(grab):
        assert find_faces(picture)[0].box == BOX


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("tag", ["exif", "xmp"])
def test_a_copy_is_upright_whether_or_not_the_user_turned_it(kind, tag):
    (exif := Image.Exif())[274] = 6
    options = {"exif": exif} if tag == "exif" or kind == "PNG" else {"xmp": XMP}
    file = saved(np.rot90(PHOTO), kind, **options)
    image = Image.open(file)
    for picture in file, image, image.convert("RGB"), image.rotate(-90, expand=True):
        np.testing.assert_allclose(find_faces(picture)[0].box, BOX, atol=2)


XMP = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def test_a_closed_image_and_a_text_file_get_their_causes(tmp_path):
    (tmp_path / "a.png").write_bytes(saved(PHOTO).getvalue())
    with Image.open(tmp_path / "a.png") as image:
        pass
    with pytest.raises(ValueError, match="closed"):
        find_faces(image)
    with (tmp_path / "a.png").open() as file, pytest.raises(TypeError, match="binary mode"):
        find_faces(file)


@pytest.mark.parametrize("kind", ["AVIF", "HEIF"])
def test_phone_formats_are_read_upright(kind):
    (exif := Image.Exif())[274] = 6
    pytest.importorskip("pillow_heif").register_heif_opener()
    file = saved(np.dstack([np.rot90(PHOTO)] * 3), kind, exif=exif.tobytes(), quality=95)
    assert np.abs(pcaface.load_image(file) - PHOTO.astype(int)).mean() < 2


@pytest.mark.slow
def test_a_photo_of_200_megapixels_is_read_and_pillow_keeps_its_own_limit():
    Image.new("L", (16320, 12240)).save(file := io.BytesIO(), "JPEG")
    limit = Image.MAX_IMAGE_PIXELS
    with warnings.catch_warnings(action="error"):
        assert pcaface.load_image(file, size=(12, 16)).shape == (12, 16)
    assert limit == Image.MAX_IMAGE_PIXELS < 100e6


@pytest.mark.parametrize(("name", "tags"), [("a.dng", {50706: b"\1\4\0\0"}), ("a.nef", {254: 1})])
def test_the_preview_in_a_raw_file_does_not_pass_for_the_photo(tmp_path, name, tags):
    (tmp_path / name).write_bytes(saved(PHOTO, "TIFF", tiffinfo=tags).getvalue())
    with pytest.raises(ValueError, match="raw file"):
        pcaface.load_image(tmp_path / name)
    with pytest.raises(ValueError, match="raw files must be exported"):
        pcaface.load_faces(tmp_path)
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg")
    assert pcaface.load_faces(tmp_path).skipped == [tmp_path / name]


@pytest.mark.parametrize("litter", ["#recycle", "#snapshot", "$RECYCLE.BIN", "$Recycle.Bin"])
def test_bins_and_snapshots_are_not_people(tmp_path, litter):
    for folder in "a", "b", f"{litter}/a", f"b/{litter}":
        (tmp_path / folder).mkdir(parents=True)
        Image.fromarray(PHOTO).save(tmp_path / folder / "1.png")
    assert pcaface.load_faces(tmp_path).labels.tolist() == ["a", "b"]


def test_plots_keep_the_colour_of_a_photo():
    rgb = np.dstack([PHOTO, PHOTO // 2, PHOTO // 3])
    for picture in rgb, rgb / 255, saved(rgb):
        [drawn] = pcaface.plot.faces(picture).axes[0].images
        np.testing.assert_array_equal(drawn.get_array(), rgb)
