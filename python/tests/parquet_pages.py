"""The compressed pages of a Parquet file, which pyarrow does not hand out."""

import io

_TRUE, _FALSE, _BINARY, _STRUCT = 1, 2, 8, 12


def _number(stream):
    value = shift = 0
    while True:
        (byte,) = stream.read(1)
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value


def _fields(stream):
    """A struct of Thrift's compact protocol by field number, as far as page headers use it."""
    fields, number = {}, 0
    while byte := stream.read(1)[0]:
        number, kind = number + (byte >> 4), byte & 15
        if kind == _STRUCT:
            fields[number] = _fields(stream)
        elif kind == _BINARY:
            fields[number] = stream.read(_number(stream))
        elif kind not in (_TRUE, _FALSE):
            fields[number] = _number(stream) >> 1
    return fields


def pages_of(path):
    """Yields the bytes of each dictionary page and version 1 data page, and their plain size."""
    from pyarrow import parquet

    data, metadata = path.read_bytes(), parquet.read_metadata(path)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            start = column.dictionary_page_offset or column.data_page_offset
            stream = io.BytesIO(data[start : start + column.total_compressed_size])
            while stream.tell() < column.total_compressed_size:
                header = _fields(stream)
                yield stream.read(header[3]), header[2]
