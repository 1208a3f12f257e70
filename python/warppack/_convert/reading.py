"""Opening a table of any format, which is told from the file's first bytes."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warppack._convert.options import Options
from warppack._convert.report import Report
from warppack._convert.source import BATCH_BYTES, Source, blamed_on
from warppack._tables import scan
from warppack.errors import DataError


def read_wpk(path: Path, name: str | None) -> Source:
    table = scan(path, name=name)
    return Source(table.schema, map(pa.record_batch, table), table.rows)


def int96_unit(file: pq.ParquetFile) -> str:
    """Spark's timestamps would wrap around in nanoseconds, as with its year 9999."""
    for number in range(len(file.schema)):
        if file.schema.column(number).physical_type != "INT96":
            continue
        for batch in file.reader.iter_batches(1 << 16, range(file.num_row_groups), [number]):
            values = batch.column(0)
            while pa.types.is_nested(values.type):
                values = values.field(0) if pa.types.is_struct(values.type) else values.values
            if (pc.max(pc.abs(values.cast(pa.int64()))).as_py() or 0) >= 2**63 // 1000:
                return "us"
    return "ns"


def read_parquet(opened: pa.NativeFile) -> Source:
    options = {"pre_buffer": False, "buffer_size": 1 << 18, "page_checksum_verification": True}
    unit = int96_unit(pq.ParquetFile(opened, coerce_int96_timestamp_unit="us", **options))
    file = pq.ParquetFile(opened, coerce_int96_timestamp_unit=unit, **options)

    def batches() -> Iterator[pa.RecordBatch]:
        # One group at a time, since pyarrow cannot read nested dictionaries across two.
        for number in range(file.num_row_groups):
            group = file.metadata.row_group(number)
            fitting = group.num_rows * BATCH_BYTES // max(group.total_byte_size, 1)
            yield from file.iter_batches(max(min(fitting, 1 << 15), 1), [number])

    return Source(file.schema_arrow, batches(), file.metadata.num_rows)


def validated(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """pyarrow trusts the offsets in an IPC file."""
    for batch in batches:
        batch.validate(full=True)
        yield batch


def read_arrow_file(opened: pa.NativeFile) -> Source:
    file = pa.ipc.open_file(opened)
    return Source(file.schema, validated(map(file.get_batch, range(file.num_record_batches))))


def read_arrow_stream(opened: pa.NativeFile) -> Source:
    stream = pa.ipc.open_stream(opened)

    def batches() -> Iterator[pa.RecordBatch]:
        yield from validated(stream)
        if opened.read(1):
            raise pa.ArrowInvalid("other bytes follow the end of the Arrow stream")

    return Source(stream.schema, batches())


def read_vortex(path: Path, name: str) -> Source:
    import vortex

    file = vortex.open(str(path.absolute()), without_segment_cache=True)
    if not isinstance(file.dtype, vortex.StructDType):
        raise DataError(f"{name}: it holds one array of {file.dtype}, and no table")
    stream = file.to_arrow()
    return Source(stream.schema, stream, len(file))


def read(path: Path, scratch: Path, given: Options, report: Report) -> Source:
    with blamed_on(given.input_name):
        with path.open("rb") as file:
            start = file.read(8)
        opened = pa.OSFile(os.fsencode(path))
        if start.startswith(b"\x89WPK"):
            return read_wpk(path, given.name)
        if start.startswith(b"PAR1\x15"):
            return read_parquet(opened)
        if start.startswith(b"ARROW1\0"):
            return read_arrow_file(opened)
        if start.startswith(b"\xff\xff\xff\xff"):
            return read_arrow_stream(opened)
        if start.startswith(b"VTXF"):
            return read_vortex(path, given.input_name)

        from warppack._convert.csv_table import read_csv

        return read_csv(path, scratch, given, report)
