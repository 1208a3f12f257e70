"""A CSV file as a table. Its cells wait on the disk as text until the last row has had its say."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from warppack._convert.csv_dialect import find_dialect, records
from warppack._convert.csv_layout import Layout
from warppack._convert.csv_text import Text
from warppack._convert.csv_types import Column, settle
from warppack._convert.options import Options
from warppack._convert.report import Report
from warppack._convert.source import BATCH_BYTES, Source
from warppack.errors import UsageError

BYTES_FOR_A_CELL = 64  # As a Python object, besides its letters.


def distinct_names(header: Sequence[str], report: Report) -> list[str]:
    names: dict[str, None] = {}
    taken = set(header)
    for number, given in enumerate(header):
        name, copy = given or f"column{number}", 1
        while name in names or (name != given and name in taken):
            copy += 1
            name = f"{given or f'column{number}'}_{copy}"
        if given and name != given:
            report.warn(f'another column is named "{given}", so this one is "{name}"')
        names[name] = None
    return list(names)


def text_batches(layout: Layout, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
    def batch_of(rows: list[list[str | None]]) -> pa.RecordBatch:
        cells = pa.array(rows, pa.list_(pa.string(), len(names)))
        return pa.record_batch([pc.list_element(cells, own) for own in range(len(names))], names)

    waiting, size = [], 0
    for row in layout.rows():
        waiting.append(row)
        size += len("".join(filter(None, row))) + BYTES_FOR_A_CELL * (len(row) + 1)
        if size >= BATCH_BYTES:
            yield batch_of(waiting)
            waiting, size = [], 0
    if waiting:
        yield batch_of(waiting)


def read_csv(path: Path, scratch: Path, given: Options, report: Report) -> Source:
    text = Text(path, given, report)
    dialect = find_dialect(text, scratch, given, report)
    layout = Layout(records(text, dialect, given.input_name), dialect, given, report)
    names = distinct_names(layout.names, report)
    for unknown in {*given.text, *given.number} - set(names):
        listed = ", ".join(names)
        raise UsageError(f'{given.input_name}: no column "{unknown}"; its columns are {listed}')

    columns = [Column(name, given) for name in names]
    spool, rows = os.fsencode(scratch / "cells"), 0
    text_schema = pa.schema((name, pa.string()) for name in names)
    meter, packed = report.start_bar(text.size, "B"), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.OSFile(spool, "w") as file, pa.ipc.new_stream(file, text_schema, options=packed) as out:
        for batch in text_batches(layout, names):
            for column, cells in zip(columns, batch.columns, strict=True):
                column.see(cells)
            out.write(batch)
            rows += len(batch)
            meter(text.position())

    # Spreadsheets end their rows with separators for cells that were once used.
    while any(layout.names) and columns[-1].is_empty and not layout.names[len(columns) - 1]:
        columns.pop()
    settle(columns, dialect.separator, given.input_name, report)
    schema = pa.schema((own.name, own.reading.type) for own in columns)
    batches = (
        pa.record_batch([own.convert(batch[own.name]) for own in columns], schema=schema)
        for batch in pa.ipc.open_stream(pa.OSFile(spool))
    )
    return Source(schema, batches, rows)
