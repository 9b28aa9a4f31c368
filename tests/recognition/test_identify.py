"""Each method does what its definition says, whatever form the images and labels come in."""

import numpy as np
import pytest
from recognisers import classic_methods, every_method, whole_pictures

from bench import datasets
from pcaface import (
    Eigenfaces,
    FaceRecognizer,
    Fisherfaces,
    NotFittedError,
    _backend,
    evaluate,
    wavelet,
)
from pcaface.recognition.classic.whitening import Shrinkage, Whitening
from pcaface.recognition.encoding import encode_crops, encode_main
from pcaface.recognition.features import maps, vectors
from pcaface.recognition.score import pair_scores
from pcaface.synthetic import make_faces

FACES = make_faces(people=10, size=(40, 32))
IMAGES, LABELS = FACES.images, np.array(FACES.labels)
TRAIN = np.arange(len(IMAGES)) % 3 > 0
ROWS = IMAGES.reshape(len(IMAGES), -1).astype(float)


def fitted(model):
    return model.fit(IMAGES[TRAIN], LABELS[TRAIN])


@pytest.mark.parametrize("skip", [0, 3])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "whitened_cosine"])
def test_eigenfaces_distances_equal_their_definition(metric, skip):
    centred = ROWS - ROWS[TRAIN].mean(axis=0)
    _, singular_values, axes = np.linalg.svd(centred[TRAIN], full_matrices=False)
    points = centred @ axes[skip : skip + 12].T
    if metric == "whitened_cosine":
        points /= singular_values[skip : skip + 12]
    if metric == "euclidean":
        expected = np.linalg.norm(points[~TRAIN, None] - points[TRAIN], axis=2)
    else:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        expected = 1 - points[~TRAIN] @ points[TRAIN].T

    matches = fitted(Eigenfaces(12, metric=metric, skip=skip)).identify(IMAGES[~TRAIN], top=3)
    by_person = expected.reshape(len(expected), 10, -1).min(axis=2)
    np.testing.assert_allclose(matches.candidate_distances, np.sort(by_person)[:, :3], rtol=1e-9)
    np.testing.assert_array_equal(matches.candidate_indices[:, 0], expected.argmin(axis=1))
    np.testing.assert_array_equal(matches.candidates, LABELS[TRAIN][matches.candidate_indices])


@pytest.mark.parametrize("step", [3, 8], ids=["more pixels than images", "fewer"])
def test_fisherfaces_solve_the_regularised_eigenproblem(step):
    uneven = np.arange(len(IMAGES)) % 12 <= np.arange(len(IMAGES)) // 12
    images, labels = IMAGES[uneven, ::step, ::step], LABELS[uneven]
    rows = images.reshape(len(images), -1) - images.mean(axis=0).ravel()
    means = np.array([rows[labels == label].mean(axis=0) for label in labels])
    ridge = 0.3 * np.sum(rows**2) / len(rows)
    within = (rows - means).T @ (rows - means) + ridge * np.eye(rows.shape[1])
    expected = np.sort(np.linalg.eigvals(np.linalg.solve(within, means.T @ means)).real)[::-1]

    axes = Fisherfaces(regularization=0.3).fit(images, labels).components_
    np.testing.assert_allclose(axes @ within @ axes.T / len(rows), np.eye(9), atol=1e-7)
    between = axes @ means.T @ means @ axes.T / len(rows)
    np.testing.assert_allclose(between, np.diag(expected[:9]), atol=1e-7 * expected[0])


@pytest.mark.parametrize("rows", [range(0, 120, 12), [0, 0, 0, 12, 12, 24], [0, 1, 2, 3, 4, 12]])
@every_method
def test_single_photos_duplicates_and_uneven_classes_are_learnt(method, rows):
    images, labels = IMAGES[list(rows)], LABELS[list(rows)]
    assert method().fit(images, labels).score(images, labels) == 1


def test_leaving_out_a_person_equals_fitting_without_them():
    rows, people = np.random.default_rng(0).normal(size=(15, 40)), np.arange(15) % 4
    shrinkage = Shrinkage(between=0.2, ridge=3.0)
    whole = Whitening.fit(rows, people, shrinkage)
    starred, lengths = whole.leave_out(rows, people, shrinkage)
    without = Whitening.fit(rows[people != 2], people[people != 2], shrinkage).apply(rows)
    products = starred[people == 2] @ whole.apply(rows).T
    np.testing.assert_allclose(products, without[people == 2] @ without.T, atol=1e-10)
    np.testing.assert_allclose(lengths[people == 2], vectors.lengths(without[people == 2]))


@pytest.mark.parametrize("shape", [(1, 70), (9, 7), (33, 31)])
@pytest.mark.parametrize("saturation", [0, 2])
def test_edge_maps_equal_their_formula(backend, shape, saturation):
    logs = np.random.default_rng(0).normal(size=(3, *shape))
    gradient = maps.derivative(logs, 0, 1) + 1j * maps.derivative(logs, 1, 0)
    weight = np.abs(gradient)
    if saturation:
        weight /= weight + saturation * weight.mean(axis=(1, 2), keepdims=True)
    angles = np.angle(gradient)[:, None] - np.arange(8)[:, None, None] * np.pi / 4
    expected = maps.pool(weight[:, None] * np.maximum(np.cos(angles), 0) ** 5, 4)
    np.testing.assert_allclose(maps.edge_maps(logs, 4, saturation) ** 2, expected, atol=1e-13)


def test_folded_maps_are_the_same_for_a_mirror_image():
    logs = maps.log_image(IMAGES[:2, :, :31], 64)
    for measure, order in [
        (maps.edge_maps, maps.MIRRORED_EDGES),
        (maps.line_maps, maps.MIRRORED_LINES),
    ]:
        left, right = (maps.folded(measure(x, 9, 2), order) for x in (logs, logs[:, :, ::-1]))
        np.testing.assert_allclose(left**2, right**2, atol=1e-10)


def test_large_images_are_reduced_to_their_haar_band():
    images = np.random.default_rng(0).integers(0, 256, (2, 256, 256), np.uint8)
    band = wavelet.approximation(images, "haar", level=2)
    np.testing.assert_allclose(maps.log_image(images, 64), maps.log_image(band, 64), atol=1e-12)


@classic_methods
def test_every_backend_gives_the_answers_of_the_reference(compiled_backend, method):
    def identified():
        return method().fit(IMAGES[:36:3, ::2, ::2], LABELS[:36:3]).identify(IMAGES[1::5, ::2, ::2])

    found = identified()
    _backend.use("reference")  # the fixture switches back
    expected = identified()
    assert {"known", "unknown"} <= set(expected.status)
    for name in "status", "candidates", "candidate_indices":
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    for name in "candidate_distances", "face_distance", "threshold", "face_threshold":
        # FaceRecognizer keeps float32 vectors, which another backend may round the other way.
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=2e-6)


def test_every_backend_gives_the_scores_of_the_reference(compiled_backend):
    faces = encode_main(IMAGES[:36])
    found = pair_scores(faces[::3], faces[1::3])
    _backend.use("reference")  # the fixture switches back
    encode_crops(faces)
    # Another backend may round a few of an encoding's float16 numbers the other way.
    np.testing.assert_allclose(found, pair_scores(faces[::3], faces[1::3]), atol=0.01)


@pytest.mark.parametrize("name", [None, "haar", "bior2.2"])
def test_all_components_rebuild_the_smooth_band_at_full_size(name):
    images = IMAGES[:20, :39, :31]
    model = Eigenfaces(wavelet=name, level=2, skip=2).fit(images, LABELS[:20])
    expected = images
    if name:
        expected = wavelet.expand(wavelet.approximation(images, name, 2), name, 2, shape=(39, 31))
    np.testing.assert_allclose(model.reconstruct(images), expected, atol=1e-8)
    steps = model.reconstruct_progressively(images[0], [0, 5])
    np.testing.assert_allclose(steps, [model.mean_face_, model.reconstruct(images[0], 5)])
    assert model.eigenfaces_.shape == (19, 39, 31)
    assert model.transform(images).shape == (20, model.n_components_) == (20, 17)


SCALES = {
    "uint8": lambda images: images,
    "unit floats": lambda images: images / np.float32(255),
    "uint16": lambda images: images.astype(np.uint16) * 257,
    "centred": lambda images: images / 127.5 - 1,
}


@pytest.mark.parametrize("training", ["uint8", "unit floats", "uint16"])
@every_method
@pytest.mark.slow
def test_any_scale_trains_alike_and_another_scale_is_right_or_refused(method, training):
    expected = fitted(method()).identify(IMAGES[~TRAIN])
    model = method().fit(SCALES[training](IMAGES[TRAIN]), LABELS[TRAIN])
    for name, convert in SCALES.items():
        if name != training and method in (Eigenfaces, Fisherfaces):
            with pytest.raises(ValueError, match="another scale"):
                model.predict(convert(IMAGES[0]))
            continue
        matches = model.identify(convert(IMAGES[~TRAIN]))
        np.testing.assert_array_equal(matches.candidates[:, 0], expected.candidates[:, 0])
        assert name == "centred" or matches.status.tolist() == expected.status.tolist()


def test_a_nearly_black_photo_is_not_mistaken_for_another_scale():
    model = Eigenfaces().fit(IMAGES / 255, LABELS)
    probes = np.stack([IMAGES[0] / 255, IMAGES[0] // 64 / 255, IMAGES[0] / 255**2])
    assert len(model.predict(probes[:2])) == 2
    with pytest.raises(ValueError, match="image 2 is on another scale"):
        model.predict(probes)


@classic_methods
def test_transposed_probes_are_refused(method):
    with pytest.raises(ValueError, match="transposed"):
        fitted(method()).predict(IMAGES[0].T)
    square = IMAGES[:, 4:36]
    model = method().fit(square[TRAIN], LABELS[TRAIN])
    for probes in square[0].T, square[~TRAIN].transpose(0, 2, 1):
        with pytest.raises(ValueError, match="transposed"):
            model.predict(probes)


@every_method
def test_lists_rows_and_single_images_are_the_same_input(method):
    expected = fitted(method()).identify(IMAGES[:3]).distance
    model = method(image_shape=(40, 32)).fit(ROWS[TRAIN], LABELS[TRAIN].tolist())
    for probes in list(IMAGES[:3]), ROWS[:3], np.asfortranarray(IMAGES[:3]).astype(">i4"):
        np.testing.assert_allclose(model.identify(probes).distance, expected, atol=1e-6)
    assert model.identify(IMAGES[1])[0] == model.identify(IMAGES[:3])[1]
    assert len(model.identify(IMAGES[:0])) == len(model.predict([])) == 0


@pytest.mark.parametrize(
    "names", [[7, -1, 2**70], ["b", "张", ""], ["1", 1, "a\0"], [2**63, 1, -1]]
)
def test_labels_come_back_as_given(names):
    labels = [name for name in names for _ in range(12)]
    model = FaceRecognizer().fit(images := make_faces(people=3).images, labels)
    for found in model.predict(images), model.identify(images).label, model.labels_:
        assert [(type(x), x) for x in found.tolist()] == [(type(x), x) for x in labels]


def test_ties_go_to_the_first_enrolled():
    assert Eigenfaces().fit(IMAGES[[20, 0, 0]], ["c", "z", "a"]).predict(IMAGES[0]) == ["z"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.fit(IMAGES, LABELS[1:]), "120 images but 119 labels"),
        (lambda m: m.fit(IMAGES[:2], [0.5, None]), "string or an integer"),
        (lambda m: m.fit([], []), "nothing to learn"),
        (lambda m: m.fit(IMAGES * np.nan, LABELS), "NaN"),
        (lambda m: m.fit(np.full((4, 9, 9), 7), [0, 0, 1, 1]), "constant|the same|too small"),
        (lambda m: m.set_params(false_accept_rate=1).fit(IMAGES, LABELS), "false_accept_rate"),
        (lambda m: m.set_params(threshold=-1).fit(IMAGES, LABELS), "threshold"),
        (lambda m: fitted(m).identify(IMAGES[0] + np.inf), "infinity"),
        (lambda m: fitted(m).identify(IMAGES, top=0), "top"),
        (lambda m: fitted(m).identify(IMAGES, top=True), "top must be an integer"),
        (lambda m: m.set_params(image_shape=(40, True)).fit(ROWS, LABELS), "image_shape"),
    ],
)
@every_method
def test_bad_input_names_its_cause(method, call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call(method())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.fit([IMAGES[0], IMAGES[1, 1:]], [0, 1]), "mixes sizes"),
        (lambda m: m.fit(np.stack([IMAGES] * 3, axis=-1), LABELS), "grey"),
        (lambda m: fitted(m).predict(IMAGES[:, 1:]), r"size=\(40, 32\)"),
        (lambda m: fitted(m).predict(np.stack([IMAGES[0]] * 3, axis=-1)), "grey"),
    ],
)
@pytest.mark.parametrize("method", [Eigenfaces, Fisherfaces])
def test_the_classic_methods_take_grey_crops_of_one_size(method, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(method())


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Eigenfaces(81), "largest possible is 80"),
        (Eigenfaces(79, skip=2), "at most 80"),
        (Eigenfaces(skip=79), "leaves none"),
        (Eigenfaces(skip=True), "skip must be an integer"),
        (Eigenfaces(wavelet="haar", level=True), "level must be an integer"),
        (Eigenfaces(metric="manhattan"), "metric"),
        (Eigenfaces(wavelet="morlet"), "wavelet"),
        (Eigenfaces(threshold=2, face_threshold=1), "must not exceed"),
        (Fisherfaces(10), "largest possible is 9"),
        (Fisherfaces(regularization=0), "regularization"),
    ],
    ids=repr,
)
def test_bad_parameters_name_their_cause(model, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(model)
    with pytest.raises(NotFittedError):
        model.predict(IMAGES)


@pytest.mark.parametrize(
    ("name", "counts"), [(None, [168, 171, 177, 179, 180]), ("haar", [169, 178, 182, 183, 184])]
)
def test_the_known_orl_counts(orl, name, counts):
    train = np.arange(400) % 10 < 5
    labels = np.array(orl.labels)
    for k, count in zip([10, 20, 40, 80, None], counts, strict=True):
        model = Eigenfaces(k, wavelet=name, level=3).fit(orl.images[train], labels[train])
        assert np.sum(model.predict(orl.images[~train]) == labels[~train]) == count


# The gates below are the figures of docs/accuracy.md, with room for other kernels' rounding.


def test_fisherfaces_errors_on_orl(orl):
    assert evaluate(Fisherfaces(), orl.images, orl.labels, "fixed").n_errors <= 17


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("ORL fixed", 0), ("ORL random", 0), ("ORL, one training image", 80), ("Yale B light", 50),
        ("LFW 62 crops", 26), ("LFW 62 photos", 15), ("LFW 200 photos", 70),
    ],
)  # fmt: skip
def test_face_recognizer_errors(encoded, name, most):
    assert evaluate(FaceRecognizer(), *encoded(name)).n_errors <= most


def test_whole_picture_errors_in_harsh_light(data_folder):
    assert evaluate(whole_pictures(), *datasets.yale_light()).n_errors <= 15
