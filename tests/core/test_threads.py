"""Many threads at once get the answers that one gets. `.ci/free-threaded` runs this with no GIL.

Each program runs in a new interpreter, so that the threads meet in its first imports and its empty
caches, and so that a crash fails one test.
"""

import sysconfig

import pytest
from processes import run

TOGETHER = """
    import sys, threading
    from concurrent.futures import ThreadPoolExecutor
    import numpy as np, pcaface
    sys.setswitchinterval(1e-5)

    def together(*calls):
        start = threading.Barrier(len(calls))
        with ThreadPoolExecutor(len(calls)) as pool:
            return list(pool.map(lambda call: (start.wait(), call())[1], calls))
"""


def succeeds(program, **environment):
    result = run(TOGETHER + program, **environment)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free threading")
def test_the_kernels_leave_the_gil_off(compiled_backend):
    succeeds("    assert not sys._is_gil_enabled()", PCAFACE_KERNELS=compiled_backend)


def test_short_kernel_calls_never_share_their_scratch(compiled_backend):
    program = """
    def solver(n):
        a = np.cov(np.random.default_rng(n).random((n, 40)))
        expected = pcaface.eigh(a).eigenvectors
        return lambda: all(np.array_equal(pcaface.eigh(a)[1], expected) for _ in range(10_000))

    assert all(together(*map(solver, (2, 3, 8, 9))))
    """
    succeeds(program, PCAFACE_KERNELS=compiled_backend)


def test_threads_may_be_the_first_to_use_a_name():
    succeeds("""
    names = [*pcaface.__all__, "plot", "synthetic"]
    found = together(*(lambda name=name: getattr(pcaface, name) for name in names))
    assert all(thing is getattr(pcaface, name) for thing, name in zip(found, names))
    """)


def test_no_import_waits_for_the_lock_on_first_use():
    """A thread that holds the lock may itself be waiting for that import."""
    succeeds("""
    import importlib
    def refuse(name):
        assert name not in pcaface._ON_DEMAND, f"write `import pcaface.{name}`"
        raise AttributeError(name)
    pcaface.__getattr__ = refuse
    for module in ["recognition", *pcaface._ON_DEMAND]:
        importlib.import_module(f"pcaface.{module}")
    """)


def test_threads_may_be_the_first_to_fill_the_caches(tmp_path):
    program = """
    import os
    from PIL import Image
    from pcaface.synthetic import make_faces
    faces = make_faces(4, 2, 2)
    photo = os.environ["PHOTO"]
    Image.fromarray(np.pad(faces.images[0], 40, "edge")).save(photo)

    def distances(model):
        return model.fit(faces.images[1:], faces.labels[1:]).identify(faces.images[:3]).distance

    calls = 2 * [
        lambda: pcaface.load_image(photo),
        lambda: [face.eyes for face in pcaface.find_faces(photo)],
        lambda: pcaface.compare(photo, faces.images[1]).distance,
        lambda: pcaface.PCA(5).fit_transform(faces.images),
        lambda: pcaface.wavelet.wavedec2(faces.images, "db2", level=2)[0],
        lambda: distances(pcaface.FaceRecognizer()),
        lambda: distances(pcaface.Fisherfaces()),
    ]
    for answer, call in zip(together(*calls), calls):
        assert np.size(answer) and np.array_equal(answer, call())
    """
    succeeds(program, PHOTO=str(tmp_path / "photo.png"))


def test_the_pool_is_shared_while_its_size_changes():
    succeeds("""
    x = np.random.default_rng(0).random((150, 2000))
    gallery, expected = pcaface.Gallery(x), pcaface.PCA(10).fit_transform(x)

    def work():
        for i in range(20):
            pcaface.set_num_threads(1 + i % 4)
            assert np.array_equal(pcaface.PCA(10).fit_transform(x), expected)
            assert gallery.nearest(x)[1].ravel().tolist() == list(range(150))

    together(work, work, work)
    """)


@pytest.mark.parametrize(
    "start", ["threading.Thread(target=late).start()", "atexit.register(late)"]
)
def test_a_batch_works_after_the_main_thread_has_ended(start):
    result = run(f"""
        import atexit, threading, time, pcaface
        from pcaface._tasks import in_runs, singly
        def late():
            threading.main_thread() is threading.current_thread() or threading.main_thread().join()
            print(*in_runs(range(9), singly(lambda i: time.sleep(0.002) or i)))
        pcaface.set_num_threads(2)
        {start}
    """)
    assert (result.stdout, result.stderr) == ("0 1 2 3 4 5 6 7 8\n", "")


@pytest.mark.parametrize("order", ["pcaface, threadpoolctl", "threadpoolctl, pcaface"])
def test_threadpoolctl_limits_the_kernels(order):
    pytest.importorskip("threadpoolctl")
    result = run(f"""
        import {order}
        pcaface.set_num_threads(5)
        for api in None, "blas", "openmp":
            with threadpoolctl.threadpool_limits(1, api):
                print(pcaface.get_num_threads())
        with threadpoolctl.threadpool_limits(-1):
            assert pcaface.get_num_threads() >= 1
        print(pcaface.get_num_threads())
    """)
    assert (result.stdout.split(), result.stderr) == (["1", "1", "5", "5"], "")


@pytest.mark.slow
def test_a_dask_client_leaves_its_own_process_every_thread(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "program.py").write_text(
        "import os, distributed\n"
        "def threads():\n"
        "    import pcaface\n"
        "    return pcaface.get_num_threads()\n"
        "if __name__ == '__main__':\n"
        "    with distributed.Client(n_workers=1, dashboard_address=None) as client:\n"
        "        print(threads(), client.submit(threads).result())\n"
    )
    result = run(
        f"import runpy; runpy.run_path({str(tmp_path / 'program.py')!r}, None, '__main__')"
    )
    usual = run("import pcaface; print(pcaface.get_num_threads())").stdout.strip()
    assert result.stdout.split() == [usual, "1"]
