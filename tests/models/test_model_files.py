"""A saved model comes back bit for bit, or the file is refused with ModelFileError."""

import io
import json
import os
import pickle
import stat
import subprocess
import sys
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pcaface
from pcaface import PCA, Eigenfaces, FaceRecognizer, Fisherfaces, ModelFileError, _files
from pcaface._archive import FORMAT_VERSION, _flattened
from pcaface.synthetic import make_faces

KEPT = Path(__file__).parent
IMAGES = make_faces(5, 3, 4, size=(12, 10)).images
LABELS = ["李雷", "=1+1", 7, "7"]
PROBES = IMAGES[1::5]


def trained(model):
    """Fitted on three people, with a fourth enrolled and a fifth as strangers."""
    model.fit(IMAGES[:36:4], [label for label in LABELS[:3] for _ in range(3)])
    return model.enroll(IMAGES[36:38], LABELS[3]).calibrate(IMAGES[48:58])


def solved(pca):
    """Asking for a result makes a streamed PCA hold its basis as well as its sums."""
    assert pca.n_components_ > 0
    return pca


MAKERS = {
    "pca": lambda: PCA(3, whiten=True).fit(IMAGES),
    "pca_streamed": lambda: solved(PCA(0.9).partial_fit(IMAGES[:, 4:7, 3:7])),
    "pca_tall": lambda: PCA(2, center=False).fit(IMAGES[:, 4:7, 3:7]),
    "eigenfaces": lambda: trained(Eigenfaces(3, wavelet="db2", metric="cosine", skip=1)),
    "fisherfaces": lambda: trained(Fisherfaces(face_threshold=np.inf, image_shape=(12, 10))),
    "two_band": lambda: trained(FaceRecognizer(find_faces=False, false_accept_rate=0.05)),
}


def answers(model, probes=PROBES):
    if isinstance(model, PCA):
        rows = probes if model.n_features_in_ == probes[0].size else probes[:, 4:7, 3:7]
        return {"numbers": model.transform(rows), "words": np.array(repr(model))}
    matches = model.identify(probes)
    limits = [matches.threshold, matches.face_threshold]
    return {
        "numbers": np.r_[matches.candidate_distances.ravel(), matches.face_distance, limits],
        "words": np.array(repr([matches.status.tolist(), matches.candidates.tolist()])),
    }


def assert_identical(model, other):
    assert type(model) is type(other)
    assert model.get_params() == other.get_params()
    np.testing.assert_equal(dict(_flattened(model._state())), dict(_flattened(other._state())))


@pytest.fixture(scope="module", params=MAKERS)
def saved(request, tmp_path_factory):
    """A model, the bytes of its file, and a function that loads other bytes."""
    model, path = MAKERS[request.param](), tmp_path_factory.mktemp("saved") / "model"
    model.save(path)

    def load(data):
        path.write_bytes(data)
        return pcaface.load(path)

    return model, path.read_bytes(), load


@pytest.mark.parametrize("kind", MAKERS)
def test_saving_and_pickling_are_bit_exact(kind, backend, tmp_path):
    model = MAKERS[kind]()
    model.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    for twin in pcaface.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_identical(twin, model)
        np.testing.assert_equal(answers(twin), answers(model))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", MAKERS)
def test_files_of_every_version_still_give_their_answers(version, kind, backend):
    with np.load(KEPT / f"v{version}" / "answers.npz") as expected:
        found = answers(pcaface.load(KEPT / f"v{version}" / f"{kind}.npz"), expected["probes"])
        assert found["words"] == expected[f"{kind}_words"]
        # The two-band method keeps float32 vectors, which another backend may round differently.
        tolerance = 16 * np.finfo(np.float32).eps
        assert_allclose(found["numbers"], expected[f"{kind}_numbers"], tolerance, tolerance)


def assert_refused_or_identical(saved, data):
    model, _, load = saved
    try:
        twin = load(data)
    except ModelFileError:
        return
    assert_identical(twin, model)


@given(st.data())
def test_any_truncation_is_refused(saved, data):
    _, whole, load = saved
    with pytest.raises(ModelFileError):
        load(whole[: data.draw(st.integers(0, len(whole) - 1))])


@given(st.data(), st.binary(min_size=1, max_size=4))
def test_any_changed_bytes_are_refused_or_harmless(saved, data, patch):
    whole = saved[1]
    at = data.draw(st.integers(0, len(whole) - 1))
    assert_refused_or_identical(saved, whole[:at] + patch + whole[at + len(patch) :])


@pytest.mark.parametrize("saved", ["pca_streamed"], indirect=True)
@pytest.mark.slow
def test_every_byte_of_one_file_is_guarded(saved):
    _, whole, load = saved
    for at, byte in enumerate(whole):
        with pytest.raises(ModelFileError):
            load(whole[:at])
        for changed in byte ^ 1, byte ^ 255:
            assert_refused_or_identical(saved, whole[:at] + bytes([changed]) + whole[at + 1 :])


def opened(data):
    """A file's header and arrays, by NumPy alone, as the manual describes."""
    arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    return json.loads(arrays.pop("header").tobytes()), arrays


def packed(header, arrays):
    file = io.BytesIO()
    np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return file.getvalue()


def test_every_array_is_checked_against_the_rest(saved):
    _, whole, load = saved
    header, arrays = opened(whole)
    for name, array in arrays.items():
        spoilt = [array[None], np.ones_like(array, np.float16), array.astype(object)]
        if array.dtype.kind == "f" and array.size:
            spoilt.append(array * np.nan)
        for other in spoilt:
            with pytest.raises(ModelFileError):
                load(packed(header, {**arrays, name: other}))
        with pytest.raises(ModelFileError):
            load(packed(header, {key: arrays[key] for key in arrays if key != name}))


ODD_VALUES = [None, True, -1, 0, 2, 10**9, 10**30, 0.5, float("nan"), "x", [], [10**9, 10**9], {}]


@pytest.mark.slow
def test_any_header_is_refused_or_gives_a_working_model(saved):
    _, whole, load = saved
    header, arrays = opened(whole)
    for part in header, header["parameters"], header["values"]:
        for name, original in part.items():
            for part[name] in ODD_VALUES:
                try:
                    model = load(packed(header, arrays))
                except ModelFileError:
                    continue
                if "threshold" in name and part[name] in (10**9, 10**30):
                    with pytest.raises(ValueError, match="not on this model's scale"):
                        answers(model)
                else:
                    assert not np.isnan(answers(model)["numbers"]).any(), (name, part[name])
            part[name] = original


def test_a_newer_file_says_so(saved):
    header, arrays = opened(saved[1])
    with pytest.raises(ModelFileError, match="install a newer pcaface"):
        saved[2](packed({**header, "version": FORMAT_VERSION + 1}, arrays))


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_declared_size_is_never_allocated(tmp_path, compression):
    member = io.BytesIO()
    layout = {"descr": "|u1", "fortran_order": False, "shape": (2**30,)}
    np.lib.format.write_array_header_1_0(member, layout)
    with zipfile.ZipFile(tmp_path / "model", "w", compression) as bundle:
        bundle.writestr("header.npy", member.getvalue() + bytes(2**24 if compression else 8))
    tracemalloc.start()
    with pytest.raises(ModelFileError):
        pcaface.load(tmp_path / "model")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**20


def test_other_files_are_not_models(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.zeros(3))
    (tmp_path / "b").write_bytes(pickle.dumps(MAKERS["pca"]()))
    for name in "a.npz", "b":
        with pytest.raises(ModelFileError, match=f"{name}.*not a"):
            pcaface.load(tmp_path / name)
    with pytest.raises(FileNotFoundError):
        pcaface.load(tmp_path / "c")
    with pytest.raises(IsADirectoryError):
        pcaface.load(tmp_path)


def test_a_failed_save_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("no space left")

    (tmp_path / "model").write_text("old")
    with pytest.raises(pcaface.NotFittedError):
        PCA().save(tmp_path / "model")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        MAKERS["pca"]().save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_save_outlasts_a_reader_while_others_save_beside_it(tmp_path):
    model = MAKERS["pca"]()
    (tmp_path / "model").write_text("old")
    with ThreadPoolExecutor(1) as pool:
        with (tmp_path / "model").open() as reader:
            saving = pool.submit(model.save, tmp_path / "model")
            for _ in range(10):  # each of these clears the folder of dead drafts
                model.save(tmp_path / "other")
            assert reader.read() == "old"
        saving.result()
    assert pcaface.load(tmp_path / "model").n_components_ == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "other"]


@pytest.mark.skipif(os.name != "nt", reason="other systems replace an open file")
def test_a_file_that_stays_open_is_named_and_left_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "PATIENCE_SECONDS", 0.05)
    (tmp_path / "model").write_text("old")
    with (tmp_path / "model").open(), pytest.raises(PermissionError, match=r"close it.*model'"):
        MAKERS["pca"]().save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_killed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "model").write_text("old")
    script = (
        "import os, sys, numpy, pcaface\n"
        "numpy.lib.format.write_array = lambda file, *_, **__: (file.write(b'x'), os._exit(9))\n"
        "pcaface.PCA().fit(numpy.eye(3)).save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "model"]).returncode == 9
    assert (tmp_path / "model").read_text() == "old"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_keeps_a_link_and_private_permissions(tmp_path):
    (tmp_path / "model").touch(0o600)
    (tmp_path / "link").symlink_to("model")
    MAKERS["pca"]().save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert stat.S_IMODE((tmp_path / "model").stat().st_mode) == 0o600
    assert pcaface.load(tmp_path / "model").n_components_ == 3


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root gives files away")
def test_a_save_by_root_keeps_the_owner_and_the_group(tmp_path):
    (tmp_path / "model").touch(0o640)
    os.chown(tmp_path / "model", 1234, 5678)
    MAKERS["pca"]().save(tmp_path / "model")
    status = (tmp_path / "model").stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 5678, 0o640)


def test_a_read_only_file_is_not_replaced(tmp_path):
    (tmp_path / "model").write_text("old")
    (tmp_path / "model").chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        MAKERS["pca"]().save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_neither_replaced_nor_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        MAKERS["pca"]().save(tmp_path / "pipe")
    with pytest.raises(ModelFileError, match="not a regular file"):
        pcaface.load(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot sync a folder")
def test_the_file_is_synced_and_then_its_folder(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    MAKERS["pca"]().save(tmp_path / "model")
    assert synced == [(tmp_path / "model").stat().st_ino, tmp_path.stat().st_ino]


def test_numpy_parameters_and_a_subclass_can_be_saved(tmp_path):
    class Mine(PCA):
        pass

    model = Mine(np.int64(2), whiten=np.True_).fit(IMAGES)
    model.save(tmp_path / "model")
    assert_array_equal(pcaface.load(tmp_path / "model").transform(PROBES), model.transform(PROBES))


if __name__ == "__main__":  # writes the current version's files; a released version's never change
    folder = KEPT / f"v{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    expected = {"probes": PROBES}
    for kind, make in MAKERS.items():
        model = make()
        model.save(folder / f"{kind}.npz")
        expected |= {f"{kind}_{name}": value for name, value in answers(model).items()}
    np.savez(folder / "answers.npz", **expected)
