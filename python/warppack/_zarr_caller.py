"""Tells a warppack codec how Zarr and xarray are using it, so that it can guard its error bound.

A bound does not hold after a filter: `Delta`, for one, adds the errors up. Nor does a bound suit a
new array to which xarray has passed it on, whose values may be in other units. Zarr has no
interface that tells a codec about either, so the codec looks at the call stack. If the caller is
not recognised, nothing is found and the write goes on.
"""

import inspect
import itertools
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from warppack.errors import UsageError


class Caller(NamedTuple):
    filters: tuple[Any, ...] = ()
    spec: Any = None  # The array's `ArraySpec`, which format 2 does not pass to a codec.


def caller_of(codec: object) -> Caller:
    for frame in _frames_in("zarr.", inspect.currentframe()):
        known = getattr(frame.f_locals.get("self"), "__dict__", {})
        if known.get("array_bytes_codec") is codec:
            return Caller(tuple(known.get("array_array_codecs", ())))
        chain = [*(known.get("filters") or ()), known.get("compressor")]
        before = tuple(itertools.takewhile(lambda own: own is not codec, chain))
        if len(before) < len(chain):
            return Caller(before, frame.f_locals.get("chunk_spec"))
    return Caller()


def is_called_by_zarr() -> bool:
    return any(_frames_in("zarr.", inspect.currentframe()))


def is_passed_on_by_xarray(codec: object) -> bool:
    """Whether xarray is writing a variable that has this very object in its `encoding`.

    Zarr creates arrays on a thread of its own, so xarray is on another thread's stack. An array
    that already exists has its own codec object, made from its metadata.
    """
    for top in sys._current_frames().values():
        for frame in _frames_in("xarray.backends.zarr", top):
            encoding = frame.f_locals.get("encoding")
            if isinstance(encoding, dict) and _holds(list(encoding.values()), codec):
                return True
    return False


def _holds(setting: object, codec: object) -> bool:
    """A sharding codec holds others in `codecs`."""
    parts = setting if isinstance(setting, list | tuple) else getattr(setting, "codecs", ())
    return setting is codec or any(_holds(own, codec) for own in parts)


def _frames_in(module_prefix: str, frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        if str(frame.f_globals.get("__name__")).startswith(module_prefix):
            yield frame
        frame = frame.f_back


def filter_error() -> UsageError:
    return UsageError("an error bound does not hold after a filter; leave out abs or the filter")
