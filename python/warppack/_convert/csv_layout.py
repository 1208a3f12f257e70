"""Which records of a CSV file are its title, its header, its rows and its footer."""

import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warppack._convert.csv_dialect import SAMPLE_LETTERS, SAMPLE_LINES, Dialect, Record
from warppack._convert.csv_types import kind_of
from warppack._convert.options import Options
from warppack._convert.report import Report, counted
from warppack.errors import DataError, UsageError

TOTAL = re.compile(r"\s*(grand )?(totals?|totale|totaal|sum|summe|gesamt)\b", re.IGNORECASE)
YEAR = re.compile(r"\s*(1[89]|20)\d\d\s*")


def columns_under(first: Record, rows: Sequence[Record]) -> Iterator[tuple[str, list[str]]]:
    """Each of its cells that is not empty, with those below."""
    for number, cell in enumerate(first.cells):
        if cell:
            yield cell, [own for row in rows for own in row.cells[number : number + 1] if own]


class Top(NamedTuple):
    """A cell above a column that has mostly numbers, dates or booleans."""

    cell: str
    fits: bool
    """It is of the column's usual kind."""
    is_alone: bool
    """No cell below is of its kind."""


def tops_of(first: Record, rows: Sequence[Record]) -> Iterator[Top]:
    for cell, below in columns_under(first, rows[:50]):
        kinds = Counter(filter(None, map(kind_of, below)))
        usual = max(kinds, key=lambda own: (kinds[own], own != "text"), default="text")
        if usual != "text" and (kind := kind_of(cell)):
            yield Top(cell, kind == usual, kind not in kinds)


def stands_out(first: Record, rows: Sequence[Record]) -> bool:
    """As a header does, with a word above numbers or dates."""
    return not all(own.fits for own in tops_of(first, rows))


def is_scale(cells: Sequence[str]) -> bool:
    """As wavelengths or doses are in a header: three or more numbers that only rise or fall."""
    if len(cells) < 3 or not all(re.fullmatch(r"\s*-?\d+([.,]\d+)?\s*", own) for own in cells):
        return False
    numbers = [float(own.replace(",", ".")) for own in cells]
    return sorted(set(numbers)) in (numbers, numbers[::-1])


def has_values(record: Record) -> bool:
    return any(kind_of(cell) not in (None, "text") for cell in record.cells)


def counts_up(record: Record) -> bool:
    """As years do in a header, or the labels that pandas gives."""
    numbers = [int(cell) for cell in record.cells if cell and re.fullmatch(r"\d{1,4}", cell)]
    are_years = all(1800 <= own <= 2100 for own in numbers) and numbers == sorted(set(numbers))
    return len(numbers) > 1 and (are_years or numbers == list(range(len(record.cells))))


def without_last(count: int, records: Iterator[Record]) -> Iterator[Record]:
    """Empty ones do not count."""
    held: deque[Record] = deque()
    for record in records:
        held.append(record)
        count -= not record.is_empty()
        while count < 0:
            count += not held[0].is_empty()
            yield held.popleft()


def shown(record: Record) -> str:
    text = " ".join(" ".join(filter(None, record.cells)).split())
    return f'line {record.line} ("{text[:40]}{"..." if text[40:] else ""}")'


class Layout:
    """It is found from the first records, and `rows` then holds all others to it."""

    def __init__(
        self, records: Iterator[Record], dialect: Dialect, given: Options, report: Report
    ) -> None:
        self._given, self._report, self._name = given, report, given.input_name
        self._separator = dialect.separator
        start, letters = [], 0
        for record in itertools.dropwhile(Record.is_empty, records):
            start.append(record)
            letters += sum(len(cell or " ") for cell in record.cells)
            if len(start) >= SAMPLE_LINES or (letters > SAMPLE_LETTERS and len(start) >= 10):
                break
        sample = [own for own in start if not own.is_empty()]
        if not sample:
            raise DataError(f"{self._name}: it is empty, so it holds no table")

        title = sample[: self._count_title(sample) if given.skip is None else 0]
        if given.skip is None:
            title += self._title_as_wide_as_the_table(sample[len(title) :])
        first, *rest = sample[len(title) :]
        has_header = self._has_header(first, rest) if given.header is None else given.header
        is_doubtful = not has_header or (dialect.has_spaces and not stands_out(first, rest))
        if title and is_doubtful:
            raise UsageError(
                f"{self._name}: {shown(title[-1])} may be a title or the header; give --skip "
                f"{first.line - 1} for a title, --skip 0 for a header, or --separator none for "
                "a single column"
            )
        if title:
            more = f" and {counted(len(title) - 1, 'more line')}" if title[1:] else ""
            report.warn(f"left out a title, {shown(title[0])}{more}; see --skip")
        if not has_header and given.header is None:
            report.warn(f"{shown(first)} is taken for a row; if it has the names, give --header")

        self.names = [(cell or "").strip() if has_header else "" for cell in first.cells]
        if given.pad and not has_header:
            self.names = [""] * max(len(own.cells) for own in sample)
        is_plain_header = has_header and stands_out(first, rest)
        self._header = first.cells if is_plain_header and given.header is None else None
        self._used_width = first.used_width()
        body = (own for own in start if own.line >= first.line + has_header)
        # Between a title and a footer, an empty row is spacing and not a row of nulls.
        is_report = bool(given.footer) or not all(map(self._is_comment, title))
        keeps = not is_report if given.keep_empty_rows is None else given.keep_empty_rows
        self._records = self._sift_empty_rows(itertools.chain(body, records), keeps=keeps)
        if given.footer:
            self._records = without_last(given.footer, self._records)

    def _is_comment(self, record: Record) -> bool:
        return self._separator.join(own or "" for own in record.cells[:2]).startswith("# ")

    def _count_title(self, sample: Sequence[Record]) -> int:
        """Its lines are narrower than the table, though Excel pads them with separators."""
        widths = Counter(len(own.cells) for own in sample if len(own.cells) > 1)
        if not widths:
            return 0
        width = widths.most_common(1)[0][0]
        used = max(own.used_width() for own in sample if len(own.cells) == width)

        def may_be_title(record: Record) -> bool:
            if len(record.cells) == 1 or self._is_comment(record):
                return True
            is_narrow = record.used_width() < used or len(record.cells) > width
            return is_narrow and kind_of(record.cells[0]) == "text"

        def is_sentence(record: Record) -> bool:
            return record.used_width() == 1 or self._is_comment(record)

        count = len(list(itertools.takewhile(may_be_title, sample[:-1])))
        if not all(map(is_sentence, sample[:count])):
            # Lines of several cells go only if a header plainly follows them.
            header, rows = sample[count], sample[count + 1 :]
            is_set_off = header.line > sample[count - 1].line + 1
            is_header = stands_out(header, rows) or (is_set_off and not has_values(header))
            if not is_header:
                return len(list(itertools.takewhile(is_sentence, sample[:count])))
        return count

    def _title_as_wide_as_the_table(self, sample: Sequence[Record]) -> Sequence[Record]:
        """It shows by a header below it, which would make text of every column."""
        for count, header in enumerate(sample[1:6], 1):
            words = [own or "" for own in header.cells[: header.used_width()]]
            if not all(
                re.match(r"\s*[^\W\d]+(\W|$)", own) and kind_of(own) == "text" for own in words
            ):
                continue
            columns = columns_under(header, sample[count + 1 :])
            kinds = ([own for own in map(kind_of, below) if own] for _, below in columns)
            if header.cells == sample[0].cells or not any(
                own[1:] and "text" not in own for own in kinds
            ):
                continue
            if any(map(has_values, sample[1:count])):
                break
            if header.line > sample[count - 1].line + 1:
                return sample[:count]
            raise UsageError(
                f"{self._name}: {shown(header)} may be the header or a row; give --skip "
                f"{header.line - 1} if it is the header, or else --skip {sample[0].line - 1}"
            )
        return []

    def _has_header(self, first: Record, rows: Sequence[Record]) -> bool:
        tops = list(tops_of(first, rows))
        values = [own.cell for own in tops if own.fits]
        if len(values) < len(tops) and all(map(YEAR.fullmatch, values)):
            return True
        # Beside values, a word may be a stray one in a row, such as "?" or "#1".
        has_name = any(own.is_alone and re.search(r"\w", own.cell) for own in tops)
        if has_name and is_scale(values):
            return True
        others = [own for own in rows if own.cells != first.cells]
        recurs = any(cell in below for cell, below in columns_under(first, others))
        if has_name or counts_up(first) or (recurs and not has_values(first)):
            raise UsageError(
                f"{self._name}: {shown(first)} may be a header or a row; "
                "give --header or --no-header"
            )
        return not has_values(first)

    def _sift_empty_rows(self, records: Iterator[Record], *, keeps: bool) -> Iterator[Record]:
        count = 0
        for record in records:
            if not record.is_empty():
                yield record
                continue
            # A blank line can stand for a null only in a single column.
            is_row = len(record.cells) > 1 or len(self.names) == 1
            count += is_row
            if keeps and (is_row or self._given.keep_empty_rows):
                yield record
        if count and self._given.keep_empty_rows is None:
            rows = counted(count, "empty row")
            self._report.warn(
                f"kept {rows} as nulls; see --no-keep-empty-rows"
                if keeps
                else f"left out {rows}; see --keep-empty-rows"
            )

    def _refuse_ragged(self, record: Record, records: Iterator[Record]) -> DataError:
        width = len(self.names)
        after = [own for own in itertools.islice(records, 20) if not own.is_empty()]
        if len(after) < 10 and all(own.used_width() < width for own in (record, *after)):
            advice = (
                f"if it is a footer, give --footer {1 + len(after) + (self._given.footer or 0)}"
            )
        else:
            advice = "if the table starts lower, give --skip"
        if len(record.cells) < width:
            advice += "; --pad fills short rows with nulls"
        else:
            advice += "; else check its quotes, or give --quote or --separator"
        return DataError(
            f"{self._name}: {shown(record)} has {counted(len(record.cells), 'cell')}, and the "
            f"table has {counted(width, 'column')}; {advice}"
        )

    def rows(self) -> Iterator[list[str | None]]:
        width, records = len(self.names), self._records
        notes: deque[Record] = deque(maxlen=10)  # The last rows, while they look like a footer.
        is_usual = False
        for record in records:
            cells = record.cells
            if len(cells) != width:
                is_short = len(cells) < self._used_width and not record.is_empty()
                if record.used_width() > width or (is_short and not self._given.pad):
                    raise self._refuse_ragged(record, records)
                cells = (cells + [None] * width)[:width]
            if cells == self._header:
                raise UsageError(
                    f"{self._name}: {shown(record)} repeats the header, as where files were "
                    "joined; remove it, or give --header to keep it as a row"
                )
            yield cells
            if width > 1 and cells[0] and (TOTAL.match(cells[0]) or not any(cells[1:])):
                notes.append(record)
            elif notes and not record.is_empty():
                is_usual = True
                notes.clear()
        if notes and not is_usual and self._given.footer is None:
            self._refuse_footer(notes)

    def _refuse_footer(self, notes: Sequence[Record]) -> None:
        """A lone word, such as a name whose other cells are empty, is taken for a row."""
        start = notes[0].cells[0] or ""
        is_remark = kind_of(start) == "text" and re.search(r"[:©*]|\w \w+ \w", start)
        if TOTAL.match(start) or is_remark:
            raise UsageError(
                f"{self._name}: {shown(notes[0])} may be a footer; give --footer {len(notes)} to "
                "leave it out, or --footer 0 to keep it"
            )
