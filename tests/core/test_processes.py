"""Threads, forks, interrupts, exhausted memory and the choice of backend."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from processes import PACKAGE, run

import pcaface
from pcaface import PCA, Gallery, eigh, sqeuclidean

RNG = np.random.default_rng(0)
PIXELS = RNG.integers(0, 256, (420, 1500), np.uint8)
DECAYING = RNG.normal(size=(1500, 450)) / np.arange(1, 451)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes")


def everything():
    gram = DECAYING.T @ DECAYING[:, :450]
    stack = DECAYING[:1200, :30].reshape(40, 30, 30)
    stack = stack + stack.swapaxes(1, 2)
    return [
        PCA().fit_transform(PIXELS),
        PCA(5).fit_transform(DECAYING),
        *eigh(gram - 0.1 * np.eye(450)),
        *pcaface.jacobi(gram[:210, :210]),
        *eigh(stack),
        *eigh(stack[:, :9, :9]),
        sqeuclidean(DECAYING[:99], DECAYING),
        *Gallery(DECAYING).nearest(DECAYING[:1], 3),
        *Gallery(DECAYING).nearest(DECAYING[:200], 3),
    ]


def test_results_are_the_same_bits_for_any_thread_count(compiled_backend, threads):
    threads(1)
    expected = everything()
    for count in 2, 3, 7:
        threads(count)
        assert all(map(np.array_equal, everything(), expected, strict=True))


def test_one_model_serves_many_threads(compiled_backend):
    pca = PCA(20).fit(PIXELS)
    gallery = Gallery(pca.transform(PIXELS))
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda i: gallery.nearest(pca.transform(PIXELS[i:])), range(0, 400, 10))
    for i, (distances, indices) in zip(range(0, 400, 10), answers, strict=True):
        assert not distances.any()
        assert indices[:, 0].tolist() == list(range(i, 420))


def test_batches_from_many_threads_all_count():
    pca, batches = PCA(3), [PIXELS[:, :200]] * 40
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pca.partial_fit, batches))
    assert np.array_equal(pca.components_, PCA(3).fit(np.concatenate(batches)).components_)
    assert pca.n_samples_ == 40 * len(PIXELS)


@posix_only
def test_a_forked_child_works_and_the_interpreter_exits_cleanly():
    result = run("""
        import os, threading, warnings, numpy as np, pcaface
        warnings.simplefilter("ignore", DeprecationWarning)
        pcaface.set_num_threads(3)
        x = np.random.default_rng(0).random((200, 3000))
        fit = lambda: pcaface.PCA(20).fit(x).components_
        expected = fit()
        def fit_forever():
            while True:
                fit()
        threading.Thread(target=fit_forever, daemon=True).start()
        for _ in range(10):  # most of these land in the middle of the other thread's job
            if not (child := os.fork()):
                os._exit(0 if np.array_equal(fit(), expected) else 1)
            assert os.waitpid(child, 0)[1] == 0
    """)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_pool_gives_python_no_reason_to_warn_at_a_fork(compiled_backend):
    program = """
        import os, time, warnings, numpy as np, pcaface
        warnings.simplefilter("always")
        pcaface.set_num_threads(4)
        x = np.random.default_rng(0).random((200, 3000))
        expected = pcaface.sqeuclidean(x, x)
        count_threads = lambda: len(os.listdir("/proc/self/task"))
        for pause in 0, 0.02, 0, 0.02:  # the helpers are spinning, or asleep
            assert np.array_equal(pcaface.sqeuclidean(x, x), expected) and count_threads() == 4
            time.sleep(pause)
            if not (child := os.fork()):
                os._exit(0)
            os.waitpid(child, 0)
            assert count_threads() == 1
    """
    result = run(program, PCAFACE_KERNELS=compiled_backend, OPENBLAS_NUM_THREADS="1")
    assert (result.returncode, result.stderr) == (0, "")


@posix_only
@pytest.mark.parametrize(
    "call",
    [
        "pca.fit(huge(8000, 200_000, np.uint8))",
        "pca.fit(huge(9000, 200_000, float) )",
        "pcaface.eigh(square)",
        "pcaface.jacobi(square[:1500, :1500])",
        "pcaface.sqeuclidean(huge(3000, 10**6, float), huge(3000, 10**6, float))",
        "pcaface.nearest(np.zeros((10**5, 30)), np.zeros((10**5, 30)))",
    ],
)
@pytest.mark.slow
def test_an_interrupt_stops_a_long_call_and_leaves_the_model(call):
    # bench/interrupts.py measures how soon. Each call here would run for seconds or minutes.
    result = run(f"""
        import signal, numpy as np, pcaface
        rng = np.random.default_rng(0)
        def huge(n, d, dtype):
            line = rng.uniform(0, 255, n + d).astype(dtype)
            return np.lib.stride_tricks.sliding_window_view(line, d)[:n]
        square = np.array(huge(4000, 4000, float))
        pca = pcaface.PCA(2).fit(square[:50, :900])
        before = pca.transform(square[:50, :900])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            {call}
        except KeyboardInterrupt:
            assert np.array_equal(pca.transform(square[:50, :900]), before)
            print("interrupted")
    """)
    assert (result.stdout, result.stderr) == ("interrupted\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's address space limit")
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer reserves address space")
def test_running_out_of_memory_raises():
    result = run("""
        import resource, numpy as np, pcaface
        a = np.eye(3000)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2 * a.nbytes,) * 2)
        try:
            pcaface.eigh(a)
        except MemoryError:
            print(pcaface.eigh(a[:300, :300]).eigenvalues.sum())
    """)
    assert (result.stdout, result.stderr) == ("300.0\n", "")


def test_importing_brings_in_numpy_alone():
    result = run("""
        import sys, numpy
        before = set(sys.modules)
        import pcaface
        for name in pcaface.__all__:
            getattr(pcaface, name)
        new = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*sorted(name for name in new - sys.stdlib_module_names if "cython" not in name))
    """)
    assert result.stdout.split() in (["pcaface"], ["numpy", "pcaface"])


def test_the_environment_chooses_the_backend(backend):
    result = run("import pcaface; print(pcaface.build_info()['kernels'])", PCAFACE_KERNELS=backend)
    assert result.stdout == f"{backend}\n"


def test_an_unknown_backend_lists_the_known_ones():
    known = ", ".join(pcaface.build_info()["available"])
    assert known in run("import pcaface", PCAFACE_KERNELS="mmx").stderr


def test_an_unbuilt_checkout_says_how_to_build(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "pcaface", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    # An editable install would find the kernels of the original.
    program = """
        import sys
        sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder)]
        import pcaface
    """
    assert "pip install -e ." in run(program, tmp_path, PCAFACE_KERNELS="").stderr


def test_a_bad_thread_count_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        pcaface.set_num_threads(0)


def test_the_package_borrows_no_eigensolver():
    for name in "eig", "eigh", "eigvals", "eigvalsh", "svd", "pinv", "lstsq", "matrix_rank":
        assert not any(
            f"linalg.{name}(" in path.read_text("utf8") for path in PACKAGE.rglob("*.py")
        )
