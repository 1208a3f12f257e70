"""From a CSV file's lines to its records. DuckDB finds the dialect.

The `csv` module then splits the lines. DuckDB's own reader refuses mixed line endings, and when it
pads short rows it drops what follows an unclosed quote.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from warppack._convert.csv_text import Text
from warppack._convert.options import NO_SEPARATOR, Options
from warppack.errors import DataError, UsageError

SEPARATORS = ",;\t|"
SAMPLE_LINES = 1000
SAMPLE_LETTERS = 1 << 20
MOST_LETTERS_IN_A_CELL = 1 << 26
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
NUMBER_LINES = re.compile(r"([-+]?[\d.]+(,\d+)?\n|\w*\n)+")


class Dialect(NamedTuple):
    separator: str
    quote: str
    skipped_lines: int
    has_backslashes: bool = False
    """A quote in a cell is \\" and not doubled."""
    has_spaces: bool = False
    """One follows each separator."""

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:  # noqa: ANN401
        csv.field_size_limit(MOST_LETTERS_IN_A_CELL)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=None if self.quote == "none" else self.quote,
            quoting=csv.QUOTE_NONE if self.quote == "none" else csv.QUOTE_MINIMAL,
            skipinitialspace=self.has_spaces,
            strict=strict,
        )


class Record(NamedTuple):
    line: int
    cells: list[str | None]
    """None is a cell with nothing in it, not even quotes."""

    def used_width(self) -> int:
        """Without the empty cells at its end."""
        width = len(self.cells)
        while width and not (self.cells[width - 1] or "").strip():
            width -= 1
        return width

    def is_empty(self) -> bool:
        """A pair of quotes that is alone in its line is a value."""
        return not "".join(filter(None, self.cells)).strip() and self.cells != [""]


def sample_of(lines: Iterable[str]) -> str:
    sample = ""
    for line in itertools.islice(filter(str.strip, lines), SAMPLE_LINES):
        sample += line.rstrip("\r\n") + "\n"
        if len(sample) > SAMPLE_LETTERS:
            break
    return sample


def without_decimal_commas(sample: str, given: Options) -> str:
    """DuckDB would split 1,5;2,5 into three cells."""
    lines = sample.splitlines()
    lines_with = {own: sum(own in line for line in lines) for own in SEPARATORS}
    has_rival = max(lines_with[own] for own in ";\t|") >= lines_with[","]
    is_one_column = "," not in lines[0] and NUMBER_LINES.fullmatch(sample.partition("\n")[2])
    if has_rival or is_one_column or given.decimal == ",":
        masked = DECIMAL_COMMA.sub(".", sample)
        return masked if has_rival or "," not in masked else sample
    return sample


def sniffed(sample: str, scratch: Path) -> Iterator[tuple[str, str]]:
    """DuckDB's separator and escape: for a tidy file, then with short rows, then with any rows."""
    path = scratch / "sample.csv"
    path.write_text(sample, "utf-8")
    with path.open() as file, duckdb.connect() as connection:
        for leniency in ("", ", null_padding = true", ", ignore_errors = true"):
            # DuckDB takes a path for a pattern, and the folder's name is the user's.
            call = (
                f"sniff_csv('/dev/fd/{file.fileno()}', comment = '', all_varchar = true{leniency})"
            )
            try:
                yield from connection.sql(f"select Delimiter, Escape from {call}").fetchall()
            except duckdb.InvalidInputException:
                continue


def fitting_rows(sample: str, dialect: Dialect) -> int:
    """How many rows it splits into the same number of cells, or 0 if it leaves one column."""
    widths = [len(row) for row in dialect.reader(io.StringIO(sample))]
    table = list(itertools.dropwhile((1).__eq__, widths))
    rows = max(Counter(own for own in table if own > 1).values(), default=0)
    is_chance = widths[0] == 1 and (rows < 2 or rows <= table.count(1))
    return 0 if is_chance else rows


def spelled(separator: str) -> str:
    return "tab" if separator == "\t" else f"'{separator}'"


def find_dialect(text: Text, scratch: Path, given: Options) -> Dialect:
    declared = re.fullmatch(r'"?sep=(.)"?\1*\s*', next(text.lines(), ""), re.IGNORECASE)
    skipped = max(given.skip or 0, bool(declared))
    sample = sample_of(itertools.islice(text.lines(), skipped, None))
    if not sample:
        raise DataError(f"{given.input_name}: it is empty, so it holds no table")

    masked = without_decimal_commas(sample, given)
    found = [own for own in sniffed(masked, scratch) if own[0] in SEPARATORS]
    is_tsv = re.search(r"\.(tsv|tab)(\.\w+)?$", given.input) and "\t" in sample
    separator = given.separator or (declared[1] if declared else "\t" if is_tsv else "")
    if not separator:
        fits = {
            own: fitting_rows(masked, Dialect(own, given.quote, 0, has_spaces=True))
            for own in SEPARATORS
        }
        separator = max((own for own, _ in found), key=fits.__getitem__, default=",")
        rivals = [own for own in SEPARATORS if fits[own] >= max(fits[separator], 1)]
        if rivals not in ([], [separator]):
            choices = " or ".join(f"--separator {spelled(own)}" for own in rivals)
            raise UsageError(f"{given.input_name}: the separator is not clear; give {choices}")
        separator = separator if rivals else NO_SEPARATOR

    dialect = Dialect(separator, given.quote, skipped)
    later_cells = [cell for row in dialect.reader(io.StringIO(sample)) for cell in row[1:] if cell]
    return dialect._replace(
        has_backslashes=given.quote == '"' and (separator, "\\") in found[:1],
        has_spaces=bool(later_cells) and all(cell[0] == " " for cell in later_cells),
    )


def records(text: Text, dialect: Dialect, name: str) -> Iterator[Record]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in itertools.islice(text.lines(), dialect.skipped_lines, None):
            if dialect.has_backslashes:
                line = re.sub(r'\\(["\\])', lambda own: own[1].replace('"', '""'), line)
            taken.append(line)
            yield line

    number, two_quotes = dialect.skipped_lines + 1, 2 * dialect.quote
    try:
        for cells in dialect.reader(lines(), strict=True):
            if "" in cells:
                # The reader does not tell "" from nothing, but doubled it is no longer empty.
                marked = cells
                if two_quotes in "".join(taken):
                    doubled = [own.replace(two_quotes, 2 * two_quotes) for own in taken]
                    marked = next(dialect.reader(doubled))
                cells = [cell if mark else None for cell, mark in zip(cells, marked, strict=True)]
            yield Record(number, cells)
            number += len(taken)
            taken.clear()
    except csv.Error as failure:
        raise DataError(
            f"{name}: line {number} has a quote that does not end with its cell ({failure}); "
            "if quotes are plain letters in this file, give --quote none"
        ) from None
