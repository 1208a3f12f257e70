"""Tables in .wpk files, from and to anything with Arrow's PyCapsule interface."""

import contextlib
import importlib
import operator
import re
import sys
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from warppack import _core
from warppack._filters import Filter, alternatives_of
from warppack._frame import PathLike
from warppack._progress import Meter, Progress
from warppack._views import HOST, device_number
from warppack._writing import writing
from warppack.errors import FileError, UnsupportedError, UsageError

DataFrame: TypeAlias = Any
Schema: TypeAlias = Any

_NO_END = 2**64 - 1


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


def _refuse_objects(table: object) -> None:
    """Polars hands over the addresses of Python objects as if they were bytes."""
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(table, polars.DataFrame):
        for name, kind in table.schema.items():
            if kind == polars.Object:
                raise UnsupportedError(f'column "{name}" holds Python objects; convert them first')


def write_table(
    path: PathLike,
    table: ArrowStream,
    *,
    name: str = "table",
    preset: str = "auto",
    pipelines: Mapping[str, str] | None = None,
    light: bool = False,
    group_rows: int = 1 << 20,
    device: object = "cpu",
    progress: Progress = None,
) -> None:
    """Compresses a table of pyarrow, Polars or pandas on `device`, a batch at a time.

    `pipelines` gives single columns a preset or a line, and `progress` counts rows. With `light`,
    `auto` keeps to the codecs that a CUDA kernel can read in place. The file appears whole or not
    at all.
    """
    if not hasattr(table, "__arrow_c_stream__"):
        raise UsageError(f"a {type(table).__name__} is no table: it has no __arrow_c_stream__")
    _refuse_objects(table)
    place = (device_number(device), 0)
    rows = len(table) if progress and isinstance(table, Sized) else None
    stream, lines = table.__arrow_c_stream__(), dict(pipelines or {})
    with contextlib.closing(Meter(progress, rows, "row")) as meter, writing(path) as writer:
        meter(0)
        try:
            report = meter if progress else None
            _core.write_table(writer, name, stream, preset, lines, light, group_rows, report, place)
        except FileError as failure:
            # Of what a source in Python raises, Arrow passes on only the text.
            if re.search(r"source failed: .*\bKeyboardInterrupt\b", str(failure), re.DOTALL):
                raise KeyboardInterrupt from None
            raise


class Batch:
    """A decoded row group, on the device that it was scanned to."""

    def __init__(self, batch: _core.Batch) -> None:
        self._batch = batch

    def __len__(self) -> int:
        return self._batch.rows

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """From a GPU, this copies."""
        return self._batch.on_host()

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **_requests: object
    ) -> tuple[object, object]:
        return self._batch.in_place()


class Scan:
    """A part of a stored table. Iterate for batches, or give it whole to an Arrow library.

    `rows` is how many it goes through, whether they pass its filter or not.
    """

    def __init__(self, table: _core.OpenTable, device: int, progress: Progress) -> None:
        self._table = table
        self._progress = progress
        self._device = device
        self.rows = table.rows

    @property
    def schema(self) -> Schema:
        """A `pyarrow.Schema` of the chosen columns."""
        return importlib.import_module("pyarrow").schema(self)

    def __iter__(self) -> Iterator[Batch]:
        batches = _core.Scan(self._table, (self._device, 0))
        meter = Meter(self._progress, self.rows, "row")

        def next_batch() -> Batch | None:
            before = batches.rows_done
            batch = batches.next()
            if batches.rows_done != before:
                meter(batches.rows_done)
            return None if batch is None else Batch(batch)

        return iter(next_batch, None)

    def __arrow_c_schema__(self) -> object:
        return self._table.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """This interface is for host memory, so the CPU decodes."""
        return self._table.stream(
            Meter(self._progress, self.rows, "row") if self._progress else None
        )

    def to_cudf(self) -> DataFrame:
        """A `cudf.DataFrame`, decoded on the scan's GPU, or else on the current one."""
        cudf, pylibcudf = map(importlib.import_module, ("cudf", "pylibcudf"))
        schema = self.schema
        device = device_number("cuda") if self._device == HOST else self._device
        labels = {"columns": schema.names, "index": None}
        on_gpu = Scan(self._table, device, self._progress)
        parts = [
            cudf.DataFrame.from_pylibcudf(pylibcudf.Table.from_arrow(batch), labels)
            for batch in on_gpu
        ]
        if not parts:
            return cudf.DataFrame.from_arrow(schema.empty_table())
        return cudf.concat(parts, ignore_index=True)


def _names(columns: Sequence[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def _range(rows: tuple[int, int | None] | None) -> tuple[int, int]:
    try:
        first, last = (0, None) if rows is None else rows
        begin, end = operator.index(first), _NO_END if last is None else operator.index(last)
    except (TypeError, ValueError):
        raise UsageError(f"rows is a pair of integers (begin, end), not {rows!r}") from None
    if not 0 <= begin <= end:
        raise UsageError(f"rows cannot begin at {first} and end at {last}")
    return min(begin, _NO_END), min(end, _NO_END)


def scan(
    path: PathLike,
    columns: Sequence[str] = (),
    *,
    filter: Filter | None = None,
    rows: tuple[int, int | None] | None = None,
    name: str | None = None,
    device: object = "cpu",
    progress: Progress = None,
) -> Scan:
    """Reads only `columns`, or else all, of the file's first table or the one called `name`.

    `rows=(begin, end)` keeps to that range of the table. `filter` is a list of
    `(column, operator, value)` that must all hold, or a list of such lists of which one must.

    The scan keeps the file open, so it reads the same table if the path comes to name another.
    """
    begin, end = _range(rows)
    table = _core.OpenTable(path, name, _names(columns), alternatives_of(filter), begin, end, None)
    return Scan(table, device_number(device), progress)


def take(
    path: PathLike,
    indices: npt.ArrayLike,
    columns: Sequence[str] = (),
    *,
    name: str | None = None,
    device: object = "cpu",
) -> Scan:
    """The rows of these numbers, in this order. It decodes only the tiles that they need."""
    numbers = np.asarray(indices)
    if numbers.ndim != 1 or (numbers.size != 0 and numbers.dtype.kind not in "iu"):
        raise UsageError(
            f"indices are a list of integers, not {numbers.dtype} of shape {numbers.shape}"
        )
    if numbers.size != 0 and numbers.min() < 0:
        raise UsageError(f"no row {numbers.min()}; rows count from 0")
    listed = numbers.astype(np.uint64).tobytes()
    table = _core.OpenTable(path, name, _names(columns), [], 0, _NO_END, listed)
    return Scan(table, device_number(device), None)
