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


def _with_empty_batch(table: ArrowStream) -> ArrowStream:
    """pyarrow streams no batch for an empty table, which would drop its dictionaries."""
    pandas, pyarrow = map(sys.modules.get, ("pandas", "pyarrow"))
    if pandas is not None and isinstance(table, pandas.DataFrame) and len(table) == 0:
        pyarrow = importlib.import_module("pyarrow")
        table = pyarrow.Table.from_pandas(table)
    empty: Any = table
    if pyarrow is None or not isinstance(table, pyarrow.Table | pyarrow.RecordBatch) or len(empty):
        return table
    columns = [
        own.combine_chunks() if isinstance(own, pyarrow.ChunkedArray) else own
        for own in empty.columns
    ]
    batch = pyarrow.RecordBatch.from_arrays(columns, schema=empty.schema)
    stream: ArrowStream = pyarrow.RecordBatchReader.from_batches(empty.schema, [batch])
    return stream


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
    """Compress a table and write it to a `.wpk` file.

    The table is read one batch at a time, so a stream can be larger than memory. The write is
    atomic: an existing file is replaced only when the new file is complete.

    Args:
        path: The file to write. An existing file is replaced whole, whatever `name` is.
        table: Any object with `__arrow_c_stream__`, such as a pyarrow `Table` or
            `RecordBatchReader`, or a Polars or pandas `DataFrame`.
        name: The table's name in the file.
        preset: `"fast"`, `"auto"` or `"small"`. All presets are lossless.
        pipelines: A preset or a pipeline string for individual columns, by column name.
        light: Restrict `"auto"` to the lightweight codecs, which decode fastest and which a CUDA
            kernel can read in place.
        group_rows: The maximum number of rows in a row group.
        device: Where to compress: `"cpu"`, `"cuda"` or `"cuda:N"`.
        progress: `True` for a progress bar, or a function that is called with the rows done and
            the total. The total is `None` for a stream of unknown length.

    Raises:
        UnsupportedError: A column has a type that warppack cannot store, such as a union.
        UsageError: `table` is not an Arrow stream, or an option is invalid.
        FileError: The file cannot be written, or the stream fails.
    """
    if not hasattr(table, "__arrow_c_stream__"):
        raise UsageError(f"a {type(table).__name__} is no table: it has no __arrow_c_stream__")
    _refuse_objects(table)
    place = (device_number(device), 0)
    rows = len(table) if progress and isinstance(table, Sized) else None
    stream, lines = _with_empty_batch(table).__arrow_c_stream__(), dict(pipelines or {})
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
    """Decoded rows of a table, in the memory of the device that the scan uses.

    Iterating over a `Scan` yields batches. Pass a batch to an Arrow library to use its columns, for
    example with `pyarrow.record_batch(batch)`.
    """

    def __init__(self, batch: _core.Batch) -> None:
        self._batch = batch

    def __len__(self) -> int:
        """Return the number of rows."""
        return self._batch.rows

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Export the batch in host memory. A batch on a GPU is copied to the host."""
        return self._batch.on_host()

    def __arrow_c_device_array__(
        self, requested_schema: object = None, **_requests: object
    ) -> tuple[object, object]:
        """Export the batch on its own device, without copying its values."""
        return self._batch.in_place()


class Scan:
    """A lazy selection of columns and rows from a stored table, as `scan` and `take` return it.

    Iterate over a scan to get `Batch` objects on its device. To read it all at once, pass it to an
    Arrow library, for example with `pyarrow.table(scan)` or `polars.DataFrame(scan)`. You can read
    a scan more than once.

    Attributes:
        rows: The number of selected rows before the filter is applied.
    """

    def __init__(self, table: _core.OpenTable, device: int, progress: Progress) -> None:
        self._table = table
        self._progress = progress
        self._device = device
        self.rows = table.rows

    @property
    def schema(self) -> Schema:
        """The `pyarrow.Schema` of the selected columns."""
        return importlib.import_module("pyarrow").schema(self)

    def __iter__(self) -> Iterator[Batch]:
        """Decode the selected rows on the scan's device, and yield them in batches."""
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
        """Export the schema of the selected columns."""
        return self._table.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Export the rows as an Arrow stream in host memory. The CPU always decodes it."""
        return self._table.stream(
            Meter(self._progress, self.rows, "row") if self._progress else None
        )

    def to_cudf(self) -> DataFrame:
        """Decode the rows into a `cudf.DataFrame`.

        A scan whose device is the CPU uses the current GPU. This method is written for cuDF 26.10,
        and has never been run with cuDF.
        """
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
    """Open a table in a `.wpk` file to read some or all of its columns and rows.

    Values are decoded when you read the returned scan. The scan keeps the file open, so it is not
    affected if another file replaces the path.

    Args:
        path: The file to read. It must be seekable.
        columns: The names of the columns to read, in the order wanted. Empty means all columns.
        filter: A list of `(column, operator, value)` conditions that must all hold, or a list of
            such lists of which at least one must hold. The operators are `==`, `=`, `!=`, `<`,
            `<=`, `>`, `>=`, `in` and `not in`. A Python float is rounded to the type of a `float16`
            or `float32` column.
        rows: A half-open range `(begin, end)` of row numbers, counted before the filter. `end` may
            be `None` or past the last row.
        name: The table to read. It is required if the file has several tables.
        device: Where iteration decodes the batches: `"cpu"`, `"cuda"` or `"cuda:N"`.
        progress: `True` for a progress bar, or a function that is called with the rows done and
            the total.

    Raises:
        UsageError: The table or a column does not exist, or a filter value does not suit its
            column.
        DataError: The file is damaged. Damage to values is raised when they are read.
    """

    def dtype_of(column: str) -> str:
        return _core.OpenTable(path, name, [column], [], 0, 0, None).first_dtype

    begin, end = _range(rows)
    alternatives = alternatives_of(filter, dtype_of)
    table = _core.OpenTable(path, name, _names(columns), alternatives, begin, end, None)
    return Scan(table, device_number(device), progress)


def take(
    path: PathLike,
    indices: npt.ArrayLike,
    columns: Sequence[str] = (),
    *,
    name: str | None = None,
    device: object = "cpu",
) -> Scan:
    """Select rows of a stored table by row number.

    Reading the returned scan decodes only the tiles that contain those rows.

    Args:
        path: The file to read. It must be seekable.
        indices: Row numbers, counted from 0, in the order wanted. They may repeat.
        columns: The names of the columns to read, in the order wanted. Empty means all columns.
        name: The table to read. It is required if the file has several tables.
        device: Where iteration decodes the batches: `"cpu"`, `"cuda"` or `"cuda:N"`.

    Raises:
        UsageError: An index is negative, past the last row, or not an integer.
    """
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
