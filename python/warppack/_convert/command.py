"""The command's course, and how it ends."""

import contextlib
import sys
from collections.abc import Sequence

from warppack._convert.files import output_file, seekable_input
from warppack._convert.options import Options, read_options
from warppack._convert.report import Report
from warppack.errors import Error, UsageError

EXTRAS = {"pyarrow": "arrow", "duckdb": "csv", "vortex": "vortex"}


def convert(given: Options) -> None:
    from warppack._convert.reading import read
    from warppack._convert.writing import write

    with contextlib.closing(Report(given)) as report:
        with output_file(given) as output:
            path = seekable_input(given, output.scratch)
            source = read(path, output.scratch, given, report)
            write(source, output.path, given, report)
            sizes = [own.stat().st_size for own in (path, output.path) if own.is_file()]
        report.finish(source.rows_read, sizes)


def complain(message: object, status: int) -> int:
    print(f"warppack: {message}", file=sys.stderr)
    return status


def main(words: Sequence[str]) -> int:
    try:
        convert(read_options(words))
    except ModuleNotFoundError as missing:
        if missing.name not in EXTRAS:
            raise
        extra = f"warppack[{EXTRAS[missing.name]}]"
        return complain(f"this needs {missing.name}; run pip install '{extra}'", 1)
    except OSError as failure:
        named = failure.filename and f"{failure.filename}: {failure.strerror}"
        return complain(named or failure, 1)
    except Error as failure:
        return complain(failure, 2 if isinstance(failure, UsageError) else 1)
    except MemoryError:
        return complain("too little memory", 1)
    return 0
