"""The command line as values."""

import argparse
import io
import re
from collections.abc import Sequence
from typing import NoReturn

from warppack.errors import UsageError

FORMATS = ("wpk", "parquet", "arrow", "arrows", "vortex", "csv", "tsv")
OTHER_EXTENSIONS = {"pq": "parquet", "feather": "arrow", "ipc": "arrow", "tab": "tsv"}
TEXT_CODECS = {"gz": "gzip", "zst": "zstd", "bz2": "bz2"}
NO_SEPARATOR = "\x1f"  # The `csv` module needs one, so a single column has one that is not in text.


class Options(argparse.Namespace):
    input: str
    output: str
    format: str
    codec: str | None
    force: bool
    quiet: bool
    name: str | None
    preset: str
    device: str

    separator: str | None
    quote: str | None
    encoding: str | None
    skip: int | None
    footer: int | None
    header: bool | None
    pad: bool
    keep_empty_rows: bool | None
    decimal: str | None
    dates: str | None
    null: list[str] | None
    text: list[str]
    all_text: bool
    number: list[str]

    @property
    def input_name(self) -> str:
        return "standard input" if self.input == "-" else self.input

    @property
    def output_name(self) -> str:
        return "standard output" if self.output == "-" else self.output


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see warppack convert --help")


def separator(word: str) -> str:
    letter = {"tab": "\t", r"\t": "\t", "space": " ", "none": NO_SEPARATOR}.get(word, word)
    if not re.fullmatch(r'[^\r\n"]', letter):
        raise argparse.ArgumentTypeError("it is one character, tab, space or none")
    return letter


def count(word: str) -> int:
    if int(word) < 0:
        raise ValueError(word)
    return int(word)


def encoding(word: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), word).encoding
    except LookupError:
        raise ValueError(word) from None


def grammar() -> Parser:
    parser = Parser(
        "warppack convert",
        usage="%(prog)s IN OUT [options]",
        description="Converts a table between .wpk and Parquet, Arrow IPC, CSV or Vortex.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("input", metavar="IN", help="Recognised by its content; - for the standard input")
    add("output", metavar="OUT", help="Its extension names the format; - for the standard output")
    add("--format", choices=FORMATS, help="The output's format; arrows is an Arrow stream")
    add("-f", "--force", action="store_true", help="Overwrite the output")
    add(
        "-q", "--quiet", "--no-progress", action="store_true", help="No progress bar and no summary"
    )
    add("--name", help="The name of the table in a .wpk input or output")
    add(
        "--preset", "--pipeline", choices=("fast", "auto", "small"), default="auto", help="For .wpk"
    )
    add("--device", choices=("cpu", "cuda"), default="cpu", help="What compresses; default: cpu")

    add = parser.add_argument_group("CSV", "By default these are found from the file.").add_argument
    add(
        "--separator",
        type=separator,
        metavar="C",
        help="A character, tab, space or none; also for OUT",
    )
    add("--quote", choices=('"', "'", "none"), metavar="C", help="\", ' or none")
    add("--encoding", type=encoding, help="Such as cp1250 or shift_jis")
    add("--skip", type=count, metavar="N", help="Leave out the first N lines")
    add("--footer", type=count, metavar="N", help="Leave out the last N rows that are not empty")
    add("--header", action=argparse.BooleanOptionalAction, help="Whether the first row has names")
    add("--pad", action="store_true", help="Fill short rows with nulls")
    add("--keep-empty-rows", action=argparse.BooleanOptionalAction, help="Read them as nulls")
    add("--decimal", choices=(".", ","), metavar="C", help=". or ,")
    add("--dates", choices=("dmy", "mdy"), help="The order in dates such as 01/02/2024")
    add("--null", action="append", metavar="WORD", help="Is null in every column; may be repeated")
    add("--text", action="append", default=[], metavar="COLUMN", help="Stays text; may be repeated")
    add("--all-text", action="store_true", help="Every column stays text")
    add(
        "--number",
        action="append",
        default=[],
        metavar="COLUMN",
        help="Its 1.1 and 1.10 are one number; may be repeated",
    )
    return parser


def read_options(words: Sequence[str]) -> Options:
    given = grammar().parse_args(words, Options())
    extensions = given.output.lower().rpartition("/")[2].split(".")[1:]
    given.codec = TEXT_CODECS[extensions.pop()] if TEXT_CODECS.keys() & extensions[-1:] else None
    promised = OTHER_EXTENSIONS.get(extensions[-1], extensions[-1]) if extensions else ""
    if promised in FORMATS and given.format not in (None, promised):
        raise UsageError(f"{given.output}: it would be no {promised} file; give it another name")
    given.format = given.format or promised
    if given.format not in FORMATS:
        known = ", ".join(f".{own}" for own in FORMATS)
        raise UsageError(f"{given.output_name}: name it one of {known}, or give --format")
    if given.codec and given.format not in ("csv", "tsv"):
        raise UsageError(f"{given.output}: only CSV is written with {given.codec}")
    return given
