"""The types of a CSV file's columns. A column gets one only if that keeps every value in it."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from warppack._convert.options import Options
from warppack._convert.report import Report
from warppack.errors import UsageError

NULL_WORDS = ("NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "None", r"\N")
SPACES = "'\u2019\u00a0\u202f"  # Between thousands. A plain space is, only before a decimal mark.
CLOCK = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
BYTE = r"(25[0-5]|2[0-4]\d|1?\d?\d)"
CODE = r"^\d+(\.\d{1,4})?$"  # Such as a diagnosis or a version.
MOST_CODES = 20_000  # ICD-9 has fewer. A column with more distinct values holds quantities.
VALUE_KINDS = {
    "time": re.compile(r"\d+[-/.]\d+[-/.]\d+([ T]\d.*)?|\d+:\d\d.*"),
    "number": re.compile(r"[-+]?[.,]?\d[\d.,'\u00a0\u202f]*(e[-+]?\d+)?|nan|-?inf", re.IGNORECASE),
    "bool": re.compile(r"true|false", re.IGNORECASE),
}


def kind_of(cell: str | None) -> str | None:
    word = (cell or "").strip()
    if not word or word in NULL_WORDS:
        return None
    return next((kind for kind, form in VALUE_KINDS.items() if form.fullmatch(word)), "text")


class Reading(NamedTuple):
    """One way to take a column's words. `parse` raises `ArrowInvalid` if it would change one."""

    pattern: str
    type: pa.DataType
    parse: Callable[[pa.Array, pa.DataType], pa.Array] = pc.cast
    option: str = ""
    choice: str = ""
    """With `option`, the convention that it follows."""

    def fits(self, words: pa.Array) -> bool:
        form = f"^({self.pattern})$"
        try:
            for some in (words[:1], words):
                if not pc.all(pc.match_substring_regex(some, form)).as_py():
                    return False
            self.parse(words, self.type)
        except pa.ArrowInvalid:
            return False
        return True


def is_kept(word: str, value: float) -> bool:
    """Whether the double gives these digits again, when it is printed with as many."""
    number = Decimal(word)
    digits = len(number.as_tuple().digits)
    return number in (Decimal(repr(value)), Decimal(f"{value:.{digits - 1}e}"))


def parse_numbers(mark: str, words: pa.Array, kind: pa.DataType) -> pa.Array:
    other = "," if mark == "." else "."
    plain = pc.replace_substring_regex(words, f"[{other} {SPACES}]", "")
    plain = pc.replace_substring(plain, mark, ".")
    values = plain.cast(kind)
    if kind == pa.float64():
        is_long = pc.match_substring_regex(plain, r"[\d.]{16}|[eE][-+]?\d{3}")
        doubtful = pc.and_(is_long, pc.not_equal(plain, values.cast(pa.string())))
        pairs = (own.filter(doubtful).to_pylist() for own in (plain, values))
        if not all(map(is_kept, *pairs)):
            raise pa.ArrowInvalid
    return values


def number_readings(mark: str) -> list[Reading]:
    """Leading zeros, a plus before a whole number, and codes such as 12E3 are not numbers."""
    other = "," if mark == "." else "."
    whole = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}([{other}{SPACES}]\d{{3}})+)"
    fraction = rf"[-+]?(({whole}|[1-9]\d{{0,2}}( \d{{3}})+)?[{mark}]\d+|{whole}[{mark}]0*)"
    real = rf"{fraction}([eE][-+]?\d+)?|-?{whole}((e[-+]?|E[-+])\d+)?|(?i:nan|[-+]?inf(inity)?)"
    integers = (pa.int64(), pa.uint64(), pa.decimal128(38))
    forms = [*((f"-?{whole}", own) for own in integers), (real, pa.float64())]
    return [Reading(*own, partial(parse_numbers, mark), "--decimal", mark) for own in forms]


def parse_times(words: pa.Array, kind: pa.DataType) -> pa.Array:
    moments = pc.binary_join_element_wise("1970-01-01 ", words, "")
    return moments.cast(pa.timestamp(kind.unit)).cast(kind)


def parse_dates(order: str, words: pa.Array, kind: pa.DataType) -> pa.Array:
    """Through ISO 8601, since `strptime` would make March of 31 February."""
    year, month, day = (order.index(own) + 1 for own in "ymd")
    iso = pc.replace_substring_regex(words, r"^(\d+)\D(\d+)\D(\d+)", rf"\{year}-\{month}-\{day}")
    iso = pc.replace_substring_regex(iso, r"([- ])(\d)\b", r"\10\2")
    return iso.cast(kind)


def date_readings(order: str, pattern: str, option: str) -> list[Reading]:
    forms = [
        (pattern, pa.date32()),
        (rf"{pattern}( \d?\d:\d\d(:\d\d(\.\d+)?)?)?", pa.timestamp("us")),
    ]
    return [Reading(*own, partial(parse_dates, order), option, order) for own in forms]


TEXT = Reading(".*", pa.string())
# The first that fits is taken.
READINGS = [
    Reading(rf"{BYTE}(\.{BYTE}){{3}}", pa.string()),  # An IP address has no thousands.
    Reading("(?i:true|false)", pa.bool_()),
    *number_readings("."),
    *number_readings(","),
    Reading(r"\d{4}-\d\d-\d\d", pa.date32()),
    *(Reading(rf"\d{{4}}-\d\d-\d\d([ T]{CLOCK})?", pa.timestamp(own)) for own in ("us", "ns")),
    *(
        Reading(rf"\d{{4}}-\d\d-\d\d[ T]{CLOCK}(Z|[-+]\d\d(:?\d\d)?)", pa.timestamp(own, "UTC"))
        for own in ("us", "ns")
    ),
    *(Reading(r"\d\d:\d\d:\d\d(\.\d+)?", pa.time64(own), parse_times) for own in ("us", "ns")),
    *date_readings("ymd", r"\d{4}/\d\d?/\d\d?", ""),
    *date_readings("dmy", r"\d\d?\.\d\d?\.\d{4}", ""),
    *date_readings("dmy", r"\d\d?[-/]\d\d?[-/]\d{4}", "--dates"),
    *date_readings("mdy", r"\d\d?[-/]\d\d?[-/]\d{4}", "--dates"),
]


def without(words: pa.Array, nulls: Sequence[str]) -> pa.Array:
    return pc.if_else(pc.is_in(words, pa.array(nulls, pa.string())), None, words)


def has_match(words: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(words, pattern)).as_py())


class Codes:
    """The distinct fractions of a column, for as long as it could hold codes such as 250.10."""

    def __init__(self) -> None:
        self._words: pa.Array | None = pa.array([], pa.string())

    def see(self, words: pa.Array) -> None:
        if self._words is None or not pc.all(pc.match_substring_regex(words, CODE)).as_py():
            self._words = None
            return
        fractions = words.filter(pc.match_substring(words, "."))
        known = pa.concat_arrays([self._words, fractions]).unique()
        self._words = known if len(known) <= MOST_CODES else None

    def twins(self) -> tuple[str, str] | None:
        """Two that are the same number. Many programs write zero in a way of its own."""
        spellings: dict[str, str] = {}
        for word in self._words.to_pylist() if self._words else ():
            other = spellings.setdefault(word.rstrip("0"), word)
            if other != word and float(word):
                return other, word
        return None


class Column:
    """It sees all of its cells, and only then converts them."""

    def __init__(self, name: str, given: Options) -> None:
        self.name, self.reading = name, TEXT
        self.is_empty = True
        self._nulls = given.null or []
        self._typed_nulls = ["", *(given.null or NULL_WORDS)]
        refused = {"--decimal": given.decimal, "--dates": given.dates}
        self._readings = [own for own in READINGS if refused.get(own.option) in (None, own.choice)]
        if given.all_text or name in given.text:
            self._readings = []
        self._has_values = False
        self.doubtful_word: str | None = None
        """One that the two conventions read differently."""
        self.has_short_integer = False
        """Such as 950, which suggests that a 1.234 beside it is an integer too."""
        self.codes = None if name in given.number else Codes()

    def _words(self, cells: pa.Array) -> pa.Array:
        return without(pc.utf8_trim_whitespace(cells), self._typed_nulls)

    def candidates(self) -> list[Reading]:
        """The best reading, and the other convention's if that fits too."""
        if not (self._has_values and self._readings):
            return [TEXT]
        best = self._readings[0]
        rivals = [own for own in self._readings if own.option == best.option]
        other = [own for own in rivals if best.option and own.choice != best.choice]
        return [best, *other[:1]]

    def see(self, cells: pa.Array) -> None:
        self.is_empty &= cells.null_count == len(cells)
        if not self._readings or not (words := self._words(cells.unique()).drop_null()):
            return
        self._readings = [own for own in self._readings if own.fits(words)]
        # Nan is also a name.
        self._has_values |= has_match(words, r"\d|[eE]$")
        self.has_short_integer = self.has_short_integer or has_match(words, r"^-?\d{1,3}$")
        if self.codes:
            self.codes.see(words)
        if self.doubtful_word is None and len(both := self.candidates()) == 2:
            one, other = (own.parse(words, own.type).cast(pa.string()) for own in both)
            self.doubtful_word = next(
                iter(words.filter(pc.not_equal(one, other)).to_pylist()), None
            )

    def convert(self, cells: pa.Array) -> pa.Array:
        if self.reading.type == pa.string():
            return without(cells, self._nulls)
        encoded = cells.dictionary_encode()
        values = self.reading.parse(self._words(encoded.dictionary), self.reading.type)
        return values.take(encoded.indices)


def check_codes(column: Column, name: str) -> None:
    """Codes and joined exports of prices look alike, so only the user can tell them apart."""
    if column.reading.type == pa.float64() and column.codes and (twins := column.codes.twins()):
        raise UsageError(
            f'{name}: "{twins[0]}" and "{twins[1]}" in column "{column.name}" may be two codes or '
            "one number; give --text or --number with the column's name"
        )


def settle(columns: Sequence[Column], separator: str, name: str, report: Report) -> None:
    """Where a column fits two conventions, the others may show which one the file follows."""
    found = [own.candidates() for own in columns]
    shown = {(own[0].option, own[0].choice) for own in found if len(own) == 1}
    points_may_group = (
        separator == ";"
        or (separator != "," and ("--decimal", ",") in shown)
        or any(
            len(readings) == 2 and column.doubtful_word and column.has_short_integer
            for column, readings in zip(columns, found, strict=True)
        )
    )
    for column, readings in zip(columns, found, strict=True):
        column.reading, word = readings[0], column.doubtful_word
        check_codes(column, name)
        if len(readings) == 1 or word is None:
            continue
        option = column.reading.option
        backed = [own for own in readings if (option, own.choice) in shown]
        choices = " or ".join(f"{option} '{own.choice}'" for own in readings)
        subject = f'"{word}" in column "{column.name}"'
        is_plain = option == "--decimal" and "," not in word
        if is_plain and not points_may_group:
            continue
        if len(backed) != 1:
            doubt = (
                "decimals or thousands" if option == "--decimal" else "its day or its month first"
            )
            raise UsageError(
                f"{name}: {subject} is ambiguous, as it may have {doubt}; give {choices}, "
                "or keep the column as it is with --text"
            )
        column.reading = backed[0]
        if not (is_plain and column.reading.choice == "."):
            report.warn(f"read {subject} with {option} '{backed[0].choice}', as in other columns")
