"""From photos to names, in the galleries that people really have. The people are test people."""

import csv
import io
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pcaface
from bench import datasets
from pcaface import Eigenfaces, FaceRecognizer, Fisherfaces, NoFaceError, NoFaceWarning, compare
from pcaface._archive import read_archive, write_archive
from pcaface._files import replacing
from pcaface.cli import main
from pcaface.recognition.comparison import compare_faces
from pcaface.synthetic import make_faces

KEPT = Path(__file__).parents[1] / "models"
DRAWN = make_faces(8, 3, 2, size=(40, 32))
every_method = pytest.mark.parametrize("method", [Eigenfaces, Fisherfaces, FaceRecognizer])


@pytest.fixture(scope="module")
def photos(data_folder):
    """[person, photo], for twelve people."""
    return datasets.lfw_photos(20, np.inf, 20, limit=12).images.reshape(12, 20, 250, 250)


@pytest.fixture(scope="module")
def household(photos):
    return FaceRecognizer().fit(photos[:4, :8].reshape(-1, 250, 250), np.repeat(list("abcd"), 8))


@pytest.fixture
def crops(orl, encoded):
    """ORL as [person, photo], in the form that a method reads fastest."""

    def of(method):
        stack = encoded("ORL fixed").images if method is FaceRecognizer else orl.images
        return stack.reshape(40, 10, *stack.shape[1:])

    return of


def flat(stack):
    return stack.reshape(-1, *stack.shape[2:])


def fitted(method, stack, each=5):
    return method().fit(flat(stack[:, :each]), np.repeat(range(len(stack)), each))


def share_known(model, images):
    return np.mean(model.identify(images).status == "known")


def test_any_mixture_of_forms_and_sizes_is_named(household, photos, tmp_path):
    photo = photos[1, 0]
    Image.fromarray(photo).convert("RGB").resize((900, 900)).save(tmp_path / "large.jpg")
    pictures = [
        tmp_path / "large.jpg", Image.fromarray(photo).rotate(20), np.dstack([photo] * 3) / 255,
        photo[75:185, 75:175], np.pad(photo, [(300, 20), (10, 400)]),
    ]  # fmt: skip
    matches = household.identify(pictures)
    assert matches.label.tolist() == ["b"] * 5
    box = pcaface.find_faces(pictures[0])[0].box  # from a pyramid with other levels
    np.testing.assert_allclose(matches.box[0], box, atol=0.01 * box[2])
    assert household.identify(pictures[2])[0] == matches[2]
    assert household.predict(np.array([str(tmp_path / "large.jpg")] * 2)).tolist() == ["b", "b"]
    assert FaceRecognizer().fit(pictures, "b").identify(photo)[0].label == "b"


def test_a_photo_without_its_face_names_nobody(household, photos, tmp_path):
    blanked = flat(photos[:4, :8]).copy()
    blanked[:, 65:195, 70:180] = 90
    assert share_known(household, blanked) == 0
    household.save(tmp_path / "model")
    assert not read_archive(tmp_path / "model").entries["pictures/enrolled/detail"].size


def test_identify_all_gives_a_row_for_each_face(household, photos):
    group = np.hstack([photos[person, 0, 50:210, 60:190] for person in (2, 9, 0)])
    matches = household.identify_all(group)
    assert matches.label[np.argsort(matches.box[:, 0])].tolist() == ["c", None, "a"]
    assert [tuple(box) for box in matches.box] == [f.box for f in pcaface.find_faces(group)]
    assert len(household.identify_all(np.zeros((90, 90)))) == 0
    captions = [text.get_text() for text in pcaface.plot.names(group, matches).axes[0].texts]
    assert sorted(captions) == ["a", "c", "unknown"]


def test_the_subject_of_a_group_photo_is_whoever_agrees_with_the_others(photos):
    def upstaged(own, other):
        picture = np.pad(other, [(0, 0), (150, 150)])
        picture[50:200, :150] = Image.fromarray(own).resize((150, 150))
        return picture

    pictures = [*photos[0, :3], *(upstaged(photos[0, 3 + i], photos[5 + i, 0]) for i in range(3))]
    model = FaceRecognizer().fit(pictures, "a").enroll(upstaged(photos[0, 6], photos[8, 0]), "a")
    assert share_known(model, photos[5:9, 0]) == 0
    assert share_known(model, photos[0, 3:7]) == 1


def test_compare_holds_its_rate_among_strangers_from_one_sitting(encoded):
    faces = encoded("ORL fixed").images
    pairs = [[i, (i + step) % 400] for step in (10, 53, 107, 171) for i in range(400)]
    assert np.mean([compare_faces(faces[pair], 0.01).same for pair in pairs]) <= 0.01


def test_compare(photos, orl):
    assert compare(orl.images[0], orl.images[2]).same
    assert compare(photos[0, 0], photos[1, 0]) == compare(photos[1, 0], photos[0, 0])
    assert (
        sum(compare(a, b).same for a, b in zip(orl.images[:390:4], orl.images[10::4], strict=True))
        <= 2
    )
    same, different = (
        [compare(own[0], photos[i - shift, 1]) for i, own in enumerate(photos)] for shift in (0, 1)
    )
    assert sum(pair.same for pair in same) >= 3
    assert not any(pair.same for pair in different)
    with pytest.raises(ValueError, match="no face was found in the second"):
        compare(photos[0, 0], np.zeros((99, 99)))


@pytest.mark.parametrize("shape", ["frame", "oval"])
@pytest.mark.parametrize("shade", [0, 255])
def test_one_persons_frame_attracts_no_strangers(yaleb, encoded, shape, shade):
    y, x = np.abs(np.mgrid[-1:1:96j, -1:1:84j])
    outside = np.hypot(y, x) > 1 if shape == "oval" else np.maximum(y, x) > 0.93
    stack, people, [(frontal, _)] = encoded("Yale B light")
    plain, framed = frontal[people[frontal] < 10], frontal[people[frontal] >= 10]
    images = np.where(outside, shade, yaleb["images"][framed]).astype(np.uint8)
    model = FaceRecognizer().fit(stack[plain], people[plain]).enroll(images[:4], "framed")
    assert share_known(model, images[people[framed] > 10][::3]) <= 0.03


def test_one_person_from_another_camera_attracts_no_strangers(encoded, crops):
    wild = encoded("LFW 62 photos").images.reshape(62, 20)
    studio, rates = crops(FaceRecognizer), []
    for person in range(8):
        model = fitted(FaceRecognizer, wild[:10]).enroll(studio[person, :5], "new")
        rates.append(share_known(model, flat(studio[8:])))
        assert share_known(model, studio[person, 5:]) >= 0.8
    assert np.mean(rates) <= 0.03


@every_method
@pytest.mark.parametrize("n_people", [3, 20])
def test_supplied_strangers_never_loosen_the_threshold(crops, lfw, method, n_people):
    model = fitted(method, crops(method)[:n_people])
    before = model.threshold_
    assert model.calibrate(datasets.resized(lfw["images"][::330], 112, 92)).threshold_ <= before


@every_method
def test_images_without_a_face_are_left_out_or_refused(orl, nonfaces, method):
    random = np.random.default_rng(1)
    lens_cap, room = (
        random.integers(0, 4, (112, 92)),
        random.normal(np.linspace(3, 9, 92), 0.5, (112, 92)),
    )
    junk = np.array(
        [lens_cap, room, 0 * room, datasets.resized(nonfaces[:1], 112, 92)[0]], np.uint8
    )
    with pytest.warns(NoFaceWarning, match="images 40, 41, 42, 43.*none of 'cap'"):
        model = method().fit(
            np.concatenate([orl.images[:80:2], junk]), [*orl.labels[:80:2], *["cap"] * 4]
        )
    assert model.skipped_.tolist() == [40, 41, 42, 43]
    assert model.threshold_ == method().fit(orl.images[:80:2], orl.labels[:80:2]).threshold_
    for image in junk:
        with pytest.raises(NoFaceError, match="image 1, so nothing") as refusal:
            model.enroll([orl.images[1], image], "s1")
        assert pickle.loads(pickle.dumps(refusal.value)).indices == [1]
    assert len(model.labels_) == 40


@every_method
@pytest.mark.parametrize("label", ["again", 4], ids=["a second name", "misfiled"])
def test_one_person_under_two_labels_is_reported_and_harms_nobody_else(crops, method, label):
    stack = crops(method)
    model = fitted(method, stack[:12])
    before = share_known(model, flat(stack[5:12, 5:]))
    assert model.lookalikes_ == []
    with pytest.warns(UserWarning, match=f"look like one person.*1 and {label!r}"):
        model.enroll(stack[1, 5:8], label)
    assert model.lookalikes_ == [(1, label)]
    assert share_known(model, flat(stack[5:12, 5:])) >= before - 0.1


def test_a_burst_counts_as_one_picture(orl, crops):
    noise = np.random.default_rng(0).normal(0, 3, (24, 112, 92))
    burst = (np.repeat(orl.images[100:130:10], 8, axis=0) + noise).clip(0, 255).astype(np.uint8)
    model, stack = FaceRecognizer().fit(burst, np.repeat(range(3), 8)), crops(FaceRecognizer)
    assert model.calibration_.source == "face_space"
    assert share_known(model, flat(stack[10:13, 1:])) >= 0.7
    assert share_known(model, flat(stack[13:])) <= 0.02
    assert Eigenfaces().fit(burst, np.repeat(range(3), 8)).threshold_ is None


@pytest.mark.parametrize(
    "model",
    [
        FaceRecognizer(threshold=70), FaceRecognizer(face_threshold=50), Eigenfaces(threshold=4000),
        Eigenfaces(face_threshold=20), Eigenfaces(face_threshold=np.inf),
        Fisherfaces(metric="cosine", threshold=3),
    ],
    ids=repr,
)  # fmt: skip
def test_a_threshold_on_another_scale_is_refused(model):
    with pytest.raises(ValueError, match="not on this model's scale"):
        model.fit(DRAWN.images / 255, DRAWN.labels)


@pytest.mark.parametrize(
    "make",
    [Eigenfaces, lambda: Eigenfaces(9, skip=1, wavelet="haar"), Fisherfaces, FaceRecognizer],
    ids=["all components", "truncated", "Fisherfaces", "FaceRecognizer"],
)
@pytest.mark.parametrize("person", [2, 7], ids=["learnt", "enrolled"])
def test_removing_gives_the_file_of_a_model_that_never_had_the_person(orl, make, person, tmp_path):
    stack = orl.images.reshape(40, 10, 112, 92)

    def built(people):
        first = [p for p in people if p < 7]
        model = make().fit(flat(stack[first, :3]), np.repeat(first, 3))
        for later in sorted(set(people) - set(first)):
            model.enroll(stack[later, :3], later)
        return model.calibrate(stack[20:32, 0])

    built(range(8)).remove(person).save(tmp_path / "removed")
    built([p for p in range(8) if p != person]).save(tmp_path / "never")
    np.testing.assert_equal(
        *(read_archive(tmp_path / name).entries for name in ("removed", "never"))
    )


def test_a_save_clears_dead_drafts_and_spares_live_ones(tmp_path):
    script = (
        "import os, sys; from pcaface._files import replacing\n"
        "with replacing(sys.argv[1]) as file: file.write(b'a face'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "model"]).returncode == 9
    model = pcaface.PCA().fit(np.eye(3))
    with replacing(tmp_path / "other") as file:
        model.save(tmp_path / "model")
        file.write(b"live")
    model.save(tmp_path / "model")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "other"]


@pytest.mark.parametrize("name", ["ORL fixed", "Yale B light"])
def test_a_model_is_small_and_comes_back_exactly(encoded, name, tmp_path):
    stack, people, _ = encoded(name)
    rows = np.flatnonzero(stack["confidence"] > 1)[:400]
    model = FaceRecognizer().fit(stack[rows[:380]], people[rows[:380]])
    for row in rows[380:]:
        model.enroll(stack[[row]], people[row])
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size <= 400 * 10_000
    loaded = pcaface.load(tmp_path / "model")
    assert list(loaded.identify(stack[::25])) == list(model.identify(stack[::25]))
    assert loaded.threshold_ == model.threshold_


def test_a_model_from_another_face_space_is_described_anew(household, photos, tmp_path):
    household.save(tmp_path / "model")
    saved = read_archive(tmp_path / "model")
    other = {"face_space": 1, "pictures/enrolled/identity": np.ones((32, 9))}
    write_archive(tmp_path / "model", saved.kind, saved.parameters, saved.entries | other)
    loaded = pcaface.load(tmp_path / "model")
    assert list(loaded.identify(photos[:5, 9])) == list(household.identify(photos[:5, 9]))


def drawn_photos():
    return np.pad(make_faces(3, 1, 3).images, [(0, 0), (30, 30), (30, 30)], "edge")


@pytest.mark.parametrize("version", [2, 3])
def test_a_face_model_of_each_format_still_names_its_people(version):
    """It was written by `FaceRecognizer().fit(drawn_photos(), "aaabbbccc")`. It never changes."""
    model = pcaface.load(KEPT / f"v{version}/faces.npz")
    assert model.finds_faces_
    assert "".join(model.identify(drawn_photos()).label) == "aaabbbccc"


@pytest.mark.parametrize("kind", ["eigenfaces", "fisherfaces", "two_band"])
def test_a_model_of_format_1_still_enrols_removes_and_saves(kind, tmp_path):
    model, images = pcaface.load(KEPT / f"v1/{kind}.npz"), make_faces(6, 3, 4, size=(12, 10)).images
    model.enroll(images[60:64], "new").remove("李雷").save(tmp_path / "model")
    loaded = pcaface.load(tmp_path / "model")
    assert loaded.classes_.tolist() == [7, "7", "=1+1", "new"]
    assert loaded.predict(images[60:64]).tolist() == ["new"] * 4
    assert list(loaded.identify(images)) == list(model.identify(images))


@every_method
def test_x_and_y_may_be_named(method):
    model = method().fit(X=DRAWN.images[::2], y=DRAWN.labels[::2])
    assert model.score(X=DRAWN.images, y=DRAWN.labels) == model.score(
        images=DRAWN.images, labels=DRAWN.labels
    )


def test_the_classic_methods_can_crop(photos):
    model = Eigenfaces(crop=True).fit(list(flat(photos[:3, :3])), np.repeat(range(3), 3))
    assert model.image_shape_ == (64, 64)
    assert model.predict([np.pad(photos[1, 0], 99), np.dstack([photos[2, 1]] * 3)]).tolist() == [
        1,
        2,
    ]
    assert model.identify(np.zeros((99, 99)))[0].status == "not_face"


@pytest.fixture
def run(photos, tmp_path, monkeypatch, capsys):
    """Commands, in a folder with colour JPEGs of many sizes: album/ of three people, and new/."""
    monkeypatch.chdir(tmp_path)
    for person, folder in enumerate(["album/a", "album/b", "album/c", "new"]):
        Path(folder).mkdir(parents=True)
        for i, photo in enumerate(photos[person, :4]):
            image = Image.fromarray(photo[10 * i :]).convert("RGB")
            image.resize((300, 300 - 12 * i)).save(f"{folder}/IMG_{i}.jpg", quality=92)
    Image.new("RGB", (400, 300), "navy").save("album/a/sky.jpg")

    def command(line, code=0):
        assert main(line.split()) == code
        out, command.notes = capsys.readouterr()
        return json.loads(out) if "--json" in line else out

    return command


@pytest.mark.parametrize("method", ["two-band", "eigenfaces"])
def test_commands_work_on_a_folder_of_photos(run, method):
    trained = run(f"train album --method {method} --json")
    assert (trained["images"], trained["compares"]) == (12, "aligned faces")
    assert trained["skipped"] == [sky := str(Path("album/a/sky.jpg"))]
    assert run.notes.startswith(f"pcaface: no face in {sky}: left out\n")
    run("enroll model.npz album/a/sky.jpg --label d", code=1)
    assert (
        run("enroll model.npz new album/a/sky.jpg --label d --json")["enrolled"][0][
            "images_enrolled"
        ]
        == 4
    )
    rows = run("identify model.npz new/IMG_1.jpg album/a/sky.jpg --json")["matches"]
    assert [(row["status"], row["label"]) for row in rows] == [("known", "d"), ("not_face", None)]
    assert run(f"evaluate album --method {method} --folds 2 --json")["probes"] >= 12


def test_identify_all_and_its_picture(run, photos):
    run("train album")
    Image.fromarray(np.hstack([photos[i, 0, 50:210, 60:190] for i in (0, 7, 2)])).save("group.png")
    out = run("identify model.npz group.png album/a/sky.jpg --all --plot names.png --csv")
    *faces, sky = csv.DictReader(io.StringIO(out))
    assert [row["label"] for row in sorted(faces, key=lambda row: int(row["x"]))] == ["a", "", "c"]
    assert (sky["status"], sky["x"]) == ("not_face", "")
    assert pcaface.load_image("names.png").std() > 0


def test_retraining_keeps_the_settings_and_drops_nothing_unasked(run, photos):
    run("train album --false-accept-rate 0.002")
    run("enroll model.npz new/IMG_2.jpg --label a")
    shutil.copy("new/IMG_1.jpg", "album/a/other.jpg")  # as many images, but not the same ones
    run("train album", code=1)
    assert "1 enrolled images of a that would be lost" in run.notes
    Path("strangers").mkdir()
    for i, photo in enumerate(flat(photos[6:, :2])):
        Image.fromarray(photo).save(f"strangers/{i}.png")
    assert run("train album --force --strangers strangers --json")["false_accept_rate"] == 0.002
    run("train album", code=1)
    assert "calibrated on strangers" in run.notes
    run("train album --method eigenfaces -k 5 --force")
    again = run("train album --json")
    assert (again["method"], again["components"], again["false_accept_rate"]) == (
        "eigenfaces",
        5,
        0.002,
    )


@every_method
def test_columns_in_another_order_are_refused(method, tmp_path):
    rows = DRAWN.images.reshape(len(DRAWN.images), -1)
    table = pytest.importorskip("pandas").DataFrame(rows).add_prefix("pixel")
    model = method(image_shape=(40, 32)).fit(table[::2], DRAWN.labels[::2])
    model.remove(DRAWN.labels[0]).save(tmp_path / "model")
    loaded = pcaface.load(tmp_path / "model")
    assert loaded.feature_names_in_.tolist() == list(table)
    assert loaded.predict(table).tolist() == model.predict(rows).tolist()
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(table.iloc[:, ::-1])


@every_method
def test_a_stranger_who_is_then_enrolled_harms_nobody_and_is_erased(crops, method, tmp_path):
    stack = crops(method)
    honest = fitted(method, stack[:9]).calibrate(stack[10:, 0])
    model = fitted(method, stack[:9]).calibrate(np.concatenate([stack[10:, 0], stack[9, :4]]))
    for each in honest, model:
        each.enroll(stack[9, :5], 9)
    assert model.threshold_ == pytest.approx(honest.threshold_, rel=0.02)
    assert model.remove(9).n_strangers_ == 30


def test_a_companion_in_every_photo_is_not_taken_for_the_subject(photos):
    def couple(own, other):
        return np.hstack(
            [np.pad(Image.fromarray(own).resize((220, 220)), [(15, 15), (0, 0)]), other]
        )

    pictures = [*map(couple, photos[0, :5], photos[2, 5:10], strict=True), *photos[2, :5]]
    model = FaceRecognizer().fit(pictures, list("aaaaaccccc"))
    assert model.predict([*photos[0, :5], *photos[2, 5:10]]).tolist() == list("aaaaaccccc")


def test_photos_without_faces_are_neither_learnt_nor_right(household, photos):
    walls = list(np.random.default_rng(0).integers(0, 255, (8, 9, 9)).repeat(9, 1).repeat(9, 2))
    assert household.score(walls, "a") == 0
    with pytest.warns(NoFaceWarning):
        model = FaceRecognizer().fit([*photos[:2, 0], *walls], list("ab") * 5)
    assert model.skipped_.tolist() == list(range(2, 10))
    with pytest.warns(NoFaceWarning):
        classic = Eigenfaces(crop=True).fit([*photos[:2, 0], *walls], list("ab") * 5)
    assert classic.skipped_.tolist() == list(range(2, 10))
    with pytest.raises(ValueError, match="and got 0"):
        classic.calibrate(walls * 2)
    pictures, labels = [*flat(photos[:2, :2]), walls[0]], list("aabba")
    assert pcaface.evaluate(FaceRecognizer(), pictures, labels, [([0, 1, 2], [4])]).n_errors == 1


def test_retraining_an_old_classic_model_on_photos_crops_them(run):
    shutil.copy(KEPT / "v1/fisherfaces.npz", "model.npz")
    again = run("train album --force --json")
    assert (again["compares"], again["size"]) == ("aligned faces", "64x64")
    run("train album --method two-band --threshold 0.9")  # the same pictures, by another method
    assert run("train album --false-accept-rate 0.001 --json")["calibration"] != "manual"


def test_commands_compare_whole_pictures_only_when_asked(run):
    for path in Path("album").glob("*/*.jpg"):
        Image.open(path).rotate(180).save(path)
    run("train album", code=1)
    assert "give --no-find-faces" in run.notes
    assert run("train album --no-find-faces --json")["compares"] == "whole pictures"
    assert run("train album --json")["compares"] == "whole pictures"
    assert run("identify model.npz album/b/IMG_1.jpg --json")["matches"][0]["nearest"] == "b"
    assert run("evaluate album --no-find-faces --folds 2 --json")["probes"] >= 12


@pytest.mark.slow
def test_a_huge_jpeg_gives_nearly_what_its_pixels_give(tmp_path):
    drawn = make_faces(4)
    model, photo = (
        FaceRecognizer().fit(drawn.images, drawn.labels),
        Image.new("L", (3001, 4001), 140),
    )
    photo.paste(Image.fromarray(drawn.images[0]).resize((640, 800), Image.BICUBIC), (300, 2200))
    (exif := Image.Exif())[274] = 6
    photo.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    from_file, from_pixels = model.identify([tmp_path / "a.jpg", np.asarray(photo)])
    assert from_file.label == from_pixels.label == drawn.labels[0]
    assert from_file.distance == pytest.approx(from_pixels.distance, abs=0.03)
    np.testing.assert_allclose(from_file.box, from_pixels.box, atol=10)
    assert FaceRecognizer().fit(tmp_path / "a.jpg", "Ada").image_shape_ == (4001, 3001)
    photo.crop((0, 1199, 2801, 4001)).save(tmp_path / "b.jpg")  # square once it is halved
    assert FaceRecognizer().fit(tmp_path / "b.jpg", "Ada").image_shape_ == (2802, 2801)


@pytest.mark.parametrize(("share", "n_faces"), [(0.4, 2), (0.22, 2), (0.1, 1)])
def test_only_someone_far_behind_the_subject_is_a_passer_by(share, n_faces):
    first, second = map(Image.fromarray, make_faces(2).images[[0, 12]])
    photo = Image.new("L", (1280, 960), 140)
    photo.paste(first.resize((560, 700), Image.BICUBIC), (150, 130))
    photo.paste(second.resize((round(560 * share), round(700 * share))), (950, 100))
    assert len(pcaface.find_faces(photo)) == 2
    assert len(FaceRecognizer.prepare(photo)[0]) == n_faces
