"""From a CSV file's lines to its records. DuckDB proposes the separator.

The `csv` module then splits the lines. DuckDB's own reader rejects mixed line endings, and when it
pads short rows it drops what follows an unclosed quote.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from warppack._convert.csv_text import Text
from warppack._convert.csv_types import kind_of
from warppack._convert.options import NO_SEPARATOR, Options
from warppack._convert.report import Report
from warppack.errors import DataError, UsageError

SEPARATORS = ",;\t|"
RARE_SEPARATORS = ":~^"
SAMPLE_LINES = 1000
SAMPLE_LETTERS = 1 << 20
MOST_LETTERS_IN_A_CELL = 1 << 26
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}( \d{3})+[.,]\d+")
NUMBER_LINES = re.compile(r"([-+]?[\d.]+(,\d+)?\n|\w*\n)+")


class Dialect(NamedTuple):
    separator: str
    quote: str
    skipped_lines: int
    has_backslashes: bool = False
    """A quote in a cell is \\" and not doubled."""
    has_spaces: bool = False
    """Spaces after a separator are padding."""

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:  # noqa: ANN401
        csv.field_size_limit(MOST_LETTERS_IN_A_CELL)
        return csv.reader(
            map(self._with_literal_backslashes, lines) if self.has_backslashes else lines,
            delimiter=self.separator,
            quotechar=None if self.quote == "none" else self.quote,
            quoting=csv.QUOTE_NONE if self.quote == "none" else csv.QUOTE_MINIMAL,
            escapechar="\\" if self.has_backslashes else None,
            skipinitialspace=self.has_spaces,
            strict=strict,
        )

    def _with_literal_backslashes(self, line: str) -> str:
        """A backslash escapes only a quote or another backslash."""
        return re.sub(rf"\\([{self.quote}\\])?", lambda own: own[0] if own[1] else r"\\", line)

    def fit(self, lines: Iterable[str]) -> tuple[bool, int]:
        """Whether all quotes are closed, and how many rows have the most common width."""
        widths: Counter[int] = Counter()
        try:
            for row in self.reader(lines, strict=True):
                widths[len(row)] += bool(row)
        except csv.Error:
            return False, max(widths.values(), default=0)
        return True, max(widths.values(), default=0)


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


def sniffed(sample: str, scratch: Path) -> Iterator[str]:
    """DuckDB's separator: for a tidy file, then with short rows, then with any rows."""
    path = scratch / "sample.csv"
    path.write_text(sample, "utf-8")
    with path.open() as file, duckdb.connect() as connection:
        for leniency in ("", ", null_padding = true", ", ignore_errors = true"):
            # DuckDB takes a path for a pattern, and the folder's name is the user's.
            call = (
                f"sniff_csv('/dev/fd/{file.fileno()}', comment = '', all_varchar = true{leniency})"
            )
            try:
                yield connection.sql(f"select Delimiter from {call}").fetchall()[0][0]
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
    return {"\t": "tab", " ": "space", NO_SEPARATOR: "none"}.get(separator, f"'{separator}'")


def has_single_quotes(sample: str, separator: str) -> bool:
    """Whether apostrophes enclose a separator, an escaped quote, a column or the header."""
    if "'" not in sample:
        return False
    lines = io.StringIO(sample).readlines()
    single = with_escapes(Dialect(separator, "'", 0, has_spaces=True), lambda: lines)
    plain = single._replace(quote='"', has_backslashes=False)
    # The sample may end within a cell.
    is_cut = len(lines) >= SAMPLE_LINES or len(sample) > SAMPLE_LETTERS
    (is_closed, rows), (is_plain_closed, plain_rows) = single.fit(lines), plain.fit(lines)
    if not is_closed and not (is_cut and single.fit([*lines, "'"])[0]):
        return False
    raw = [row for row in plain._replace(quote="none").reader(lines) if row]
    if is_plain_closed and any(cell.startswith('"') for row in raw for cell in row):
        return False

    def are_enclosed(cells: Iterable[str]) -> bool:
        words = [cell for cell in cells if kind_of(cell)]
        return bool(words) and all(re.fullmatch(r"'.*'\s*", own) for own in words)

    read = [row for row in single.reader(lines) if row]
    if any(separator in cell or "\n" in cell for row in read for cell in row):
        # Two stray apostrophes can pair up too, so the rows must become more even.
        odd_rows, plain_odd_rows = len(read) - rows, len(raw) - plain_rows
        if odd_rows < plain_odd_rows:
            return True
    if any(re.fullmatch(r"'.+['\\]'.*'", cell) for row in raw for cell in row):
        return True
    columns = itertools.zip_longest(*raw[1:], fillvalue="")
    return are_enclosed(raw[0]) or any(map(are_enclosed, columns))


def with_escapes(dialect: Dialect, lines: Callable[[], Iterable[str]]) -> Dialect:
    """Backslashes are escapes only if the lines parse better that way."""
    plain = dialect._replace(has_backslashes=False)
    if dialect.quote == "none" or not any("\\" + dialect.quote in own for own in lines()):
        return plain
    return max(plain, plain._replace(has_backslashes=True), key=lambda own: own.fit(lines()))


def dialect_with(separator: str, sample: str, given: Options) -> Dialect:
    quote = given.quote or ("'" if has_single_quotes(sample, separator) else '"')
    dialect = with_escapes(Dialect(separator, quote, 0), lambda: io.StringIO(sample))
    rows = list(dialect.reader(io.StringIO(sample)))
    if separator == " ":
        # A run of spaces aligns the columns, unless the rows are more even with empty cells.
        aligned, lines = dialect._replace(has_spaces=True), sample.splitlines()
        has_runs = any("" in row[:-1] for row in rows)
        is_aligned = has_runs and aligned.fit(map(str.strip, lines)) >= dialect.fit(lines)
        return aligned if is_aligned else dialect
    later_cells = [cell for row in rows for cell in row[1:] if cell]
    has_spaces = bool(later_cells) and all(cell[0] == " " for cell in later_cells)
    return dialect._replace(has_spaces=has_spaces)


def unclear(separators: Iterable[str], given: Options) -> UsageError:
    choices = " or ".join(f"--separator {spelled(own)}" for own in separators)
    return UsageError(f"{given.input_name}: the separator is not clear; give {choices}")


def splits_at(separator: str, sample: str, given: Options) -> bool:
    """Whether a character that is common in text separates columns. Raises if that is in doubt."""
    lines = [own for own in io.StringIO(sample) if not own.startswith("#")]
    dialect = dialect_with(separator, "".join(lines), given)
    rows = list(dialect.reader(map(str.strip, lines) if dialect.has_spaces else lines))
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    table = list(itertools.dropwhile(lambda row: len(row) != width, rows))
    even = [row for row in table if len(row) == width]
    if width < 2 or len(even) < max(2, len(table) / 2):
        return False
    first = separator.join(table[0])
    if kind_of(first) == "time" or SPACED_THOUSANDS.fullmatch(first) or "://" in first:
        return False
    kinds = [set(map(kind_of, column)) - {None} for column in zip(*even[1:], strict=True)]
    numeric, has_title = kinds.count({"number"}), len(table) < len(rows)
    if not numeric and len(even) < 0.9 * len(table):
        return False
    if numeric >= 2 and not has_title and separator == " ":
        return True
    has_names = all(kind_of(cell) == "text" for cell in table[0])
    if not has_title or numeric >= 2 or (numeric and has_names):
        raise unclear([separator, NO_SEPARATOR], given)
    return False


def find_separator(sample: str, scratch: Path, given: Options, report: Report) -> str:
    masked = without_decimal_commas(sample, given)
    fits = {
        own: fitting_rows(masked, dialect_with(own, masked, given)._replace(has_spaces=True))
        for own in SEPARATORS
    }
    found = [own for own in sniffed(masked, scratch) if own in SEPARATORS]
    best = max(found, key=fits.__getitem__, default=",")
    rivals = [own for own in SEPARATORS if fits[own] >= max(fits[best], 1)]
    if rivals not in ([], [best]):
        raise unclear(rivals, given)
    if rivals:
        return best
    if any(splits_at(own, sample, given) for own in " " + RARE_SEPARATORS):
        report.warn("split the lines at spaces; for a single column, give --separator none")
        return " "
    return NO_SEPARATOR


def find_dialect(text: Text, scratch: Path, given: Options, report: Report) -> Dialect:
    declared = re.fullmatch(r'"?sep=(.)"?\1*\s*', next(text.lines(), ""), re.IGNORECASE)
    skipped = max(given.skip or 0, bool(declared))

    def lines() -> Iterator[str]:
        return itertools.islice(text.lines(), skipped, None)

    if not (sample := sample_of(lines())):
        raise DataError(f"{given.input_name}: it is empty, so it holds no table")
    is_tsv = re.search(r"\.(tsv|tab)(\.\w+)?$", given.input) and "\t" in sample
    separator = given.separator or (declared[1] if declared else "\t" if is_tsv else "")
    separator = separator or find_separator(sample, scratch, given, report)
    dialect = dialect_with(separator, sample, given)._replace(skipped_lines=skipped)
    if dialect.quote == "'" and not given.quote:
        report.warn("read ' as the quote character; to keep it in the text, give --quote '\"'")
    return with_escapes(dialect, lines)  # The first escaped quote may come after the sample.


def records(text: Text, dialect: Dialect, name: str) -> Iterator[Record]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in itertools.islice(text.lines(), dialect.skipped_lines, None):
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
            "if quotes are ordinary characters in this file, give --quote none"
        ) from None
