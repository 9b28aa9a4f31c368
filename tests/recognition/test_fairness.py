"""One threshold serves every group and camera, and a model never changes its method unasked."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import pcaface
from bench import ablation, datasets, groups
from pcaface import Eigenfaces, FaceRecognizer, Fisherfaces
from pcaface.recognition import face_space, face_state
from pcaface.recognition.encoding import encode_crops, encode_main
from pcaface.recognition.face_space import FaceSpace
from pcaface.synthetic import make_faces

DRAWN = make_faces(people=6)
KNOWN_OF_THREE = {
    "LFW men": 0.82, "LFW women": 0.65, "CFP women": 0.8, "Children under 6": 0,
    "Children of 6 to 12": 0.45, "ORL": 0.96, "ORL with grain": 0.9, "Yale B": 0.85, "Drawn": 0.7,
}  # fmt: skip


@pytest.fixture(scope="module")
def albums(encoded):
    """[person, photo], for 62 people."""
    return encoded("LFW 62 photos").images.reshape(62, 20)


@pytest.mark.parametrize("name", KNOWN_OF_THREE)
def test_a_household_keeps_out_strangers_like_itself(data_folder, name):
    known, strangers = groups.named(groups.load(name), 3)
    assert known >= KNOWN_OF_THREE[name]
    assert strangers <= 0.03
    assert groups.joined_strangers(groups.load(name)) <= 0.03


@pytest.mark.parametrize("sex", ["men", "women"])
def test_a_strangers_profile_gets_no_name(data_folder, sex):
    profiles, frontal = groups.load(f"CFP {sex} in profile"), groups.load(f"CFP {sex}")
    assert all(groups.named(profiles, size, galleries=30)[1] <= 0.03 for size in (1, 7))
    assert groups.joined_strangers(profiles) <= 0.03
    is_enrolled = frontal.people < 3
    model = FaceRecognizer().fit(frontal.faces[is_enrolled], frontal.people[is_enrolled])
    statuses = model.identify(profiles.faces[profiles.people >= 3]).status
    assert np.mean(statuses == "unknown") >= 0.97


@pytest.mark.parametrize("rate", [0.001, 0.1])
def test_other_rates_are_honoured(data_folder, rate):
    names = "LFW men", "LFW women", "CFP women", "Children of 6 to 12"
    named = np.mean([groups.named(groups.load(name), 3, rate, 30)[1] for name in names])
    assert rate / 4 <= named <= 1.5 * rate


def test_crops_of_babies_are_faces_like_any_other(data_folder):
    assert groups.named(groups.load("Babies"), 3)[1] <= 0.01


@pytest.mark.parametrize(
    ("effect", "term"), [("painted", "No offset"), ("rippled", "No evidence from the gallery")]
)
def test_a_shared_effect_makes_the_model_cautious(data_folder, effect, term):
    group, size = groups.group_of(ablation.under_effect(effect), 5), ablation.ABLATED[effect]
    named = groups.named(group, size, galleries=20)[1]
    with ablation.ablations()[term]:
        encode_crops(group.faces)
        assert groups.named(group, size, galleries=20)[1] > 5 * named


def test_scan_lines_do_not_make_strangers_one_person(data_folder):
    """A face space that has seen no stripes names three quarters of them."""
    group = groups.group_of(ablation.under_effect("scan lines"), 5)
    assert groups.named(group, 1, galleries=20)[1] <= 0.08


def test_one_persons_dark_glasses_attract_no_other_wearers(data_folder, albums):
    wearers = []
    for [path] in datasets.lfw_albums(20, np.inf, 1, None)[3:]:
        photo, (left, right) = Image.open(path), pcaface.find_faces(path)[0].eyes
        for eye in left, right:
            ImageDraw.Draw(photo).circle(tuple(eye), 0.4 * np.linalg.norm(right - left), 15)
        wearers.append(photo)
    model = FaceRecognizer().fit(albums[:3, :3].ravel(), np.repeat(range(3), 3))
    assert np.mean(model.enroll(wearers[1], 3).identify(wearers[2:]).status == "known") <= 0.04


def test_the_cohort_holds_no_real_face(data_folder, albums):
    """No member stands out as the match of a training face, any more than of a test person's.

    A baby is near to hundreds of members, so each face's best match is set against its fiftieth.
    """
    from training import data

    space, photos = face_space.bundled(), data.photos("training")[::5]
    cohort = (space.cohort - np.float32(face_space.ZERO_LEVEL)) * space.cohort_steps
    training, test = (
        np.sort(faces["identity"] @ cohort.T)[:, -50:]
        for faces in (encode_main(photos), albums.ravel())
    )
    assert np.ptp(training, axis=1).max() <= np.ptp(test, axis=1).max() + 0.1
    assert training.max() < 2 / 3


@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        (DRAWN.images[:, ::-1], r"only \d of the 72 pictures.*upside down"),
        (DRAWN.images[:, ::4, ::4], "20 x 16 pixels are too small"),
    ],
)
def test_a_gallery_without_enough_faces_is_refused(pictures, cause):
    with pytest.raises(ValueError, match=cause + r".*FaceRecognizer\(find_faces=False\)"):
        FaceRecognizer().fit(pictures, DRAWN.labels)
    model = FaceRecognizer(find_faces=False).fit(pictures[::2], DRAWN.labels[::2])
    assert not model.finds_faces_
    assert model.score(pictures[1::2], DRAWN.labels[1::2]) > 0.9


@pytest.mark.parametrize("method", [FaceRecognizer, Eigenfaces])
def test_a_warning_points_at_the_users_line(method):
    with pytest.warns(pcaface.NoFaceWarning) as caught:
        method().fit([*DRAWN.images[:35], 0 * DRAWN.images[0]], DRAWN.labels[:36])
    assert caught[0].filename == __file__


def test_a_model_keeps_its_method_until_it_is_fitted_again(tmp_path):
    model = FaceRecognizer().fit(DRAWN.images, DRAWN.labels)
    model.set_params(find_faces=False).save(tmp_path / "model")
    assert pcaface.load(tmp_path / "model").finds_faces_
    assert not model.fit(DRAWN.images, DRAWN.labels).finds_faces_
    with pytest.raises(ValueError, match="find_faces must be True or False"):
        FaceRecognizer(find_faces="no").fit(DRAWN.images, DRAWN.labels)


def test_loading_enrolling_and_removing_encode_nothing_again(tmp_path, monkeypatch):
    FaceRecognizer().fit(DRAWN.images[:60], DRAWN.labels[:60]).save(tmp_path / "model")
    project, counts = FaceSpace.project, []
    monkeypatch.setattr(FaceSpace, "project", lambda s, d: counts.append(len(d)) or project(s, d))
    model = pcaface.load(tmp_path / "model")
    before = model.identify(DRAWN.images[0], top=1).distance
    model.enroll(DRAWN.images[60], "new").remove(DRAWN.labels[12])
    assert model.identify(DRAWN.images[0], top=1).distance == before
    assert counts == [1, 1, 1]


def test_enrolling_looks_for_lookalikes_of_the_new_pictures_only(monkeypatch):
    model, counts = FaceRecognizer().fit(DRAWN.images[1:], DRAWN.labels[1:]), []
    scores = face_state.encoding_scores
    monkeypatch.setattr(
        face_state, "encoding_scores", lambda a, b: counts.append(len(a)) or scores(a, b)
    )
    model.enroll(DRAWN.images[0], DRAWN.labels[0])
    assert counts == [1]


def test_every_call_has_the_same_score_and_the_same_test_of_a_face(data_folder):
    paths = sorted((data_folder / "photos/fairface").iterdir())[:250]
    model = FaceRecognizer().fit(DRAWN.images[0], "drawn")
    for path, match in zip(paths, model.identify(paths), strict=True):
        if pcaface.find_faces(path):
            assert match.status == "unknown"
            assert pcaface.compare(DRAWN.images[0], path).distance == pytest.approx(match.distance)


@pytest.mark.parametrize("method", [Eigenfaces, Fisherfaces])
def test_the_classic_methods_call_a_strangers_face_a_face(orl, method):
    model = method().fit(orl.images[:300:2], orl.labels[:300:2])
    assert np.mean(model.identify(orl.images[300:]).status == "not_face") <= 0.03


@pytest.mark.parametrize("person", range(5, 9))
def test_removal_erases_each_stranger_who_would_have_been_named(albums, person):
    people, early = [0, 1, 2, 3, person], albums[person, 10:]
    model = FaceRecognizer().fit(albums[people, :5].ravel(), np.repeat(people, 5))
    strangers = np.concatenate([albums[20:, 0], early])
    n_named = np.sum(model.identify(strangers).label == person)
    assert n_named >= 3
    assert model.calibrate(strangers).remove(person).n_strangers_ <= len(strangers) - n_named


@pytest.mark.parametrize("name", ["photos", "by_hand", "tight", "whole", "eigen", "fisher"])
def test_models_of_format_2_keep_their_verdicts(data_folder, orl, name, tmp_path):
    probes = orl.images.reshape(40, 10, 112, 92)[:12, 4:].reshape(-1, 112, 92)
    if name in ("photos", "by_hand"):
        probes = np.pad(probes, [(0, 0), (30, 30), (30, 30)], "edge")
    else:
        probes = probes[:, 28:100, 12:80] if name == "tight" else datasets.resized(probes, 22, 18)
    model = pcaface.load(data_folder / f"models/2/{name}.npz")
    assert model.get_params().get("find_faces", False) == model.finds_faces_
    labels = model.identify(probes).label
    before = np.load(data_folder / "models/2/answers.npz")[f"{name}_label"]
    assert np.mean(labels.astype(str) == before) >= (0.85 if model.finds_faces_ else 1)
    model.save(tmp_path / "model")
    assert pcaface.load(tmp_path / "model").identify(probes).label.tolist() == labels.tolist()
