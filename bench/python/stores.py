"""Zarr and HDF5 to a GPU, against each store's own reader and a copy, from a warm page cache. It
needs PyTorch, safetensors, Zarr and h5py."""

import argparse
import itertools
import os
import tempfile
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import torch
import zarr
from measure import Calls, median_seconds
from zarr.core import codec_pipeline
from zarr.core.buffer.cpu import NDBuffer

import warppack.hdf5
import warppack.zarr

SIDE = 512  # A chunk of `i32` has 1 MiB.
CHUNKS_ACROSS = 8
CORES = len(os.sched_getaffinity(0))


def repeated(folder: Path, size: float) -> np.ndarray:
    """Each chunk holds a stretch of the files, end to end. None repeats within a chunk."""
    paths = [own for own in sorted(folder.iterdir()) if own.suffix != ".parquet"]
    words = np.concatenate([np.fromfile(own, "i4") for own in paths])
    rows = max(round(size / (4 * SIDE * SIDE * CHUNKS_ACROSS)), 1)
    chunks = np.resize(words, (rows, CHUNKS_ACROSS, SIDE, SIDE))
    return chunks.transpose(0, 2, 1, 3).reshape(rows * SIDE, CHUNKS_ACROSS * SIDE)


class Suite:
    def __init__(self, values: np.ndarray, device: str, folder: Path) -> None:
        self.values, self.device, self.folder = values, device, folder
        self.expected = torch.from_numpy(values).to(device)
        # The peers read into memory that is page-locked and touched beforehand.
        self.staging = torch.zeros(values.shape, dtype=torch.int32, pin_memory=device != "cpu")

    def copied(self, fill: Callable[[np.ndarray], object]) -> torch.Tensor:
        fill(self.staging.numpy())
        return self.staging.to(self.device)

    def report(self, name: str, stored: int, read: Callable[..., object], peers: Calls) -> None:
        """Against the peer's settings that are fastest in a trial. A slow peer runs only that."""
        trial = {}
        for settings, call in peers.items():
            self.staging.zero_()
            start = time.perf_counter()
            is_right = torch.equal(call(), self.expected)
            trial[settings] = time.perf_counter() - start
            assert is_right, settings
        best = min(trial, key=trial.__getitem__)
        own = partial(read, device=self.device, framework="torch")
        assert torch.equal(own(), self.expected)
        is_slow = trial[best] > 3
        seconds = median_seconds({"own": own} if is_slow else {"own": own, "peer": peers[best]}, 5)
        seconds.setdefault("peer", trial[best])
        size = self.values.nbytes
        print(
            f"{name}, ratio {size / stored:.2f}: {seconds['own'] * 1e3:.0f} ms, "
            f"{size / seconds['own'] / 1e9:.1f} GB/s, {seconds['peer'] / seconds['own']:.1f} times "
            f"{best} ({seconds['peer'] * 1e3:.0f} ms)",
            flush=True,
        )

    def by_zarr(self, pipeline: str, concurrency: int) -> torch.Tensor:
        path = f"{codec_pipeline.__name__}.{pipeline}"
        with zarr.config.set({"codec_pipeline.path": path, "async.concurrency": concurrency}):
            array = zarr.open_array(self.folder, mode="r")
            wrap = NDBuffer.from_numpy_array
            return self.copied(lambda out: array.get_basic_selection(..., out=wrap(out)))

    def with_zarr(self, name: str, shards: tuple[int, int] | None) -> None:
        array = zarr.create_array(
            self.folder,
            data=self.values,
            chunks=(SIDE, SIDE),
            shards=shards,
            compressors=zarr.codecs.ZstdCodec(level=3),
        )
        names = ("BatchedCodecPipeline", "FusedCodecPipeline")
        peers: Calls = {
            f"Zarr's {pipeline}, {count} at once": partial(self.by_zarr, pipeline, count)
            for pipeline, count in itertools.product(names, (CORES, 4 * CORES))
            if hasattr(codec_pipeline, pipeline)
        }
        self.report(name, array.nbytes_stored(), partial(warppack.zarr.read, array), peers)

    def plain(self, name: str) -> None:
        self.with_zarr(f"{name}, Zarr with Zstd", None)

    def sharded(self, name: str) -> None:
        self.with_zarr(f"{name}, Zarr with Zstd in shards of 64 MiB", (8 * SIDE, 8 * SIDE))

    def hdf5(self, name: str) -> None:
        def encoded(start: tuple[int, int]) -> bytes:
            chunk = self.values[start[0] : start[0] + SIDE, start[1] : start[1] + SIDE]
            return zlib.compress(chunk.copy().view("u1").reshape(-1, 4).T.tobytes(), 4)

        path, shape = self.folder / "values.h5", self.values.shape
        starts = list(itertools.product(*(range(0, own, SIDE) for own in shape)))
        # h5py would compress on one thread.
        with h5py.File(path, "w") as file, ThreadPoolExecutor(CORES) as pool:
            filters = {"shuffle": True, "compression": "gzip"}
            dataset = file.create_dataset("values", shape, "i4", chunks=(SIDE, SIDE), **filters)
            for start, stored in zip(starts, pool.map(encoded, starts), strict=True):
                dataset.id.write_direct_chunk(start, stored)
        with h5py.File(path) as file:
            peers: Calls = {"h5py": partial(self.copied, file["values"].read_direct)}
            read = partial(warppack.hdf5.read, file["values"])
            self.report(f"{name}, HDF5 with shuffle and gzip", path.stat().st_size, read, peers)


def main() -> None:
    parts = ["plain", "sharded", "hdf5"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with bytes/ and columns/")
    parser.add_argument("--bytes", type=float, default=2**31)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--folder", default="/dev/shm", help="where the stores are written")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    zarr.config.set({"async.concurrency": 2 * CORES})
    card = "no GPU" if given.device == "cpu" else torch.cuda.get_device_name(given.device)
    print(f"{card}, {CORES} cores, Zarr {zarr.__version__}, h5py {h5py.__version__}")
    for kind in ("bytes", "columns"):
        values = repeated(given.corpus / kind, given.bytes)
        for part in given.parts:
            with tempfile.TemporaryDirectory(dir=given.folder) as folder:
                getattr(Suite(values, given.device, Path(folder)), part)(kind)


if __name__ == "__main__":
    main()
