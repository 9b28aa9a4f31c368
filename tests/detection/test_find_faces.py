"""`find_faces` on pictures that it was not trained on, in every form that people have them."""

import csv
import io
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pcaface
from bench.detection import fairface_groups, match, shows_subject
from pcaface import find_faces, load_faces, load_image, plot
from pcaface.cli import main
from pcaface.detection.frames import mirrored
from pcaface.detection.main_faces import main_crops
from training import data


@pytest.fixture(scope="module")
def marked(data_folder):
    return data.marked_photos("test")


@pytest.fixture(scope="module")
def portrait(marked):
    return load_image(next(iter(marked)))


@pytest.fixture(scope="module")
def group(marked):
    """Six portraits side by side, and the marks of each."""
    paths = list(marked)[:60:10]
    marks = np.concatenate([marked[path] + 250 * i for i, path in enumerate(paths)])
    return np.hstack([load_image(path) for path in paths]), marks


def boxes(image, **options):
    return [face.box for face in find_faces(image, **options)]


def test_cmu_and_mit(data_folder):
    found = alarms = 0
    for path, marks in data.read_marks("cmu").items():
        ours = boxes(path, min_size=20)
        found += (matched := len(match(ours, marks)))
        alarms += len(ours) - matched
    assert found >= 0.91 * 511
    assert alarms <= 10


def test_scenes_have_no_faces(data_folder):
    assert sum(len(find_faces(path)) for path in data.scenes("test")) <= 3


def test_eyes_are_where_they_were_marked(marked):
    errors = []
    for path, [marks] in marked.items():
        eyes = np.array([face.eyes @ (1, 1j) for face in find_faces(path)])
        errors.append(np.abs(eyes - marks[:2]).max(axis=1).min() / abs(marks[0] - marks[1]))
    assert np.median(errors) <= 0.045


def test_every_race_and_gender_is_found_about_as_often(data_folder):
    groups = fairface_groups().values()
    found = [[shows_subject(boxes(path), path) for path in paths] for paths in groups]
    rates = list(map(np.mean, found))
    assert np.concatenate(found).mean() >= 0.92
    assert min(rates) >= max(0.9, max(rates) - 0.06)


@pytest.fixture(scope="module")
def profiles(data_folder):
    return sorted(data_folder.glob("photos/cfp/*/profile*"))[::5]


def test_profiles_are_found(profiles):
    assert np.mean([shows_subject(boxes(path), path) for path in profiles]) >= 0.85


def test_a_profile_has_its_nose_in_front_and_its_mirror_image_agrees(profiles):
    leads, errors = [], []
    for photo in map(load_image, profiles[::3]):
        if (faces := find_faces(photo)) and (reflections := find_faces(photo[:, ::-1])):
            points, other = (own[0].points @ (1, 1j) for own in (faces, reflections))
            side, nose = max(faces[0].box[2:]), points[2].real
            leads.append(abs(nose - np.delete(points, 2).real.mean()) / side)
            errors.append(np.abs(photo.shape[1] + mirrored(other) - points).mean() / side)
    assert np.quantile(leads, 0.1) > 0.1
    assert np.quantile(errors, 0.9) < 0.05


def test_tight_crops_in_harsh_light(yaleb):
    assert np.mean([bool(find_faces(image)) for image in yaleb["images"][::7]]) >= 0.93


@pytest.mark.parametrize("degrees", [-30, 30])
def test_rolled_heads_come_out_upright(marked, degrees):
    for path in list(marked)[::20]:
        photos = (np.asarray(Image.open(path).rotate(angle)) for angle in (0, degrees))
        upright, rolled = main_crops(photos, (16, 16))
        assert np.corrcoef(upright.ravel(), rolled.ravel())[0, 1] > 0.85


def test_every_face_of_a_group_is_found_once_surest_first(backend, group):
    picture, marks = group
    faces = find_faces(picture, min_size=80)
    found = [face.box for face in faces]
    others = [box for i, box in enumerate(found) if i not in match(found, marks).values()]
    assert len(found) - len(others) == 6
    assert not match(others, marks)  # bystanders may be found, but nobody twice
    assert [face.score for face in faces] == sorted((face.score for face in faces), reverse=True)


def test_any_number_of_threads_gives_the_same_bits(group, threads):
    results = []
    for count in 1, 3:
        threads(count)
        results.append([(face.score, face.eyes.tolist()) for face in find_faces(group[0])])
    assert results[0] == results[1]


def test_a_face_cut_by_the_edge_has_a_box_inside_the_picture(portrait):
    [(x, y, width, _)] = boxes(portrait)
    cut = portrait[y + 10 :, x + width // 6 :]
    [(left, top, width, height)] = boxes(cut)
    assert (left, top) == (0, 0)
    assert cut[:height, :width].shape == (height, width)


def test_a_faint_false_alarm_does_not_keep_a_photo_on_its_side(data_folder):
    photo = load_image(data_folder / "photos/lfw/Begum_Khaleda_Zia/Begum_Khaleda_Zia_0002.jpg")
    upright, turned = main_crops([photo, np.rot90(photo, -1)], (16, 16))
    assert np.corrcoef(upright.ravel(), turned.ravel())[0, 1] > 0.99


def test_every_form_of_a_picture_gives_the_same_face(portrait, tmp_path):
    Image.fromarray(portrait).save(tmp_path / "a.png")
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(portrait)).save(tmp_path / "turned.png", exif=exif)
    colour = np.dstack([portrait] * 3)
    forms = [
        portrait / 255, portrait.astype(np.float32), portrait * np.uint16(257), colour,
        colour / 255,
        portrait.astype(np.int64), np.asfortranarray(portrait), portrait.tolist(),
        portrait.astype(">u2"), Image.fromarray(colour).convert("RGBA"), tmp_path / "a.png",
        str(tmp_path / "turned.png"), portrait * 1e-30,
    ]  # fmt: skip
    [expected] = find_faces(portrait)
    for form in forms:
        [face] = find_faces(form)
        np.testing.assert_allclose(face.eyes, expected.eyes, atol=0.01)
    np.testing.assert_allclose(find_faces(portrait / 127.5 - 1)[0].eyes, expected.eyes, atol=1)


def test_a_crop_is_its_own_copy_in_the_pictures_scale(portrait):
    frame = portrait.copy()
    [face] = find_faces(frame)
    before = face.crop(64)
    frame[:] = 0  # as a webcam reuses its buffer
    assert before.dtype == np.uint8
    assert np.array_equal(face.crop(), before)
    assert face.crop((112, 92)).shape == (112, 92)
    assert np.abs(255 * find_faces(portrait / 255)[0].crop(64) - before).max() <= 0.6


def test_a_huge_photo_needs_little_memory_and_gives_sharp_crops(portrait):
    photo = np.zeros((6000, 8000), np.uint8)
    photo[3000:4000, 5000:6000] = Image.fromarray(portrait).resize((1000, 1000))
    photo[3000:4000, 5000:6000:2] //= 2  # detail that no level of the pyramid has
    tracemalloc.start()
    [face] = find_faces(photo)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * photo.size
    np.testing.assert_allclose(face.eyes, 4 * find_faces(portrait)[0].eyes + (5000, 3000), atol=12)
    assert np.abs(np.diff(face.crop(face.box[2]).astype(int))).mean() > 15


@pytest.mark.parametrize("shape", [(480, 640), (1, 1), (1, 5000), (5000, 1), (7, 9), (13, 13)])
@pytest.mark.parametrize("shade", [0, 200])
def test_blank_and_tiny_pictures_have_no_faces(shape, shade):
    assert find_faces(np.full(shape, shade, np.uint8)) == []
    assert find_faces(np.random.default_rng(0).integers(0, shade + 1, shape), min_size=12) == []


@pytest.mark.parametrize("size", [0, 11, -5, float("nan"), float("inf"), "20", True, (20, 20)])
def test_a_bad_min_size_is_refused(size):
    with pytest.raises(ValueError, match="min_size must be at least 12"):
        find_faces(np.zeros((50, 50)), min_size=size)


def test_min_size_passes_over_smaller_faces(portrait):
    assert boxes(portrait, min_size=300) == boxes(portrait, min_size=10**6) == []


def test_the_learnt_numbers_are_small_plain_arrays():
    files = list(Path(pcaface.__file__).parent.rglob("*.npz"))
    assert 0 < sum(file.stat().st_size for file in files) < 8e6
    assert all(a.dtype.kind in "fiu" for file in files for a in np.load(file).values())


@pytest.fixture
def album(portrait, group, tmp_path, monkeypatch):
    """ada has a portrait, and one in which a smaller face stands aside; bob has only a wall."""
    monkeypatch.chdir(tmp_path)
    two = np.pad(portrait, [(0, 0), (125, 125)])
    two[:125, :125] = group[0][::2, 500:750:2]
    for name, image in ("ada/1", portrait), ("ada/2", two), ("bob/1", 0 * portrait):
        Path("album", name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"album/{name}.png")
    return Path("album")


def test_load_faces_crops_the_main_face_and_lists_the_rest(album):
    faces = load_faces(album, crop=True)
    assert (faces.images.shape, faces.labels.tolist()) == ((2, 64, 64), ["ada", "ada"])
    assert (faces.paths, faces.skipped) == (sorted(album.glob("ada/*")), [album / "bob/1.png"])
    assert np.corrcoef(faces.images.reshape(2, -1))[0, 1] > 0.97
    assert load_faces(album, crop=True, size=(40, 30)).images.shape == (2, 40, 30)
    with pytest.raises(ValueError, match="no face was found in any of the 1 images"):
        load_faces(album / "bob", crop=True)


def test_the_find_command_prints_crops_and_draws(album, capsys):
    for _ in range(2):  # it replaces its own pictures
        assert main(["find", "album", "--crops", "out", "--plot", "boxes.png", "--json"]) == 0
        out, notes = capsys.readouterr()
    rows = json.loads(out)["faces"]
    faces = [face for name in "12" for face in find_faces(album / f"ada/{name}.png")]
    assert [(r["x"], r["y"], r["width"], r["height"]) for r in rows] == [f.box for f in faces]
    assert len(set(Path("out").iterdir())) == len(faces) == 3
    assert all(
        np.array_equal(load_image(r["crop"]), f.crop()) for r, f in zip(rows, faces, strict=True)
    )
    assert f"no face in {album / 'bob/1.png'}" in notes
    assert load_image("boxes.png").std() > 0


def test_the_find_command_loses_nothing(album, capsys):
    Path("album/ada/3.png").write_bytes(Path("album/ada/1.png").read_bytes()[:999])
    Path("out").mkdir()
    Path("out/2-1.png").write_text("mine")
    assert main(["find", "album/ada", "--crops", "out", "--csv"]) == 1
    out, notes = capsys.readouterr()
    assert [Path(row["path"]) for row in csv.DictReader(io.StringIO(out))] == [album / "ada/1.png"]
    assert "3.png" in notes
    assert Path("out/2-1.png").read_text() == "mine"
    assert main(["find", "album/bob", "--csv"]) == 0
    assert capsys.readouterr().out.splitlines()[0].startswith("path,face,x,y")


def test_the_plot_shows_each_box(group):
    faces = find_faces(group[0])
    [axes] = plot.faces(group[0], faces).axes
    assert [(*p.get_xy(), p.get_width(), p.get_height()) for p in axes.patches] == boxes(group[0])
