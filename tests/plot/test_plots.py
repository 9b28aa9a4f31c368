"""Each plot draws the model's own numbers, and users' text as text."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

from pcaface import PCA, Eigenfaces, FaceRecognizer, Fisherfaces, evaluate, jacobi, plot, wavelet
from pcaface.synthetic import make_faces

IMAGES, LABELS, *_ = make_faces(10, 2, 2, size=(20, 16))
RECOGNIZER = Eigenfaces(10).fit(IMAGES, LABELS)
RESULT = evaluate(Eigenfaces(2), IMAGES, LABELS, "fixed", n_components=[1, 4], levels=[0, 1])


def rendered(figure):
    assert isinstance(figure, Figure)
    figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return figure


def pictures(figure):
    return [image.get_array() for axes in rendered(figure).axes for image in axes.images]


def words(figure):
    return "\n".join(text.get_text() for text in rendered(figure).findobj(Text))


@pytest.mark.parametrize("model", [PCA(10).fit(IMAGES), RECOGNIZER])
def test_the_basis_is_drawn_as_it_is(model):
    drawn = np.reshape(pictures(plot.eigenfaces(model, 3)), (4, -1))
    assert_array_equal(drawn, [model.mean_, *model.components_[:3]])

    values, shares = rendered(plot.spectrum(model)).axes
    assert_array_equal(values.lines[0].get_ydata(), model.explained_variance_)
    assert_array_equal(shares.lines[0].get_ydata(), np.cumsum(model.explained_variance_ratio_))
    assert values.get_yscale() == "log"
    assert plot.spectrum(model, log=False).axes[0].get_yscale() == "linear"


def test_a_zero_eigenvalue_does_not_stretch_the_log_scale():
    pca = PCA(40).fit(IMAGES)
    low, _ = rendered(plot.spectrum(pca)).axes[0].get_ylim()
    assert pca.explained_variance_[38] / 2 < low < pca.explained_variance_[38]


def test_fisherfaces_are_drawn_as_they_are():
    model = Fisherfaces().fit(IMAGES, LABELS)
    figure = plot.eigenfaces(model)
    assert_array_equal(pictures(figure), [model.mean_face_, *model.fisherfaces_])
    assert figure.axes[9].get_title() == "fisherface 9"


@pytest.mark.parametrize("model", [PCA(whiten=True).fit(IMAGES.reshape(40, -1)), Eigenfaces()])
def test_a_reconstruction_runs_from_the_mean_to_the_face(model):
    if isinstance(model, Eigenfaces):
        model.fit(IMAGES, LABELS)
    mean, *_, last, original = pictures(plot.reconstruction(model, IMAGES[3]))
    rounding = 255 * IMAGES[0].size * np.finfo(float).eps
    assert_allclose(mean, IMAGES.mean(axis=0), atol=rounding)
    assert_allclose(last, IMAGES[3], atol=rounding)
    assert_array_equal(original, IMAGES[3])


@pytest.mark.parametrize(("scale", "decimals"), [(1, 1), (1 / 255, 3)])
def test_a_reconstruction_gives_the_error_of_its_own_face(scale, decimals):
    pca, unseen = PCA().fit(IMAGES[4:] * scale), IMAGES[:1] * scale
    error = np.sqrt(pca.reconstruction_error(unseen)[0] / unseen.size)
    assert error > 5 * scale  # though the components hold all of the training variance
    [last, _] = plot.reconstruction(pca, unseen[0], [35]).axes
    assert last.get_title() == f"k = 35\nerror {error:.{decimals}f}"


def test_wavelet_bands_are_the_transform_in_the_nested_layout():
    smooth, coarse, fine = wavelet.wavedec2(IMAGES[0], "db2", level=2)
    figure = plot.wavelet_bands(IMAGES[0], "db2", 2)
    for picture, band in zip(pictures(figure), [IMAGES[0], *fine, *coarse, smooth], strict=True):
        assert_array_equal(picture, band)
    nest = figure.axes[1]
    places = zip(nest.texts, nest.images, strict=True)
    assert {name.get_text(): list(band.get_extent()) for name, band in places} == {
        "LH1": [0, 8, 20, 10],
        "HL1": [8, 16, 10, 0],
        "HH1": [8, 16, 20, 10],
        "LH2": [0, 4, 10, 5],
        "HL2": [4, 8, 5, 0],
        "HH2": [4, 8, 10, 5],
        "LL2": [0, 4, 5, 0],
    }


def test_horizontal_edges_are_in_the_band_called_lh():
    stripes = np.tile([[0], [1]], (4, 8))
    nest = plot.wavelet_bands(stripes, level=1).axes[1]
    places = zip(nest.texts, nest.images, strict=True)
    lit = [name.get_text() for name, band in places if abs(band.get_array()).max() > 0.5]
    assert lit == ["LH1", "LL1"]


def test_candidates_say_what_each_number_is():
    model = Eigenfaces(10).fit(IMAGES, np.arange(40) // 4)
    match = model.identify(IMAGES[5])[0]
    figure = plot.candidates(model, IMAGES[5], IMAGES)
    second = f"label {match.candidates[1]}\ndistance {match.candidate_distances[1]:.0f}"
    assert figure.axes[2].get_title() == second
    assert "Known: label 1" in words(figure)
    bars = plot.candidates(model, IMAGES[5]).axes[1]
    assert bars.get_yticklabels()[0].get_text() == "label 1"


@pytest.mark.parametrize(
    ("settings", "ticks", "numbers"),
    [
        ({"n_components": [3, 7, 13]}, [3, 7, 13], [3, 7, 13]),
        ({"n_components": [1, 17, 18, 19]}, [1, 17, 18, 19], [1, 19]),
        ({"levels": [2, 0]}, [0, 2], [0, 2]),
        ({"n_components": [6]}, [6], [6]),
    ],
)
def test_a_sweep_is_ticked_at_its_own_values(settings, ticks, numbers):
    result = evaluate(Eigenfaces(), IMAGES, LABELS, "fixed", **settings)
    [axes] = rendered(plot.sweep(result)).axes
    assert sorted([*axes.get_xticks(), *axes.get_xticks(minor=True)]) == ticks
    assert axes.lines[0].get_xdata().tolist() == ticks
    labels = [text.get_text() for text in axes.get_xticklabels(which="both")]
    assert list(filter(None, labels)) == list(map(str, numbers))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plot.eigenfaces(RECOGNIZER, 2),
        lambda: plot.spectrum(RECOGNIZER),
        lambda: plot.reconstruction(RECOGNIZER, IMAGES[0], [3]),
        lambda: plot.wavelet_bands(IMAGES[0]),
        lambda: plot.candidates(RECOGNIZER, IMAGES[0], IMAGES, top=1),
        lambda: plot.candidates(RECOGNIZER, IMAGES[0]),
        lambda: plot.distances(RECOGNIZER),
        lambda: plot.names(IMAGES[0], RECOGNIZER.identify(IMAGES[0])),
        lambda: plot.sweep(RESULT),
    ],
)
@pytest.mark.slow
def test_a_style_cannot_turn_or_stretch_a_face_or_send_text_to_latex(draw):
    style = {"image.origin": "lower", "image.aspect": "auto", "text.usetex": True}
    with matplotlib.rc_context(style):
        figure = rendered(draw())
        assert not any(text.get_usetex() for text in figure.findobj(Text) if text.get_text())
    for axes in (axes for axes in figure.axes if axes.images):
        assert axes.yaxis_inverted()
        assert axes.get_aspect() == 1
        assert {image.origin for image in axes.images} == {"upper"}


def test_thresholds_show_on_a_dark_background():
    with matplotlib.rc_context({"text.color": "white"}):
        assert plot.distances(RECOGNIZER).axes[0].lines[0].get_color() == "white"


def test_candidates_are_the_nearest_enrolled_images():
    figure = plot.candidates(RECOGNIZER, IMAGES[5], IMAGES, top=3)
    indices = RECOGNIZER.identify(IMAGES[5], top=3).candidate_indices[0]
    assert_array_equal(pictures(figure), IMAGES[[5, *indices]])
    assert "Known: person02" in words(figure)
    assert "Not a face" in words(plot.candidates(RECOGNIZER, np.full_like(IMAGES[0], 200)))


@pytest.mark.parametrize("probes", [{}, {"known": IMAGES, "non_faces": 255 - IMAGES}])
def test_distances_show_both_thresholds(probes):
    figure = rendered(plot.distances(RECOGNIZER, **probes))
    marks = [axes.lines[0].get_xdata()[0] for axes in figure.axes]
    assert marks == [RECOGNIZER.threshold_, RECOGNIZER.face_threshold_]
    for histogram in (patch for axes in figure.axes for patch in axes.patches):
        assert histogram.get_data().values.sum() == pytest.approx(1)


def test_a_model_without_a_threshold_can_be_drawn():
    figure = rendered(plot.distances(FaceRecognizer(find_faces=False).fit(IMAGES[0], "ada")))
    assert not figure.axes[0].lines


def test_curves_are_the_evaluation():
    def lines(draw):
        return [line.get_ydata() for line in rendered(draw(RESULT)).axes[0].lines]

    assert_array_equal(lines(plot.cmc), [RESULT.cmc])
    assert_array_equal(np.ravel(lines(plot.sweep)), [point.accuracy for point in RESULT.sweep])
    [rates] = lines(plot.roc)
    assert_array_equal(rates, RESULT.roc.true_accept_rates[-len(rates) :])


def test_convergence_is_the_off_diagonal_norm_on_a_log_scale():
    a = np.cov(IMAGES.reshape(40, -1))
    results = {"whole": jacobi(a), "stopped": jacobi(a, max_sweeps=2), "diagonal": jacobi([[1]])}
    [axes] = rendered(plot.convergence(results)).axes
    assert axes.get_yscale() == "log"
    for line, result in zip(axes.lines, results.values(), strict=True):
        assert_array_equal(line.get_xydata().T, [range(len(result.off_norms)), result.off_norms])
    assert "stopped: 1,560 rotations, not converged" in words(axes.figure)
    assert "0 rotations" in words(plot.convergence(results["diagonal"]))


@pytest.mark.filterwarnings("ignore:Glyph")  # where no Chinese font is installed
@pytest.mark.parametrize("label", [r"$\nope^$", "_hidden", "李雷"])
def test_labels_stay_text(label):
    model = Eigenfaces(10).fit(IMAGES, [label] * 4 + LABELS[4:].tolist())
    assert words(plot.candidates(model, IMAGES[0], IMAGES, top=1)).count(label) >= 2
    assert words(plot.candidates(model, IMAGES[0], top=1)).count(label) >= 2
    assert label in words(plot.cmc({label: RESULT}))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot.eigenfaces(PCA(2).fit(IMAGES.reshape(40, -1))), "shape=.height, width"),
        (lambda: plot.eigenfaces(FaceRecognizer()), "has no eigenfaces"),
        (lambda: plot.convergence(PCA()), "result of pcaface.jacobi"),
        (lambda: plot.cmc({"mine": RECOGNIZER}), "result of pcaface.evaluate"),
        (lambda: plot.roc({}), "no results"),
        (lambda: plot.spectrum(PCA()), "not fitted"),
        (lambda: plot.spectrum(RECOGNIZER, 0), "at least 1"),
        (lambda: plot.reconstruction(RECOGNIZER, IMAGES[0], [11]), "0 to 10"),
        (lambda: plot.reconstruction(RECOGNIZER, IMAGES[0].T), "has shape"),
        (lambda: plot.candidates(RECOGNIZER, IMAGES[0], IMAGES[1:]), "40 are enrolled"),
    ],
)
def test_misuse_names_the_cause(draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw()


@pytest.mark.slow
def test_pyplot_is_used_only_by_programs_that_use_it():
    script = """if True:
        import sys, numpy, pcaface
        pca = pcaface.PCA().fit(numpy.eye(3))
        pcaface.plot.spectrum(pca)
        assert "matplotlib.pyplot" not in sys.modules
        import matplotlib.pyplot as plt
        plt.switch_backend("agg")
        assert pcaface.plot.spectrum(pca) is plt.gcf()
    """
    subprocess.run([sys.executable, "-c", script], check=True)
