"""From a CSV file's bytes to its lines."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from warppack._convert.options import Options
from warppack._convert.report import Report
from warppack.errors import DataError, UsageError

CODECS = {
    rb"\x1f\x8b": "gzip",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"BZh\d1AY": "bz2",
    rb"\x04\x22\x4d\x18": "lz4",
}
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
BINARY = re.compile(rb"[\0-\x06]")
# Western words have their accents one or two at a time, and those do not pair up as in UTF-8.
NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]|[\xc2\xc3][\x80-\xbf]")


class Text:
    def __init__(self, path: Path, given: Options, report: Report) -> None:
        self._path, self._name = os.fsencode(path), given.input_name
        self._file = pa.OSFile(self._path)
        self.size: int = self._file.size()
        start = self._file.read(8)
        self._codec = next((own for mark, own in CODECS.items() if re.match(mark, start)), None)
        self._encoding = given.encoding or self._find_encoding(report)

    def _open(self) -> pa.NativeFile:
        self._file = pa.OSFile(self._path)
        return pa.input_stream(self._file, self._codec)

    def _blocks(self) -> Iterator[bytes]:
        with self._open() as stream:
            yield from iter(lambda: stream.read(1 << 20), b"")

    def _find_encoding(self, report: Report) -> str:
        start = next(self._blocks(), b"")
        for mark, encoding in MARKS.items():
            if start.startswith(mark):
                return encoding
        if BINARY.search(start[:4096]):
            raise DataError(
                f"{self._name}: it is no .wpk, Parquet, Arrow, Vortex or CSV file; if it is text, "
                "as in UTF-16 with no byte-order mark, give --encoding"
            )
        try:
            for _ in codecs.iterdecode(self._blocks(), "utf-8"):
                pass
        except UnicodeDecodeError:
            if any(map(NOT_WESTERN.search, self._blocks())):
                raise UsageError(
                    f"{self._name}: its text is neither UTF-8 nor Windows-1252; give --encoding"
                ) from None
            report.warn("not UTF-8, so read as Windows-1252; if letters are wrong, give --encoding")
            return "cp1252"
        return "utf-8"

    def lines(self) -> Iterator[str]:
        """From the start, each with the ending that it has."""
        with io.TextIOWrapper(self._open(), self._encoding, newline="") as file:
            try:
                if first := file.readline().removeprefix("\ufeff"):
                    yield first
                yield from file
            except UnicodeError:
                raise DataError(
                    f"{self._name}: not all of it is {self._encoding}; give the right --encoding"
                ) from None

    def position(self) -> int:
        """In the file's bytes, of the last call of `lines`."""
        return self.size if self._file.closed else int(self._file.tell())
