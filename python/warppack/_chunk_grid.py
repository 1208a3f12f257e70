"""The chunks of a store that a selection touches, and tables of where they lie."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from warppack import _core

Places: TypeAlias = NDArray[np.int64]
Table: TypeAlias = NDArray[np.uint64]

# The columns of a table, which has a row for each chunk.
NUMBER, SOURCE, OFFSET, SIZE, SKIPPED = range(5)
ABSENT = WHOLE = np.uint64(2**64 - 1)

MOST_RUN_CHUNKS = 16384
MOST_RUN_BYTES = 256 << 20  # Of chunks that pass through Python.


class Run(NamedTuple):
    """The chunks of one call. Their sources are the files `prefix + key`, or `buffers`."""

    table: Table
    prefix: str = ""
    keys: Sequence[str] = ()
    buffers: Sequence[NDArray[np.uint8]] = ()


class Plan(NamedTuple):
    layout: _core.ChunkLayout
    runs: Iterator[Run]


def run_length(layout: _core.ChunkLayout, is_in_files: bool) -> int:
    most = MOST_RUN_CHUNKS if is_in_files else MOST_RUN_BYTES // layout.chunk_bytes
    return min(max(most, 1), MOST_RUN_CHUNKS)


def combinations(along: Sequence[Places], most: int) -> Iterator[Places]:
    """Every choice of one value for each axis, as rows in C order, `most` at a time."""
    total = math.prod(map(len, along))
    for first in range(0, total, most):
        rest = np.arange(first, min(first + most, total))
        rows = np.empty((len(rest), len(along)), np.int64)
        for axis in reversed(range(len(along))):
            rest, place = np.divmod(rest, len(along[axis]))
            rows[:, axis] = along[axis][place]
        yield rows


def c_strides(shape: Sequence[int]) -> Places:
    return np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)


class Grid:
    """A chunk's position counts chunks along each axis. No range of `axes` is empty."""

    def __init__(self, shape: Sequence[int], chunk: Sequence[int], axes: Sequence[range]) -> None:
        self.chunk = np.array(chunk, np.int64)
        self.counts = [-(-extent // side) for extent, side in zip(shape, chunk, strict=True)]
        self.touched: list[Places] = [
            np.arange(own[0] // side, own[-1] // side + 1)
            if own.step <= side or len(own) == 1
            else np.arange(own[0], own[-1] + 1, own.step) // side
            for own, side in zip(axes, chunk, strict=True)
        ]
        self._strides = c_strides(self.counts)

    def numbers_of(self, positions: Places) -> Places:
        return positions @ self._strides

    def table_of(self, positions: Places) -> Table:
        """In which each chunk is all of the source that has its row's number."""
        table = np.zeros((len(positions), SKIPPED + 1), np.uint64)
        table[:, NUMBER] = self.numbers_of(positions)
        table[:, SOURCE] = np.arange(len(positions))
        table[:, SIZE] = WHOLE
        return table

    def run_of(self, positions: Places, fetched: Sequence[NDArray[np.uint8] | None]) -> Run:
        """From each chunk's bytes, or None if it is absent."""
        table = self.table_of(positions)
        table[[own is None for own in fetched], SOURCE] = ABSENT
        nothing = np.empty(0, np.uint8)
        return Run(table, buffers=[nothing if own is None else own for own in fetched])
