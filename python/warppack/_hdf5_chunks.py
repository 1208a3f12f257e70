"""Finding an HDF5 dataset's chunks, if warppack can decode them."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from h5py import h5d, h5t, h5z

from warppack import _core
from warppack._chunk_grid import (
    ABSENT,
    MOST_RUN_CHUNKS,
    NUMBER,
    OFFSET,
    SIZE,
    SKIPPED,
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
from warppack._store_reading import shown, swap_filters

FILTER_ID = 57488

PIECE_BYTES = 256 << 10  # A contiguous dataset is read as chunks of this size.
MOST_LOOKUPS = 16  # Looking one chunk up may walk the whole index, so more are found in one walk.
# Earlier releases may leave a user block out of a chunk's address.
COUNTS_USER_BLOCKS = h5py.version.hdf5_version_tuple >= (1, 14, 6)


def plan_of(dataset: h5py.Dataset, axes: list[range]) -> Plan | None:
    dtype, settings = dataset.dtype, dataset.id.get_create_plist()
    # HDF5 converts any other type as it reads.
    if dtype.kind not in "biufc" or dataset.id.get_type() != h5t.py_create(dtype, logical=True):
        return None
    swaps = [] if dtype.isnative else swap_filters(dtype)
    if settings.get_layout() == h5d.CHUNKED:
        filters = [filter_of(dataset, settings, own) for own in range(settings.get_nfilters())]
        known = [own for own in filters if own is not None]
        return chunked_plan(dataset, axes, swaps, known) if known == filters else None
    if settings.get_layout() == h5d.CONTIGUOUS and not settings.get_external_count():
        return contiguous_plan(dataset, axes, swaps)
    return None


def filter_of(
    dataset: h5py.Dataset, settings: h5py.h5p.PropDCID, number: int
) -> _core.Filter | None:
    code, _, values, _ = settings.get_filter(number)
    if code == h5z.FILTER_SHUFFLE and len(values) == 1 and values[0]:
        return _core.Filter("shuffle", values[0])
    if code == FILTER_ID and dataset.dtype.isnative:
        return _core.Filter("frame")
    name = {h5z.FILTER_DEFLATE: "zlib", h5z.FILTER_FLETCHER32: "fletcher32"}.get(code)
    return None if name is None else _core.Filter(name)


def path_of(file: h5py.File) -> str | None:
    """One that leads to the open file itself, which may have been renamed or replaced."""
    # HDF5 may be holding writes back, and flushing those during a visit breaks the open file.
    if file.driver != "sec2" or file.mode != "r":
        return None
    handle = file.id.get_vfd_handle()
    for path in (f"/dev/fd/{handle}", file.filename):
        with contextlib.suppress(OSError), Path(path).open("rb") as opened:
            if os.path.sameopenfile(opened.fileno(), handle):
                return str(path)
    return None


def layout_of(
    dataset: h5py.Dataset, chunk: list[int], fill: bytes, filters: list[_core.Filter]
) -> _core.ChunkLayout:
    name = shown(f'{dataset.file.filename}: "{dataset.name}"')
    clips = dataset.chunks is None
    return _core.ChunkLayout(name, dataset.shape, chunk, range(len(chunk)), fill, filters, clips)


def contiguous_plan(
    dataset: h5py.Dataset, axes: list[range], swaps: list[_core.Filter]
) -> Plan | None:
    path, size = path_of(dataset.file), dataset.dtype.itemsize
    if path is None or dataset.id.get_storage_size() != dataset.nbytes:
        return None
    chunk: list[int] = []
    for extent in reversed(dataset.shape):
        is_whole = chunk == list(dataset.shape[dataset.ndim - len(chunk) :])
        chunk.insert(0, min(extent, PIECE_BYTES // size // math.prod(chunk)) if is_whole else 1)
    layout = layout_of(dataset, chunk, bytes(size), swaps)
    if not layout.is_readable:
        return None

    def runs() -> Iterator[Run]:
        grid = Grid(dataset.shape, chunk, axes)
        for positions in combinations(grid.touched, MOST_RUN_CHUNKS):
            table, starts = grid.table_of(positions), positions * grid.chunk
            table[:, SOURCE] = 0
            table[:, OFFSET] = dataset.id.get_offset() + starts @ c_strides(dataset.shape) * size
            table[:, SIZE] = np.minimum(grid.chunk, dataset.shape - starts).prod(1, np.int64) * size
            yield Run(table, path, [""])

    return Plan(layout, runs())


def chunked_plan(
    dataset: h5py.Dataset, axes: list[range], swaps: list[_core.Filter], filters: list[_core.Filter]
) -> Plan | None:
    chunk, fill = list(dataset.chunks), bytes(dataset.dtype.itemsize)
    layout = layout_of(dataset, chunk, fill, swaps + filters)
    # In its newer formats, HDF5 lists such a dataset's chunks at the wrong positions.
    grows_sideways = dataset.maxshape.count(None) == 1 and dataset.maxshape[0] is not None
    if grows_sideways or not layout.is_readable:
        return None
    grid = Grid(dataset.shape, chunk, axes)
    index = ChunkIndex(dataset, grid)
    if index.may_have_unfiltered_edges(layout.chunk_bytes, len(filters)):
        return None
    if (absent := index.first_absent()) is not None:
        # What HDF5 gives there depends on the fill time too.
        value = np.array(dataset[tuple(absent.tolist())], dataset.dtype.newbyteorder("="))
        layout = layout_of(dataset, chunk, value.tobytes(), swaps + filters)
    path = path_of(dataset.file) if COUNTS_USER_BLOCKS or not dataset.file.userblock_size else None

    def runs() -> Iterator[Run]:
        for positions in combinations(grid.touched, run_length(layout, path is not None)):
            table = index.table_of(positions)
            table[:, SKIPPED] <<= np.uint64(len(swaps))
            if path is not None:
                yield Run(table, path, [""])
                continue
            rows = np.flatnonzero(table[:, SOURCE] != ABSENT)
            starts = (positions[rows] * grid.chunk).tolist()
            table[rows, SOURCE], table[:, OFFSET] = np.arange(len(rows)), 0
            fetched = (dataset.id.read_direct_chunk(tuple(own))[1] for own in starts)
            yield Run(table, buffers=[np.frombuffer(own, np.uint8) for own in fetched])

    return Plan(layout, runs())


class ChunkIndex:
    """HDF5's entries for the chunks that a selection touches."""

    def __init__(self, dataset: h5py.Dataset, grid: Grid) -> None:
        self._grid, self._shape = grid, np.array(dataset.shape)
        self._touched_count = math.prod(map(len, grid.touched))
        self._pending: list[h5d.StoreInfo] = []
        self._parts: list[Table] = []
        if self._touched_count > MOST_LOOKUPS and hasattr(dataset.id, "chunk_iter"):
            dataset.id.chunk_iter(self._add)
        else:
            for positions in combinations(grid.touched, MOST_RUN_CHUNKS):
                for start in map(tuple, (positions * grid.chunk).tolist()):
                    found = dataset.id.get_chunk_info_by_coord(start)
                    if found.byte_offset is not None:
                        self._add(found._replace(chunk_offset=start))
        self._keep_touched()
        table = np.concatenate(self._parts)
        self._table = table[np.argsort(table[:, NUMBER])]

    def _add(self, entry: h5d.StoreInfo) -> None:
        self._pending.append(entry)
        if len(self._pending) == MOST_RUN_CHUNKS:
            self._keep_touched()

    def _keep_touched(self) -> None:
        entries, self._pending = self._pending, []
        starts = np.array([own.chunk_offset for own in entries], np.uint64).astype(np.int64)
        positions = starts.reshape(-1, len(self._shape)) // self._grid.chunk
        table = self._grid.table_of(positions)
        table[:, SOURCE] = 0
        table[:, OFFSET] = [own.byte_offset for own in entries]
        table[:, SIZE] = [own.size for own in entries]
        table[:, SKIPPED] = [own.filter_mask for own in entries]
        is_touched = np.all(list(map(np.isin, positions.T, self._grid.touched)), axis=0)
        self._parts.append(table[is_touched])

    def table_of(self, positions: Places) -> Table:
        table, known = self._grid.table_of(positions), self._table[:, NUMBER]
        table[:, SOURCE] = ABSENT
        if len(known):
            rows = np.searchsorted(known, table[:, NUMBER]).clip(max=len(known) - 1)
            is_present = known[rows] == table[:, NUMBER]
            table[is_present] = self._table[rows[is_present]]
        return table

    def first_absent(self) -> Places | None:
        """The indices of its first element."""
        if len(self._table) < self._touched_count:
            for positions in combinations(self._grid.touched, MOST_RUN_CHUNKS):
                for position in positions[self.table_of(positions)[:, SOURCE] == ABSENT]:
                    start: Places = position * self._grid.chunk
                    return start
        return None

    def may_have_unfiltered_edges(self, chunk_bytes: int, filter_count: int) -> bool:
        """A writer can ask for those, which neither their masks nor h5py tell."""
        table, every_filter = self._table, np.uint64(2**filter_count - 1)
        is_filtered = table[:, SKIPPED] & every_filter != every_filter
        numbers = table[is_filtered & (table[:, SIZE] == chunk_bytes), NUMBER].astype(np.int64)
        positions = np.stack(np.unravel_index(numbers, self._grid.counts), axis=1)
        return bool(((positions + 1) * self._grid.chunk > self._shape).any())
