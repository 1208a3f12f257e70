"""Tables in .wpk files, from and to anything with Arrow's PyCapsule interface."""

import contextlib
import importlib
import re
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any, Protocol, TypeAlias

from warppack import _core
from warppack._frame import PathLike
from warppack._progress import Meter, Progress
from warppack._views import HOST, device_number
from warppack._writing import writing
from warppack.errors import FileError, UsageError

DataFrame: TypeAlias = Any


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


def write_table(
    path: PathLike,
    table: ArrowStream,
    *,
    name: str = "table",
    preset: str = "auto",
    pipelines: Mapping[str, str] | None = None,
    group_rows: int = 1 << 20,
    device: object = "cpu",
    progress: Progress = None,
) -> None:
    """Compresses a table of pyarrow, Polars or pandas on `device`, a batch at a time.

    `pipelines` gives single columns a preset or a line, and `progress` counts rows. The file
    appears whole or not at all.
    """
    if not hasattr(table, "__arrow_c_stream__"):
        raise UsageError(f"a {type(table).__name__} is no table: it has no __arrow_c_stream__")
    place = (device_number(device), 0)
    rows = len(table) if progress and isinstance(table, Sized) else None
    stream, lines = table.__arrow_c_stream__(), dict(pipelines or {})
    with contextlib.closing(Meter(progress, rows, "row")) as meter, writing(path) as writer:
        meter(0)
        try:
            _core.write_table(
                writer, name, stream, preset, lines, group_rows, meter if progress else None, place
            )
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
    """Some columns of a stored table. Iterate for batches, or give it whole to an Arrow library."""

    def __init__(self, table: _core.OpenTable, device: int, progress: Progress) -> None:
        self._table = table
        self._progress = progress
        self._device = device
        self.rows = table.rows

    def __iter__(self) -> Iterator[Batch]:
        batches = _core.Scan(self._table, (self._device, 0))
        meter, done = Meter(self._progress, self.rows, "row"), 0

        def counted(batch: _core.Batch) -> Batch:
            nonlocal done
            done += batch.rows
            meter(done)
            return Batch(batch)

        return map(counted, iter(batches.next, None))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """This interface is for host memory, so the CPU decodes."""
        return self._table.stream(
            Meter(self._progress, self.rows, "row") if self._progress else None
        )

    def to_cudf(self) -> DataFrame:
        """A `cudf.DataFrame`, decoded on the scan's GPU, or else on the current one."""
        cudf, pylibcudf, arrow = map(importlib.import_module, ("cudf", "pylibcudf", "pyarrow"))
        schema = arrow.RecordBatchReader.from_stream(Scan(self._table, HOST, None)).schema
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


def scan(
    path: PathLike,
    columns: Sequence[str] = (),
    *,
    name: str | None = None,
    device: object = "cpu",
    progress: Progress = None,
) -> Scan:
    """Reads only `columns`, or else all, of the file's first table or the one called `name`.

    The scan keeps the file open, so it reads the same table if the path comes to name another.
    """
    wanted = [columns] if isinstance(columns, str) else columns
    return Scan(_core.OpenTable(path, name, list(wanted)), device_number(device), progress)
