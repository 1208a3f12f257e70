"""A table on its way from one library to another."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from warppack.errors import DataError, Error, FileError

BATCH_BYTES = 32 << 20


@contextlib.contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Makes one line with the file's name of whatever a library raises."""
    try:
        yield
    except FileError as failure:
        if failure.filename:  # It may be a temporary one.
            failure.filename = name
        raise
    except (Error, ImportError, MemoryError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as failure:  # A panic in Rust is no `Exception`.
        reason = getattr(failure, "strerror", None) or str(failure).strip().partition("\n")[0]
        raise DataError(f"{name}: {reason}") from failure


@dataclass
class Source:
    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]
    rows: int | None = None
    rows_read: int = 0
