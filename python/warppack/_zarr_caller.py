"""Finds the filters that Zarr has applied to a chunk before it reaches a warppack codec.

An error bound does not hold after a filter: `Delta`, for one, adds the errors up. Zarr has no
interface that tells a codec about the rest of its chain, so the codec looks at the Zarr object
that is calling it. If the caller is not recognised, nothing is found and the write goes on.
"""

import inspect
import itertools
from typing import Any, NamedTuple

from warppack.errors import UsageError


class Caller(NamedTuple):
    filters: tuple[Any, ...] = ()
    spec: Any = None  # The array's `ArraySpec`, which format 2 does not pass to a codec.


def caller_of(codec: object) -> Caller:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if not str(frame.f_globals.get("__name__")).startswith("zarr."):
            continue
        known = getattr(frame.f_locals.get("self"), "__dict__", {})
        if known.get("array_bytes_codec") is codec:
            return Caller(tuple(known.get("array_array_codecs", ())))
        chain = [*(known.get("filters") or ()), known.get("compressor")]
        before = tuple(itertools.takewhile(lambda own: own is not codec, chain))
        if len(before) < len(chain):
            return Caller(before, frame.f_locals.get("chunk_spec"))
    return Caller()


def filter_error() -> UsageError:
    return UsageError("an error bound does not hold after a filter; leave out abs or the filter")
