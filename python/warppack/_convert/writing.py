"""Writing a table in each format."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from warppack._convert.options import Options
from warppack._convert.report import Report
from warppack._convert.source import BATCH_BYTES, Source, blamed_on
from warppack._tables import write_table
from warppack.errors import DataError, UnsupportedError

Writer = Callable[[pa.RecordBatchReader, BinaryIO, Options], None]


def may_outgrow_codes(earlier: pa.Array, column: pa.Array) -> bool:
    """A row group has one dictionary, and no reader takes one that its codes cannot count."""
    if not re.search(r"indices=u?int(8|16)", str(column.type)):
        return False
    is_flat = pa.types.is_dictionary(column.type)
    return not (is_flat and column.dictionary.equals(earlier.dictionary))


def write_parquet(stream: pa.RecordBatchReader, file: BinaryIO, _given: Options) -> None:
    """Each call of the writer makes a row group, so small batches are joined."""
    with pq.ParquetWriter(file, stream.schema, compression="zstd") as writer:
        waiting: list[pa.RecordBatch] = []
        size = 0
        for batch in stream:
            if size >= 2 * BATCH_BYTES or (
                waiting and any(map(may_outgrow_codes, waiting[-1].columns, batch.columns))
            ):
                writer.write_table(pa.Table.from_batches(waiting))
                waiting, size = [], 0
            waiting.append(batch)
            size += batch.nbytes + 1024 * batch.num_columns
        writer.write_table(pa.Table.from_batches(waiting, stream.schema))


def write_arrow_stream(stream: pa.RecordBatchReader, file: BinaryIO, _given: Options) -> None:
    with pa.ipc.new_stream(file, stream.schema) as writer:
        for batch in stream:
            writer.write(batch)


def extending(dictionary: pa.Array, column: pa.DictionaryArray) -> pa.DictionaryArray:
    """The same values, with a dictionary that starts as `dictionary` does."""
    if column.dictionary.equals(dictionary):
        return column
    is_new = pc.invert(pc.is_in(column.dictionary, dictionary))
    grown = pa.concat_arrays([dictionary, column.dictionary.filter(is_new)])
    codes = pc.index_in(column.dictionary, grown).take(column.indices).cast(column.type.index_type)
    return pa.DictionaryArray.from_arrays(codes, grown, ordered=column.type.ordered)


def write_arrow_file(stream: pa.RecordBatchReader, file: BinaryIO, given: Options) -> None:
    """In a file, unlike a stream, a column's dictionary may only grow."""
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    dictionaries: dict[int, pa.Array] = {}
    with pa.ipc.new_file(file, stream.schema, options=options) as writer:
        for batch in stream:
            try:
                for number, column in enumerate(batch.columns):
                    if pa.types.is_dictionary(column.type):
                        grown = extending(dictionaries.get(number, column.dictionary), column)
                        dictionaries[number] = grown.dictionary
                        batch = batch.set_column(number, batch.field(number), grown)
                writer.write(batch)
            except pa.ArrowInvalid as failure:
                raise DataError(
                    f"{given.output_name}: the dictionaries of the batches do not join into one, "
                    "as an Arrow file needs; write an .arrows stream"
                ) from failure


def write_vortex(stream: pa.RecordBatchReader, file: BinaryIO, _given: Options) -> None:
    import vortex

    vortex.io.write_to(stream, file)


def type_in_csv(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return type_in_csv(kind.value_type)
    if kind in (pa.string_view(), pa.json_()):
        return pa.large_string()
    if pa.types.is_timestamp(kind) and kind.tz:
        return pa.timestamp(kind.unit, "UTC")  # pyarrow cuts a zone's offset to whole minutes.
    if pa.types.is_duration(kind) or "binary" in str(kind):
        raise pa.ArrowNotImplementedError  # pyarrow would drop the unit, or take bytes for text.
    return kind


def column_in_csv(column: pa.Array, field: pa.Field, name: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary.cast(field.type).take(column.indices)
    column = column.cast(field.type)
    if pa.types.is_temporal(field.type):
        ends = pa.array(pc.min_max(column).values(), field.type).cast(pa.string())
        if pc.any(pc.match_substring(ends, "out of range")).as_py():
            raise DataError(f'{name}: column "{field.name}" has a time too far off to be written')
    return column


def write_csv(stream: pa.RecordBatchReader, file: BinaryIO, given: Options) -> None:
    schema = pa.schema((own.name, type_in_csv(own.type)) for own in stream.schema)
    separator = given.separator or ("\t" if given.format == "tsv" else ",")
    options = pyarrow.csv.WriteOptions(delimiter=separator)
    packed = pa.CompressedOutputStream(file, given.codec) if given.codec else None
    with (
        packed or contextlib.nullcontext(file) as sink,
        pyarrow.csv.CSVWriter(sink, schema, write_options=options) as writer,
    ):
        for batch in stream:
            pairs = zip(batch.columns, schema, strict=True)
            columns = [column_in_csv(*own, given.output_name) for own in pairs]
            writer.write(pa.record_batch(columns, schema=schema))


WRITERS: dict[str, tuple[str, Writer]] = {
    "parquet": ("Parquet", write_parquet),
    "arrow": ("Arrow", write_arrow_file),
    "arrows": ("Arrow", write_arrow_stream),
    "vortex": ("Vortex", write_vortex),
    "csv": ("CSV", write_csv),
    "tsv": ("CSV", write_csv),
}


def refuse_foreign_types(schema: pa.Schema, given: Options) -> None:
    """The libraries do not name the column, so each type is tried by itself."""
    format_name, writer = WRITERS[given.format]
    for field in {own.type: own for own in reversed(schema)}.values():
        trial = pa.table([pa.nulls(0, field.type)], [field.name])
        try:
            with blamed_on(given.output_name):
                writer(trial.to_reader(), pa.BufferOutputStream(), given)
        except DataError:
            raise UnsupportedError(
                f'{given.output_name}: column "{field.name}" is {field.type}, which {format_name} '
                "cannot hold; write .arrow, which holds every type"
            ) from None


def write(source: Source, path: Path, given: Options, report: Report) -> None:
    failures: list[Exception] = []

    def batches() -> Iterator[pa.RecordBatch]:
        meter = report.start_bar(source.rows, "row")
        try:
            with blamed_on(given.input_name):
                for batch in source.batches:
                    yield batch
                    source.rows_read += len(batch)
                    meter(source.rows_read)
        except Exception as failure:
            failures.append(failure)
            raise

    stream = pa.RecordBatchReader.from_batches(source.schema, batches())
    try:
        with blamed_on(given.output_name):
            if given.format == "wpk":
                name = "table" if given.name is None else given.name
                write_table(path, stream, name=name, preset=given.preset, device=given.device)
                return
            refuse_foreign_types(source.schema, given)
            with sys.stdout.buffer if given.output == "-" else path.open("wb") as file:
                WRITERS[given.format][1](stream, file, given)
    except Exception:
        if failures:  # Arrow passes on only the text of what a source raises.
            raise failures[0] from None
        raise
