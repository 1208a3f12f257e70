"""A numcodecs codec, as Zarr's format 2 uses. It is found by its id, "warppack"."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numcodecs.abc import Codec
from numcodecs.compat import ensure_contiguous_ndarray, ensure_ndarray, ndarray_copy

from warppack._calls import decompress
from warppack._chunks import checked_bound, encode_chunk
from warppack._elements import DTYPES
from warppack._frameworks import Array
from warppack.errors import UsageError


class Warppack(Codec):  # type: ignore[misc]
    """`abs` bounds the error of floats, and `fill` lists up to two values that stay exact."""

    codec_id = "warppack"

    def __init__(
        self, pipeline: str = "auto", abs: float | None = None, fill: Sequence[float] = ()
    ) -> None:
        self.pipeline = pipeline
        self.abs = checked_bound(abs)
        self.fill = [float(value) for value in fill]

    def encode(self, buf: Array) -> bytes:
        """Decoding gives bytes in the order of memory, so only the values' meaning is optional."""
        chunk = ensure_ndarray(buf)
        if chunk.dtype not in DTYPES.values():
            if self.abs is not None and chunk.dtype.kind == "f":
                raise UsageError("a bound needs floats in this machine's byte order")
            chunk = ensure_contiguous_ndarray(chunk).view(np.uint8)
        is_fortran = chunk.flags.f_contiguous and not chunk.flags.c_contiguous
        return encode_chunk(chunk.T if is_fortran else chunk, self.pipeline, self.abs, self.fill)

    def decode(self, buf: Array, out: Array = None) -> Array:
        values: np.ndarray[Any, Any] = decompress(ensure_contiguous_ndarray(buf), threads=1)
        return ndarray_copy(values.reshape(-1), out)
