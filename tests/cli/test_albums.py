"""From a heap of photos to named folders, and from those to a model with the right faces in it."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from recognisers import every_method

import pcaface
from bench import groups
from bench.grouping import precision_and_recall
from pcaface import FaceRecognizer, NoFaceError, NoFaceWarning
from pcaface._archive import read_archive
from pcaface.cli import main
from pcaface.cli.sorted_folder import folder_name
from pcaface.recognition import grouping
from pcaface.synthetic import make_faces

DRAWN = make_faces(people=9)
KEPT = Path(__file__).parents[1] / "models"


@pytest.fixture(scope="module")
def heads(orl):
    """[person, photo]"""
    return orl.images.reshape(40, 10, 112, 92)


def photo_of(*faces, zooms=()):
    """The faces side by side on a wall, 200 pixels apart."""
    photo = Image.new("L", (200 * len(faces), 260), 70)
    for place, face in enumerate(faces):
        zoom = zooms[place] if zooms else 1
        head = Image.fromarray(face).resize((round(92 * zoom), round(112 * zoom)))
        photo.paste(head, (200 * place + 100 - head.width // 2, 130 - head.height // 2))
    return photo


def places_taken(model):
    return ((model.boxes_[:, 0] + model.boxes_[:, 2] // 2) // 200).tolist()


@pytest.mark.parametrize(
    ("name", "precision", "recall"), [("ORL fixed", 0.99, 0.88), ("LFW 62 photos", 0.98, 0.5)]
)
def test_groups_are_pure_and_nearly_whole(encoded, name, precision, recall):
    faces, people, _ = encoded(name)
    numbers = pcaface.group(faces)
    assert np.greater_equal(precision_and_recall(numbers, people), (precision, recall)).all()
    assert (np.diff(np.bincount(numbers[numbers >= 0])) <= 0).all()


def test_women_and_people_seen_once_are_kept_apart(data_folder):
    faces, people, _ = groups.load("CFP women")
    assert precision_and_recall(pcaface.group(faces), people)[0] >= 0.95
    numbers = pcaface.group(groups.load("Asian women").faces)
    assert np.mean(np.bincount(numbers)[numbers] > 1) <= 0.1


def test_grouping_in_blocks_changes_nothing(encoded, monkeypatch):
    expected = pcaface.group(faces := encoded("ORL fixed").images)
    monkeypatch.setattr(grouping, "DISTANCES_AT_ONCE", 3000)
    np.testing.assert_array_equal(pcaface.group(faces), expected)


def test_pictures_without_a_face_are_neither_encoded_nor_grouped():
    pictures = [DRAWN.images[0], np.zeros((50, 70)), DRAWN.images[0]]
    np.testing.assert_allclose(np.linalg.norm(pcaface.encode(pictures), axis=1), [1, np.nan, 1])
    assert pcaface.group(pictures).tolist() == [0, -1, 0]
    assert pcaface.group(pictures[1]).tolist() == [-1]
    assert len(pcaface.group([])) == len(pcaface.encode([])) == 0


def test_a_small_bystander_is_never_enrolled(heads):
    model = FaceRecognizer().fit(heads[:4, 0], range(4))
    for person in range(4, 39):
        model.enroll(photo_of(heads[person + 1, 1], heads[person, 0], zooms=(0.8, 2)), person)
    assert places_taken(model)[4:] == [1] * 35


def test_a_photo_alone_settles_who_is_who_even_beside_a_larger_face(heads):
    together = [photo_of(heads[1, i], heads[0, i], zooms=(1.8, 1)) for i in range(1, 5)]
    model = FaceRecognizer().fit([*together, photo_of(heads[0, 0])], "child")
    assert places_taken(model) == [1, 1, 1, 1, 0]


def test_two_who_are_always_together_are_unclear(heads):
    together = [photo_of(heads[1, i], heads[0, i], zooms=(1.2, 1)) for i in range(4)]
    with pytest.warns(NoFaceWarning, match="several faces.*images 0, 1, 2, 3.*none of 'child'"):
        model = FaceRecognizer().fit([*together, heads[2, 0]], [*["child"] * 4, "other"])
    assert model.skipped_.tolist() == [0, 1, 2, 3]
    with pytest.raises(NoFaceError, match="no face in image 0; there are several") as refusal:
        model.enroll([np.zeros((50, 50)), together[0]], "child")
    assert (refusal.value.indices, refusal.value.unclear) == ([0, 1], [1])
    with pytest.raises(NoFaceError, match="several faces"):
        FaceRecognizer().fit(together, "child")
    model.enroll(max(pcaface.find_faces(together[0]), key=lambda face: face.box[0]), "child")
    assert places_taken(model.enroll(together[1:], "child"))[1:] == [1] * 4


def test_someone_who_is_never_alone_is_found_among_changing_company(heads):
    photos = [photo_of(heads[10 + i, 0], heads[0, i], heads[20 + i, 0]) for i in range(5)]
    with warnings.catch_warnings(action="ignore"):  # a photo that stays unclear is left out
        places = places_taken(FaceRecognizer().fit(photos, "guest"))
    assert places in ([1] * 4, [1] * 5)


def test_a_name_is_given_once_in_a_photo_and_small_faces_can_be_asked_for(heads):
    model = FaceRecognizer().fit(heads[:3, 0], list("abc"))
    matches = model.identify_all(photo_of(heads[0, 2], heads[0, 0], heads[1, 0]))
    assert matches.label[np.argsort(matches.box[:, 0])].tolist() == [None, "a", "b"]
    panorama = np.pad(photo_of(heads[2, 0]), [(1500, 1500), (7000, 7000)], "edge")
    assert len(model.identify_all(panorama)) == 0
    assert model.identify_all(panorama, min_size=60).label.tolist() == ["c"]


@every_method
def test_discarding_gives_the_file_of_a_model_that_never_had_the_pictures(method, tmp_path):
    images, labels, wrong = DRAWN.images[::3], DRAWN.labels[::3], [0, 1, 2, 3, 9, 35]
    method().fit(images, labels).discard(wrong).save(tmp_path / "discarded")
    method().fit(np.delete(images, wrong, 0), np.delete(labels, wrong)).save(tmp_path / "never")
    np.testing.assert_equal(*(read_archive(path).entries for path in tmp_path.iterdir()))


@pytest.mark.parametrize("wrong", [-1, 9, [0, 1.0], [True], "0"])
def test_only_places_can_be_discarded(wrong):
    model = FaceRecognizer().fit(DRAWN.images[:9], "a")
    with pytest.raises(ValueError, match="from 0 to 8"):
        model.discard(wrong)
    assert len(model.discard([]).labels_) == 9


@pytest.mark.parametrize("kind", ["eigenfaces", "fisherfaces", "two_band"])
def test_a_model_of_format_1_discards_too(kind, tmp_path):
    model = pcaface.load(KEPT / f"v1/{kind}.npz")
    expected = np.delete(model.labels_, [0, 1, 2, 4]).tolist()
    model.discard([0, 1, 2, 4]).save(tmp_path / "model")
    assert pcaface.load(tmp_path / "model").labels_.tolist() == expected


@pytest.fixture
def run(heads, tmp_path, monkeypatch, capsys):
    """Commands, beside a heap of three people, a couple of them, a visitor and a wall."""
    monkeypatch.chdir(tmp_path)
    for person in range(3):
        Path(f"heap/day{person}").mkdir(parents=True)
    for person, shot in np.ndindex(3, 3):
        photo_of(heads[4 + person, shot]).save(f"heap/day{shot}/IMG_{person}.jpg")
    photo_of(heads[4, 4], heads[5, 4]).save("heap/couple.jpg")
    photo_of(heads[30, 0]).save("heap/visitor.jpg")
    Image.new("RGB", (300, 200), "navy").save("heap/wall.jpg")
    shutil.copy("heap/couple.jpg", "heap/day0/couple again.jpg")

    def command(line, code=0):
        assert main([*line.split(), "--json"]) == code
        out, command.notes = capsys.readouterr()
        return out and json.loads(out)

    return command


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def folder_with(name):
    [folder] = {path.parent for path in Path("out").glob(f"*/{name}")}
    return folder


def test_sorting_renaming_training_and_sorting_again(run, heads):
    heap = contents("heap")
    report = run("sort heap -o out")
    assert {row["folder"]: row["copied"] for row in report["folders"]} == {
        "person-001": 4, "person-002": 4, "person-003": 3, "_pcaface/seen-once": 1,
        "_pcaface/no-face": 1,
    }  # fmt: skip
    assert all(Path(c["copy"]).read_bytes() == heap[Path(c["photo"])] for c in report["copies"])
    assert Path("out/_pcaface/sheets/person-003.png").is_file()
    for person, name in enumerate(["Ada", "Bo", "Cy"]):
        folder_with(f"IMG_{person}.jpg").rename(f"out/{name}")
    sorted_once = contents("out")
    assert run("sort heap -o out")["folders"] == []
    assert (contents("heap"), contents("out")) == (heap, sorted_once)

    trained = run("train out")
    assert (trained["people"], trained["images"]) == (3, 11)
    couple = {
        face["label"]: face["x"] // 200 for face in trained["faces"] if "coup" in face["path"]
    }
    assert couple == {"Ada": 0, "Bo": 1}

    photo_of(heads[5, 5]).save("heap/IMG_1.jpg")
    photo_of(heads[30, 5]).save("heap/visitor again.jpg")
    copies = {Path(copy["copy"]).as_posix() for copy in run("sort heap -o out")["copies"]}
    assert copies == {
        "out/Bo/IMG_1~4.jpg", "out/person-004/visitor.jpg", "out/person-004/visitor again.jpg",
    }  # fmt: skip
    assert contents("out").items() >= sorted_once.items()


def test_a_model_names_the_folders_and_a_bad_file_loses_no_others(run, heads):
    FaceRecognizer().fit(heads[4, 5:], "../Ada").save("model.npz")
    Path("heap/torn.jpg").write_bytes(Path("heap/couple.jpg").read_bytes()[:900])
    report = run("sort heap -o heap/out --model model.npz", code=1)
    assert "torn.jpg" in run.notes
    assert {"folder": "%2E.%2FAda", "copied": 4} in report["folders"]
    assert run("sort heap -o heap/out", code=1)["copies"] == []
    run("sort heap/day0 -o heap", code=1)
    assert "is inside" in run.notes


def test_folder_names_are_distinct_and_stay_inside():
    labels = ["Zoë", 7, "a/b", "a%2Fb", "..", ".", "", "_pcaface", "NUL", "a.", "a\\b", " a"]
    names = list(map(folder_name, labels))
    assert names[:2] == ["Zoë", "7"]
    assert len(set(names)) == len(labels)
    assert not any(set(name) & set("/\\") or name[0] in "._" for name in names)


def test_a_wrong_face_is_shown_and_taken_back(run):
    run("sort heap -o out")
    run("train out")
    run("enroll model.npz heap/couple.jpg --label new", code=1)
    assert "several faces" in run.notes
    [face] = run("enroll model.npz heap/visitor.jpg heap/wall.jpg --label new")["faces"]
    assert (face["number"], face["path"]) == (11, str(Path("heap/visitor.jpg")))
    run("info model.npz --plot faces.png")
    assert run("discard model.npz 11")["discarded"] == [{"label": "new", "images_discarded": 1}]
    run("discard model.npz 11", code=1)
    assert run("info model.npz")["people"] == 3


def test_identify_takes_a_rate_and_a_size_for_one_run(run):
    run("sort heap -o out")
    usual, model = run("train out")["threshold"], Path("model.npz").read_bytes()
    assert run("identify model.npz heap/couple.jpg --false-accept-rate 0.1")["threshold"] > usual
    assert len(run("identify model.npz heap/couple.jpg --all")["matches"]) == 2
    [row] = run("identify model.npz heap/couple.jpg --all --min-size 200")["matches"]
    assert row["status"] == "not_face"
    assert Path("model.npz").read_bytes() == model


def test_crops_of_another_photo_of_the_same_name_are_kept(run):
    run("find heap/day0 --crops crops")
    first = contents("crops")
    run("find heap/day1 --crops crops")
    both = contents("crops")
    assert both.items() >= first.items()
    assert len(both) == len(first) + 3
    run("find heap/day1 --crops crops")
    assert contents("crops") == both


@pytest.mark.parametrize("turns", [1, 3])
def test_a_photo_on_its_side_is_named_in_its_own_coordinates(heads, turns):
    photo = np.pad(heads[1, 0], [(10, 150), (200, 30)], "edge")
    model, turned = FaceRecognizer().fit(heads[:3, 0], list("abc")), np.rot90(photo, turns)
    (x, y, width, height), match = model.identify(photo)[0].box, model.identify(turned)[0]
    marked = np.zeros(photo.shape)
    marked[y : y + height, x : x + width] = 1
    assert match.label == "b"
    assert match.box[:2] == np.argwhere(np.rot90(marked, turns))[0, ::-1].tolist()
    assert pcaface.find_faces(turned) == []


def test_a_new_person_does_not_get_a_name_that_the_model_knows(run, heads):
    FaceRecognizer().fit(heads[6, 5:], "person-001").save("model.npz")
    rows = run("sort heap -o out --model model.npz")["folders"]
    assert {"folder": "person-001", "copied": 3} in rows


def test_a_folder_that_has_a_persons_name_is_used_as_it_is(run, heads):
    Path("out/Jr. 100%").mkdir(parents=True)
    FaceRecognizer().fit(heads[6, 5:], "Jr. 100%").save("model.npz")
    rows = run("sort heap -o out --model model.npz")["folders"]
    assert {"folder": "Jr. 100%", "copied": 3} in rows


def test_people_who_are_always_together_do_not_stop_a_later_run(run, heads):
    Path("pair").mkdir()
    for shot in range(4):
        photo_of(heads[0, shot], heads[1, shot]).save(f"pair/{shot}.jpg")
    run("sort pair -o out")
    run("train out", code=1)
    assert "0.jpg" in run.notes
    assert run("sort heap -o out")["copies"]


def test_a_copy_that_the_user_deleted_stays_deleted(run, heads):
    run("sort heap -o out")
    photo_of(heads[30, 5]).save("heap/again.jpg")
    run("sort heap -o out")
    Path("out/person-004/visitor.jpg").unlink()
    photo_of(heads[20, 0]).save("heap/other.jpg")
    assert [copy["folder"] for copy in run("sort heap -o out")["copies"]] == ["_pcaface/seen-once"]
