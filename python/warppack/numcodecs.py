"""The warppack codec for numcodecs and Zarr format 2.

numcodecs finds the codec by its id, `"warppack"`, so programs that only read need no import.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ensure_ndarray, ndarray_copy

from warppack._calls import decompress
from warppack._chunks import (
    Fill,
    checked_bound,
    checked_fills,
    encode_chunk,
    listed_fills,
    refuse_variable_length,
    with_zarr_fill,
)
from warppack._elements import DTYPES
from warppack._views import Array
from warppack._zarr_caller import caller_of, filter_error, is_called_by_zarr, is_passed_on_by_xarray
from warppack.errors import UsageError


class Warppack(Codec):  # type: ignore[misc]
    """A numcodecs codec that compresses each chunk as one warppack frame, on the CPU.

    Pass it to `zarr.create_array` as `compressors`, together with `zarr_format=2`.

    Args:
        pipeline: A preset (`"fast"`, `"auto"` or `"small"`), or a pipeline such as
            `"float_split > ans"`.
        abs: The absolute error bound for real floats. Other dtypes stay lossless, and the default
            is lossless for all. Do not combine a bound with Zarr filters.
        fill: One or two fill values, which the bound leaves exact. With Zarr 3.3 or later, the
            array's own `fill_value` is added unless it is 0, and counts towards the limit of two.

    Raises:
        UsageError: `abs` is not positive and finite, or there are more than two fill values.
    """

    codec_id = "warppack"
    _is_from_a_store = False

    def __init__(self, pipeline: str = "auto", abs: float | None = None, fill: Fill = ()) -> None:
        self.pipeline = pipeline
        self.abs = checked_bound(abs)
        self.fill = list(checked_fills(fill))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Warppack":
        """Creates the codec from stored metadata, which may list any number of fill values."""
        codec = cls(**{name: value for name, value in config.items() if name != "fill"})
        codec.fill = list(listed_fills(config.get("fill")))
        codec._is_from_a_store = is_called_by_zarr()
        return codec

    def get_config(self) -> dict[str, Any]:
        """Returns the codec's entry for an array's metadata.

        If xarray has carried the codec from a store to a new array, the codec drops its bound.
        """
        # Format 2 cannot replace a codec. xarray only reads from the array that shares this one.
        if self.abs is not None and self._is_from_a_store and is_passed_on_by_xarray(self):
            self.abs = None
        return dict(super().get_config())

    def encode(self, buf: Array) -> bytes:
        """Compresses one chunk.

        Args:
            buf: An array or a buffer. Dtypes that warppack lacks are compressed as bytes.

        Returns:
            The frame, which decodes to the chunk's elements in memory order.

        Raises:
            UsageError: The dtype is variable-length, or a bound is set and the floats are not in
                native byte order. With Zarr 3.3 or later, also if a bound follows a filter.
        """
        chunk = ensure_ndarray(buf)
        refuse_variable_length(chunk.dtype)
        fills = self.fill if self.abs is None else self._fills_under_bound(chunk.dtype)
        if chunk.dtype.kind in "Mm" and chunk.dtype.isnative:
            chunk = chunk.view(np.int64)
        if chunk.dtype not in DTYPES.values():
            if self.abs is not None and chunk.dtype.kind == "f":
                raise UsageError("a bound needs floats in this machine's byte order")
            chunk = ensure_contiguous_ndarray(chunk).view(np.uint8)
        is_fortran = chunk.flags.f_contiguous and not chunk.flags.c_contiguous
        return encode_chunk(chunk.T if is_fortran else chunk, self.pipeline, self.abs, fills)

    def _fills_under_bound(self, dtype: np.dtype[Any]) -> Sequence[float]:
        filters, spec = caller_of(self)
        if spec is None or "f" not in (dtype.kind, spec.dtype.to_native_dtype().kind):
            return self.fill
        if filters:
            raise filter_error()
        return with_zarr_fill(self.fill, spec.fill_value, dtype)

    def decode(self, buf: Array, out: Array = None) -> Array:
        """Decompresses one chunk.

        Args:
            buf: A frame that `encode` returned.
            out: An array of the chunk's size in bytes, to receive the result.

        Returns:
            `out`, or else a new one-dimensional array.

        Raises:
            DataError: The frame is corrupt.
        """
        values: np.ndarray[Any, Any] = decompress(ensure_contiguous_ndarray(buf), threads=1)
        return ndarray_copy(values.reshape(-1), out)
