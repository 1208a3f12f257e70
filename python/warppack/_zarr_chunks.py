"""Finding a Zarr array's chunks: as files in a local store, and fetched from any other."""

import asyncio
import itertools
import math
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import zarr
from numcodecs import get_codec
from numpy.typing import NDArray
from zarr.abc.store import ByteRequest, RangeByteRequest, SuffixByteRequest
from zarr.core.buffer.cpu import buffer_prototype
from zarr.core.sync import sync
from zarr.storage import LocalStore

from warppack import _core
from warppack._chunk_grid import (
    ABSENT,
    OFFSET,
    SIZE,
    SOURCE,
    Grid,
    Places,
    Plan,
    Run,
    Table,
    c_strides,
    combinations,
    run_length,
)
from warppack._views import Array
from warppack._zarr_layout import ForeignCodecError, Sharding, layout_of
from warppack.errors import DataError, file_error

Bytes: TypeAlias = NDArray[np.uint8]
Item = TypeVar("Item")
Made = TypeVar("Made")

ENTRY_BYTES = 16
CHECKSUM_BYTES = 4
MOST_OFFSET = 1 << 62
MOST_REQUEST_BYTES = 16 << 20  # Neighbours in a shard share a request, up to this.


def plan_of(array: Array, axes: list[range]) -> Plan | None:
    config = getattr(array, "config", None)
    if not getattr(config, "read_missing_chunks", True):
        return None
    try:
        layout, sharding = layout_of(array)
    except ForeignCodecError:
        return None
    grid, store = Grid(array.shape, layout.chunk, axes), Store(array)
    length = run_length(layout, store.prefix is not None)
    if sharding is None:
        plain, batches = PlainChunks(store, grid), combinations(grid.touched, length)
        return Plan(layout, store.runs(batches, plain.in_files, plain.fetched))
    shards = Shards(store, grid, layout, sharding)
    return Plan(layout, store.runs(shards.batches(length), shards.in_files, shards.fetched))


class Store:
    def __init__(self, array: Array) -> None:
        self._path = array.store_path
        self.key_of: Callable[[tuple[int, ...]], str] = array.metadata.encode_chunk_key
        # A subclass may change what it reads.
        is_local = type(self._path.store) is LocalStore
        self.prefix = f"{self._path.store.root / self._path.path}/" if is_local else None
        self._turns = asyncio.Semaphore(zarr.config.get("async.concurrency") or 1 << 30)

    async def get(self, key: str, part: ByteRequest | None = None) -> Bytes | None:
        async with self._turns:
            found = await (self._path / key).get(buffer_prototype, part)
        return None if found is None else np.ascontiguousarray(found.as_numpy_array())

    def runs(
        self,
        batches: Iterator[Item],
        in_files: Callable[[Item], Run],
        fetched: Callable[[Item], Coroutine[None, None, Run]],
    ) -> Iterator[Run]:
        """The next batch is fetched while one is decoded."""
        if self.prefix is not None:
            yield from map(in_files, batches)
            return

        def fetch(batch: Item) -> Run:
            return sync(fetched(batch), timeout=zarr.config.get("async.timeout"))

        waiter = ThreadPoolExecutor(1)
        try:
            coming = waiter.submit(fetch, next(batches))
            for batch in batches:
                run = result_of(coming)
                coming = waiter.submit(fetch, batch)
                yield run
            yield result_of(coming)
        finally:
            waiter.shutdown(wait=False)


def result_of(coming: Future[Made]) -> Made:
    """A wait without a timeout misses Ctrl-C if another thread gets the signal."""
    while not coming.done():
        wait([coming], timeout=0.1)
    return coming.result()


async def gathered(calls: Iterable[Awaitable[Made]]) -> list[Made]:
    """A failure cancels the others."""
    tasks = [asyncio.ensure_future(own) for own in calls]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


class PlainChunks:
    def __init__(self, store: Store, grid: Grid) -> None:
        self._store, self._grid = store, grid

    def _keys(self, positions: Places) -> list[str]:
        return list(map(self._store.key_of, map(tuple, positions.tolist())))

    def in_files(self, positions: Places) -> Run:
        return Run(self._grid.table_of(positions), self._store.prefix or "", self._keys(positions))

    async def fetched(self, positions: Places) -> Run:
        found = await gathered(map(self._store.get, self._keys(positions)))
        return self._grid.run_of(positions, found)


class Visit(NamedTuple):
    """Some chunks of one shard."""

    key: str
    positions: Places


class Shards:
    def __init__(
        self, store: Store, grid: Grid, layout: _core.ChunkLayout, sharding: Sharding
    ) -> None:
        self._store, self._grid, self._layout, self._sharding = store, grid, layout, sharding
        self._entries_bytes = math.prod(sharding.counts) * ENTRY_BYTES
        self._index_bytes = self._entries_bytes + CHECKSUM_BYTES * sharding.has_checksum
        self._checksum = get_codec({"id": "crc32c"}) if sharding.has_checksum else None
        self._strides = c_strides(sharding.counts)

    def batches(self, length: int) -> Iterator[list[Visit]]:
        by_shard = [
            np.split(own, np.flatnonzero(np.diff(own // count)) + 1)
            for own, count in zip(self._grid.touched, self._sharding.counts, strict=True)
        ]
        batch: list[Visit] = []
        chunks = 0
        for along in itertools.product(*by_shard):
            for positions in combinations(along, length):
                if chunks + len(positions) > length:
                    yield batch
                    batch, chunks = [], 0
                shard = positions[0] // np.array(self._sharding.counts, np.int64)
                batch.append(Visit(self._store.key_of(tuple(shard.tolist())), positions))
                chunks += len(positions)
        yield batch

    def _table_of(self, visit: Visit, index: Bytes | None) -> Table:
        """Its chunks have the source 0, or are absent."""
        table = self._grid.table_of(visit.positions)
        table[:, SOURCE] = ABSENT
        if index is None:
            return table
        name = f'{self._layout.name}: the index of the shard "{visit.key}"'
        if len(index) != self._index_bytes:
            raise DataError(f"{name} is cut short")
        if self._checksum is not None:
            try:
                self._checksum.decode(index)
            except RuntimeError:
                raise DataError(f"{name} fails its checksum") from None
        entries = index[: self._entries_bytes].view(self._sharding.entry_type).reshape(-1, 2)
        inside = visit.positions % np.array(self._sharding.counts, np.int64)
        table[:, [OFFSET, SIZE]] = entries[inside @ self._strides]
        offsets, sizes = table[:, OFFSET], table[:, SIZE]
        is_present = (offsets != ABSENT) | (sizes != ABSENT)
        is_wrong = is_present & ((offsets > MOST_OFFSET) | (sizes > self._layout.most_stored_bytes))
        if is_wrong.any():
            position = ", ".join(map(str, visit.positions[is_wrong.argmax()]))
            raise DataError(f"{name} has a damaged entry for chunk ({position})")
        table[is_present, SOURCE] = 0
        return table

    def _index_in_file(self, path: str) -> Bytes | None:
        try:
            with Path(path).open("rb") as file:
                if not self._sharding.is_at_start:
                    file.seek(max(file.seek(0, os.SEEK_END) - self._index_bytes, 0))
                return np.frombuffer(file.read(self._index_bytes), np.uint8)
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return None
        except OSError as cause:
            raise file_error(cause.errno or 0, cause.strerror or "", path) from None

    def in_files(self, visits: list[Visit]) -> Run:
        prefix = self._store.prefix or ""
        tables = [self._table_of(own, self._index_in_file(prefix + own.key)) for own in visits]
        return Run(joined(tables, [1] * len(tables)), prefix, [own.key for own in visits])

    async def fetched(self, visits: list[Visit]) -> Run:
        tables, buffers = zip(*await gathered(map(self._fetched_visit, visits)), strict=True)
        table = joined(tables, [len(own) for own in buffers])
        return Run(table, buffers=list(itertools.chain(*buffers)))

    async def _fetched_visit(self, visit: Visit) -> tuple[Table, list[Bytes]]:
        size = self._index_bytes
        part = RangeByteRequest(0, size) if self._sharding.is_at_start else SuffixByteRequest(size)
        table = self._table_of(visit, await self._store.get(visit.key, part))
        table = table[np.argsort(table[:, OFFSET], kind="stable")]
        ranges: list[list[int]] = []
        for row in table[: np.count_nonzero(table[:, SOURCE] != ABSENT)]:
            start, end = int(row[OFFSET]), int(row[OFFSET] + row[SIZE])
            if not ranges or start != ranges[-1][1] or end - ranges[-1][0] > MOST_REQUEST_BYTES:
                ranges.append([start, end])
            ranges[-1][1] = end
            row[SOURCE], row[OFFSET] = len(ranges) - 1, start - ranges[-1][0]
        found = await gathered(self._store.get(visit.key, RangeByteRequest(*own)) for own in ranges)
        return table, [np.empty(0, np.uint8) if own is None else own for own in found]


def joined(tables: Sequence[Table], source_counts: Sequence[int]) -> Table:
    """Each table has counted its sources from 0."""
    table = np.concatenate(tables)
    firsts = np.cumsum([0, *source_counts[:-1]]).astype(np.uint64)
    is_present = table[:, SOURCE] != ABSENT
    table[is_present, SOURCE] += np.repeat(firsts, [len(own) for own in tables])[is_present]
    return table
