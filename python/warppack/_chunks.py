"""What the codecs for chunked stores share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from warppack import _core
from warppack._calls import DEFAULTS, compress
from warppack._elements import MAX_RANK, element_named, name_of
from warppack._views import NUMPY, Array
from warppack.errors import UsageError

Fill: TypeAlias = float | Sequence[float] | None

MAX_FILLS = 2


def checked_bound(bound: float | None) -> float | None:
    if bound is not None and not 0 < bound < float("inf"):
        raise UsageError(f"abs must be a positive, finite number or None (lossless), not {bound}")
    return None if bound is None else float(bound)


def listed_fills(fill: Fill) -> tuple[float, ...]:
    """The distinct fill values, less NaN, infinities and huge values, which stay exact anyway."""
    given = np.ravel([] if fill is None else fill)
    if given.dtype.kind not in "iuf":
        raise UsageError(f"fill is a number or a list of numbers, not {fill!r}")
    return tuple(dict.fromkeys(own for own in map(float, given) if abs(own) < DEFAULTS.huge))


def checked_fills(fill: Fill) -> tuple[float, ...]:
    fills = listed_fills(fill)
    if len(fills) > MAX_FILLS:
        raise UsageError(f"there can be {MAX_FILLS} fill values, not {len(fills)}: {fills}")
    return fills


def with_zarr_fill(fill: Fill, fill_value: float | None, dtype: np.dtype[Any]) -> tuple[float, ...]:
    """Adds a Zarr array's fill value, unless it is 0, the default of an array that names none."""
    with np.errstate(over="ignore"):
        return checked_fills(np.array([*listed_fills(fill), fill_value or np.nan], dtype).tolist())


def refuse_variable_length(dtype: np.dtype[Any]) -> None:
    if dtype.hasobject:
        raise UsageError(f"the dtype {dtype} is variable-length; give that array another codec")


def encode_chunk(chunk: Array, pipeline: str, bound: float | None, fills: Sequence[float]) -> bytes:
    element = element_named(name_of(chunk.dtype))
    if chunk.ndim + (element.words > 1) > MAX_RANK:
        chunk = chunk.reshape(-1)
    if element.stored_name:
        return bytes(compress(chunk, pipeline=pipeline, threads=1))
    values = NUMPY.view(chunk)
    return _core.compress_chunk(
        values.dtype, values.shape, values.extent, pipeline, bound or 0.0, fills
    )
