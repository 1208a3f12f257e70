"""Many raw chunks in one call: LZ4, ANS and Snappy, and for reading Zstd, Deflate and Blosc.

Chunks are bytes or arrays, all on one device. The results lie there too, as slices of one array.
"""

import math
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
_OK, _MALFORMED = 0, 1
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
    ) -> tuple[list[Array], _Column]:
        """Returns each chunk's output and status."""
        width = element_named(dtype).size
        step = math.lcm(_ALIGNMENT, width)
        spans = -(-capacities // step) * step
        starts = np.cumsum(spans) - spans
        room = self._first.new([(int(spans.sum()) + step) // width], dtype)
        self._table[2:4] = room.address + starts, capacities
        sizes, statuses = self.run(task)
        statuses[(statuses == _OK) & (sizes % width != 0)] = _MALFORMED
        whole = room.result()
        places = zip(starts.tolist(), (sizes // width).tolist(), strict=True)
        if isinstance(whole, DeviceArray):
            return [room.part(start, [count]).result() for start, count in places], statuses
        return [whole[start // width : start // width + count] for start, count in places], statuses


def _require_sound(statuses: _Column, kind: type[Exception]) -> None:
    for number in np.flatnonzero(statuses):
        raise kind(f"chunk {number} {_core.explain_chunk_status(int(statuses[number]))}")


def compress(
    chunks: Iterable[Array], codec: WrittenCodec = "lz4", *, threads: int = 0
) -> list[Array]:
    """Returns each chunk's bytes. The chunks have one dtype, and up to 16 MiB each."""
    views = [view_of(chunk) for chunk in chunks]
    if not views:
        return []
    if any(view.dtype != views[0].dtype for view in views):
        raise UsageError("the chunks must have one dtype")
    batch = _Batch(views, codec, views[0].dtype, threads)
    capacities = np.array([batch.codec.max_compressed_size(view.extent[1]) for view in views])
    outputs, statuses = batch.code(_core.ChunkTask.COMPRESS, capacities, "u8")
    _require_sound(statuses, UsageError)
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
    """Returns each chunk as a flat array of `dtype`, which for ANS must be what was compressed.

    `sizes`, the most bytes that each may have, spares a pass. A bad chunk raises, or without
    `strict` gives None and leaves the others alone.
    """
    views = [view_of(chunk) for chunk in chunks]
    if sizes is not None and (len(sizes) != len(views) or min(sizes, default=0) < 0):
        raise UsageError("sizes needs a number from 0 up for each chunk")
    if not views:
        return []
    batch = _Batch(views, codec, dtype_of(dtype), threads)
    capacities = (
        batch.run(_core.ChunkTask.QUERY_SIZES)[0] if sizes is None else np.array(sizes, int)
    )
    outputs, statuses = batch.code(_core.ChunkTask.DECOMPRESS, capacities, dtype_of(dtype))
    if strict:
        _require_sound(statuses, DataError)
    return [None if status else output for output, status in zip(outputs, statuses, strict=True)]
