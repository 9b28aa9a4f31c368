"""Each plot draws the model's own numbers, and users' text as text."""

import io
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

from pcaface import PCA, Eigenfaces, FaceRecognizer, evaluate, jacobi, plot, wavelet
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

    bars, line = rendered(plot.spectrum(model)).axes
    assert_array_equal([bar.get_height() for bar in bars.patches], model.explained_variance_)
    assert_array_equal(line.lines[0].get_ydata(), np.cumsum(model.explained_variance_ratio_))


@pytest.mark.parametrize("model", [PCA(whiten=True).fit(IMAGES.reshape(40, -1)), Eigenfaces()])
def test_a_reconstruction_runs_from_the_mean_to_the_face(model):
    if isinstance(model, Eigenfaces):
        model.fit(IMAGES, LABELS)
    mean, *_, last, original = pictures(plot.reconstruction(model, IMAGES[3]))
    rounding = 255 * IMAGES[0].size * np.finfo(float).eps
    assert_allclose(mean, IMAGES.mean(axis=0), atol=rounding)
    assert_allclose(last, IMAGES[3], atol=rounding)
    assert_array_equal(original, IMAGES[3])


def test_wavelet_bands_are_the_transform():
    smooth, coarse, fine = wavelet.wavedec2(IMAGES[0], "db2", level=2)
    drawn = pictures(plot.wavelet_bands(IMAGES[0], "db2", 2))
    for picture, band in zip(drawn[1:], [*fine, smooth, *coarse], strict=True):
        assert_array_equal(picture, band)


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
    figure = rendered(plot.distances(FaceRecognizer().fit(IMAGES[0], "ada")))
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
