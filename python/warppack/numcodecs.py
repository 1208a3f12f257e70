"""A numcodecs codec, as Zarr's format 2 uses. It is found by its id, "warppack"."""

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
)
from warppack._elements import DTYPES
from warppack._views import Array
from warppack.errors import UsageError


class Warppack(Codec):  # type: ignore[misc]
    """`abs` bounds the error of floats, and `fill` is one or two values that stay exact."""

    codec_id = "warppack"

    def __init__(self, pipeline: str = "auto", abs: float | None = None, fill: Fill = ()) -> None:
        self.pipeline = pipeline
        self.abs = checked_bound(abs)
        self.fill = list(checked_fills(fill))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Warppack":
        """A store opens however many fills it lists. They matter only when a bound is applied."""
        codec = cls(**{name: value for name, value in config.items() if name != "fill"})
        codec.fill = list(listed_fills(config.get("fill")))
        return codec

    def encode(self, buf: Array) -> bytes:
        """Decoding gives bytes in the order of memory, so only the values' meaning is optional."""
        chunk = ensure_ndarray(buf)
        refuse_variable_length(chunk.dtype)
        if chunk.dtype.kind in "Mm" and chunk.dtype.isnative:
            chunk = chunk.view(np.int64)
        if chunk.dtype not in DTYPES.values():
            if self.abs is not None and chunk.dtype.kind == "f":
                raise UsageError("a bound needs floats in this machine's byte order")
            chunk = ensure_contiguous_ndarray(chunk).view(np.uint8)
        is_fortran = chunk.flags.f_contiguous and not chunk.flags.c_contiguous
        return encode_chunk(chunk.T if is_fortran else chunk, self.pipeline, self.abs, self.fill)

    def decode(self, buf: Array, out: Array = None) -> Array:
        values: np.ndarray[Any, Any] = decompress(ensure_contiguous_ndarray(buf), threads=1)
        return ndarray_copy(values.reshape(-1), out)
