"""Fits on data that need not be in memory: python -m bench.streaming [memmap | batches | dask].

Needs LFW under PCAFACE_DATA, the bench extra, and 2 GB in the temporary folder.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import pcaface
from bench.harness import (
    duration,
    machine,
    measure_apart,
    print_header,
    print_row,
    with_peak_memory,
)
from bench.suites import lfw

K = 150
COUNTS = 62_500, 125_000, 250_000, 500_000


def write_variations(path: Path, count: int) -> None:
    """Shifted and mirrored copies of LFW."""
    faces = lfw()
    out = np.lib.format.open_memmap(path, "w+", np.uint8, (count, *faces.shape[1:]))
    for copy, start in enumerate(range(0, count, len(faces))):
        shifted = np.roll(faces, (copy // 2 % 5 - 2, copy // 10 - 2), axis=(1, 2))
        out[start : start + len(faces)] = (shifted[:, :, ::-1] if copy % 2 else shifted)[
            : count - start
        ]
    out.flush()


def report(fit: Callable[[], np.ndarray], images: np.ndarray | None = None) -> dict[str, Any]:
    """Time a call that returns eigenvalues, and compare them with one fit of `images`."""
    start = time.perf_counter()
    values, megabytes = with_peak_memory(fit)
    result = {"seconds": time.perf_counter() - start, "megabytes": megabytes}
    if images is not None:
        result["error"] = np.abs(values / pcaface.PCA(K).fit(images).explained_variance_ - 1).max()
    return result


def mapped(path: str, count: str) -> dict[str, Any]:
    images = np.load(path, mmap_mode="r")[: int(count)]
    images.max()  # map every page first, so that the growth measured is ours alone
    return report(lambda: pcaface.PCA(K).fit(images).explained_variance_)


def batches(contender: str) -> dict[str, Any]:
    from sklearn.decomposition import IncrementalPCA

    rows = lfw().reshape(-1, 64 * 64)
    model = pcaface.PCA(K) if contender == "pcaface" else IncrementalPCA(K)

    def fit() -> np.ndarray:
        for start in range(0, len(rows), 1000):
            model.partial_fit(rows[start : start + 1000])
        return model.explained_variance_

    return report(fit, rows)


def on_cluster(contender: str, path: str, count: str) -> dict[str, Any]:
    import dask.array as da
    from distributed import Client, LocalCluster

    rows = np.load(path, mmap_mode="r")[: int(count)].reshape(-1, 64 * 64)
    height = len(rows) // 4

    def read(block_id: tuple[int, int]) -> np.ndarray:
        block = np.load(path, mmap_mode="r")[block_id[0] * height :][:height]
        return np.array(block).reshape(height, -1)

    lazy = da.map_blocks(read, chunks=((height,) * 4, rows.shape[1:]), meta=np.array(rows[:0]))

    def fit() -> np.ndarray:
        if contender == "pcaface":
            return pcaface.PCA(K).fit(lazy).explained_variance_
        x = lazy - lazy.mean(axis=0)
        if contender == "dask.array.linalg.svd":
            _, values, components = da.linalg.svd(x, coerce_signs=False)
        else:
            _, values, components = da.linalg.svd_compressed(x, K, n_power_iter=2, seed=0)
        return da.compute(values, components[:K])[0][:K] ** 2 / (len(rows) - 1)

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        client.run(pcaface.build_info)  # import before the clock starts
        return report(fit, rows)


def compare(title: str, child: str, contenders: list[str], *arguments: str) -> None:
    print(f"\n{title}\n")
    print_header("Contender", "Time", "Over ours", "Worst relative error of an eigenvalue")
    ours = None
    for name in contenders:
        result = measure_apart("bench.streaming", "--child", child, name, *arguments)
        ours = ours or result["seconds"]
        ratio = result["seconds"] / ours
        print_row(name, duration(result["seconds"]), f"{ratio:.1f}", f"{result['error']:.1g}")


def main(parts: list[str]) -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "faces.npy"
        write_variations(path, COUNTS[-1])
        if "memmap" in parts:
            print(f"\nPCA({K}).fit on a memory map of 64x64 images\n")
            print_header("Images", "Time", "µs per image", "MB beyond the mapped file")
            for count in COUNTS:
                result = measure_apart(
                    "bench.streaming", "--child", "mapped", str(path), str(count)
                )
                each = f"{result['seconds'] / count * 1e6:.1f}"
                print_row(
                    f"{count:,}", duration(result["seconds"]), each, f"{result['megabytes']:.0f}"
                )
        if "batches" in parts:
            compare(
                "partial_fit over LFW in batches of 1000", "batches", ["pcaface", "IncrementalPCA"]
            )
        if "dask" in parts:
            rivals = ["dask.array.linalg.svd", "dask.array.linalg.svd_compressed"]
            title = "40,000 images in 4 blocks, on 2 worker processes"
            compare(title, "on_cluster", ["pcaface", *rivals], str(path), "40000")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child = {call.__name__: call for call in (mapped, batches, on_cluster)}[sys.argv[2]]
        print(json.dumps(child(*sys.argv[3:])))
    else:
        main(sys.argv[1:] or ["memmap", "batches", "dask"])
