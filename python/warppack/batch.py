"""Compresses and decompresses many raw chunks in one call.

Use this module for data that is already cut into pieces, such as Parquet pages or Zarr chunks. It
writes LZ4, ANS and Snappy, and also reads Zstd, Deflate, zlib, gzip and Blosc.

All chunks of a call must be on one device. The work runs on that device, and the results stay
there as slices of one array. Calls are synchronous.
"""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from warppack import _core
from warppack._elements import dtype_of, element_named
from warppack._frameworks import view_of
from warppack._views import HOST, NUMPY, Array, DeviceArray, View
from warppack.errors import DataError, UsageError

__all__ = ["compress", "decompress"]

WrittenCodec: TypeAlias = Literal["lz4", "ans", "snappy"]
Codec: TypeAlias = Literal[WrittenCodec, "zstd", "deflate", "zlib", "gzip", "blosc"]
_Column: TypeAlias = NDArray[Any]

_ALIGNMENT = 16
_OK, _OUTPUT_TOO_SMALL = 0, 2
_MOST_BYTES = 16 << 20
_USUAL_RATIO = 3


class _Batch:
    def __init__(self, chunks: Sequence[View], codec: str, dtype: str, threads: int) -> None:
        self._first = chunks[0]
        if any(chunk.device != self._first.device for chunk in chunks):
            raise UsageError("the chunks must lie on one device")
        self._place = self._first.place(threads)
        self.codec = _core.ChunkCodec(codec, element_named(dtype).storage)
        # Inputs, their sizes, outputs, their capacities, and then what the call gives.
        self._table = np.zeros((6, len(chunks)), np.uint64)
        self._table[:2] = np.array([chunk.extent for chunk in chunks], np.uint64).T

    def _typical_size(self, task: _core.ChunkTask) -> int:
        """Of an uncompressed chunk."""
        if task is _core.ChunkTask.QUERY_SIZES:
            return int(_USUAL_RATIO * self._table[1].mean())
        return int(self._table[1 if task is _core.ChunkTask.COMPRESS else 3].mean())

    def _workspace(self, typical_size: int) -> View | None:
        if self._first.device == HOST:
            return None
        capacities = self._table[3]
        size = self.codec.workspace_size(len(capacities), int(capacities.sum()), typical_size)
        return self._first.new([size]) if size else None

    def run(self, task: _core.ChunkTask) -> tuple[_Column, _Column]:
        """Returns each chunk's size and status."""
        table = NUMPY.view(self._table).moved(self._first.framework, self._first.device)
        typical = self._typical_size(task)
        workspace = self._workspace(typical) if task is _core.ChunkTask.DECOMPRESS else None
        extent = (0, 0) if workspace is None else workspace.extent
        self.codec.run(task, table.extent, typical, extent, self._place)
        done = table.moved(NUMPY, HOST).owner
        return done[4].astype(np.int64), done[5].view(np.uint32)[: done.shape[1]].copy()

    def code(
        self, task: _core.ChunkTask, capacities: _Column, dtype: str
    ) -> tuple[list[Array], dict[int, str]]:
        """Returns each chunk's output, and what is wrong with each that failed."""
        width = element_named(dtype).size
        step = math.lcm(_ALIGNMENT, width)
        spans = -(-capacities // step) * step
        starts = np.cumsum(spans) - spans
        room = self._first.new([(int(spans.sum()) + step) // width], dtype)
        self._table[2:4] = room.address + starts, capacities
        sizes, statuses = self.run(task)
        failed = np.flatnonzero((statuses != _OK) | (sizes % width != 0)).tolist()
        faults = {own: _explain(int(statuses[own]), int(sizes[own]), dtype) for own in failed}
        whole = room.result()
        places = zip(
            starts.tolist(), (np.minimum(sizes, capacities) // width).tolist(), strict=True
        )
        if isinstance(whole, DeviceArray):
            return [room.part(start, [count]).result() for start, count in places], faults
        return [whole[start // width : start // width + count] for start, count in places], faults


def _explain(status: int, size: int, dtype: str) -> str:
    if status == _OK:
        return f"has {size} bytes, which is not a whole number of {dtype}"
    reason = _core.explain_chunk_status(status)
    return f"{reason}; its size is {size} bytes" if status == _OUTPUT_TOO_SMALL else reason


def _require_sound(faults: dict[int, str], kind: type[Exception]) -> None:
    for number, fault in faults.items():
        raise kind(f"chunk {number} {fault}")


def _views_of(chunks: Iterable[Array]) -> list[View]:
    if isinstance(chunks, bytes | bytearray | memoryview | str):
        raise UsageError("chunks is a list of chunks; put a single one in brackets")
    listed = list(chunks)
    for number, chunk in enumerate(listed):
        if chunk is None or isinstance(chunk, int | str):
            raise UsageError(f"chunk {number} is {type(chunk).__name__}, not bytes or an array")
    return [view_of(chunk) for chunk in listed]


def _capacities_for(sizes: Iterable[int], count: int) -> _Column:
    """Sizes often come from a file, so any number must be safe."""
    try:
        given = [min(operator.index(size), _MOST_BYTES) for size in sizes]
    except TypeError:
        given = [-1]
    if len(given) != count or min(given, default=0) < 0:
        raise UsageError("sizes needs a whole number from 0 up for each chunk")
    return np.array(given, np.int64)


def _is_big_endian(dtype: DTypeLike) -> bool:
    return not str(dtype).startswith("torch.") and np.dtype(dtype).byteorder == ">"


def compress(
    chunks: Iterable[Array], codec: WrittenCodec = "lz4", *, threads: int = 0
) -> list[Array]:
    """Compresses each chunk separately.

    Args:
        chunks: Bytes-like objects or arrays, all with the same dtype and on the same device. Each
            can have up to 16 MiB. An array is compressed as its values in C order, little-endian.
        codec: `"lz4"` for LZ4 blocks, `"snappy"` for raw Snappy streams, or `"ans"` for warppack's
            own entropy-coded format.
        threads: The most CPU threads to use. 0 means one for each core.

    Returns:
        A `uint8` array for each chunk. The arrays are slices of one allocation that is sized for
        incompressible data, so copy them if you want to release the unused memory.

    Raises:
        UsageError: A chunk is too large, or the chunks differ in dtype or device.
    """
    views = _views_of(chunks)
    if not views:
        return []
    if any(view.dtype != views[0].dtype for view in views):
        raise UsageError("the chunks must have one dtype")
    batch = _Batch(views, codec, views[0].dtype, threads)
    capacities = np.array([batch.codec.max_compressed_size(view.extent[1]) for view in views])
    outputs, faults = batch.code(_core.ChunkTask.COMPRESS, capacities, "u8")
    _require_sound(faults, UsageError)
    return outputs


def decompress(
    chunks: Iterable[Array],
    codec: Codec = "lz4",
    *,
    dtype: DTypeLike = "uint8",
    sizes: Sequence[int] | None = None,
    strict: bool = True,
    threads: int = 0,
) -> list[Array]:
    """Decompresses each chunk, and verifies any checksum that it has.

    Args:
        chunks: The compressed chunks, as bytes-like objects or arrays on the same device.
        codec: `"lz4"`, `"ans"`, `"snappy"`, `"zstd"`, `"deflate"`, `"zlib"`, `"gzip"` or
            `"blosc"`.
        dtype: The type of the results. For ANS, pass the dtype that was compressed. For the other
            codecs it must be little-endian; decompress big-endian values as bytes and view those.
        sizes: The largest uncompressed size of each chunk, in bytes. Passing it saves the pass that
            finds the sizes, and limits the memory that untrusted chunks can claim. Without it, each
            chunk can claim up to 16 MiB.
        strict: Whether a bad chunk raises an error. If false, its result is `None`, and the other
            chunks are returned as usual.
        threads: The most CPU threads to use. 0 means one for each core.

    Returns:
        A one-dimensional array of `dtype` for each chunk.

    Raises:
        DataError: `strict` is true, and a chunk is corrupt, is too large, needs a dictionary, or
            does not hold a whole number of elements.
    """
    views = _views_of(chunks)
    capacities = None if sizes is None else _capacities_for(sizes, len(views))
    if codec != "ans" and _is_big_endian(dtype):
        raise UsageError(
            "dtype must be little-endian; decompress big-endian values as bytes, and view those"
        )
    if not views:
        return []
    batch = _Batch(views, codec, dtype_of(dtype), threads)
    if capacities is None:
        capacities = batch.run(_core.ChunkTask.QUERY_SIZES)[0]
    outputs, faults = batch.code(_core.ChunkTask.DECOMPRESS, capacities, dtype_of(dtype))
    if strict:
        _require_sound(faults, DataError)
    return [None if number in faults else output for number, output in enumerate(outputs)]
