"""Dask arrays, on threads and on a local cluster of worker processes."""

import os

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import pcaface
from pcaface import PCA
from pcaface.pca import dask_arrays

PIXELS = np.random.default_rng(0).integers(0, 256, (3000, 8, 6), np.uint8)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1",
            dashboard_address=None, worker_dashboard_address=None,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):  # fmt: skip
        yield client


@pytest.fixture
def on_cluster(client):
    with da.core.config.set(scheduler=client):
        yield client


@pytest.mark.parametrize("chunks", [(400, 8, 6), (7, 4, 6), ((0, 2999, 1), 8, 6)])
def test_pixels_give_the_same_bits(chunks):
    pca = PCA(5).fit(da.from_array(PIXELS, chunks))
    assert np.array_equal(pca.components_, PCA(5).fit(PIXELS).components_)
    assert pca.partial_fit(PIXELS[:5]).n_samples_ == len(PIXELS) + 5


@pytest.mark.parametrize("count", [20, 3000])
@pytest.mark.slow
def test_floats_on_a_cluster(on_cluster, count):
    x = PIXELS[:count] / 255 + 1e8
    lazy = da.from_array(x, (count // 7, 8, 6))
    pca, expected = PCA(5, whiten=True).fit(lazy), PCA(5, whiten=True).fit(x)
    np.testing.assert_allclose(pca.explained_variance_, expected.explained_variance_, rtol=1e-12)
    for method in pca.transform, pca.reconstruction_error:
        assert isinstance(method(lazy), da.Array)
        assert np.array_equal(method(lazy).compute(), method(x))


def test_each_block_is_read_once_and_on_one_thread(monkeypatch):
    reads, threads, stream_of = [], set(), dask_arrays.Stream.of

    def read(block):
        reads.append(len(block))
        return block

    def spy(rows, kind):
        threads.add(pcaface.get_num_threads())
        return stream_of(rows, kind)

    monkeypatch.setattr(dask_arrays.Stream, "of", spy)
    PCA(5).fit(da.from_array(PIXELS, (500, 8, 6)).map_blocks(read, meta=PIXELS[:0]))
    assert (reads, threads) == ([500] * 6, {1})


@pytest.mark.slow
def test_workers_do_not_oversubscribe(client):
    assert set(client.run(pcaface.get_num_threads).values()) == {1}


@pytest.mark.slow
def test_the_fit_survives_the_loss_of_a_worker(on_cluster, tmp_path):
    marker, test_process = tmp_path / "ended", os.getpid()

    def end_a_worker_once(block, block_id=None):
        if block_id[0] == 6 and not marker.exists() and os.getpid() != test_process:
            marker.touch()
            os._exit(1)
        return block

    lazy = da.from_array(PIXELS, (300, 8, 6)).map_blocks(end_a_worker_once, meta=PIXELS[:0])
    assert np.array_equal(PCA(5).fit(lazy).components_, PCA(5).fit(PIXELS).components_)
    assert marker.exists()


def test_bad_dask_input_names_the_cause():
    with pytest.raises(ValueError, match="NaN"):
        PCA().fit(da.full((10, 3), np.nan, chunks=5))
    lazy = da.from_array(PIXELS)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        PCA().fit(lazy[lazy[:, 0, 0] > 9])
    with pytest.raises(MemoryError, match="wavelet"):
        PCA(5).fit(da.zeros((10**7, 10**6), chunks=(10**6, 10**6)))
