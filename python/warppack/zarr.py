"""A Zarr 3 codec from arrays to bytes. It is found by its name, "warppack"."""

import asyncio
from dataclasses import dataclass
from typing import Any

import numpy as np
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from warppack._chunks import checked_bound, encode_chunk
from warppack._frame import Frame
from warppack.errors import DataError


@dataclass(frozen=True)
class WarppackCodec(ArrayBytesCodec):
    """`abs` bounds the error of floats. The array's fill value, and `fill`, stay exact."""

    pipeline: str = "auto"
    abs: float | None = None
    fill: float | None = None

    is_fixed_size = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "abs", checked_bound(self.abs))
        has_fill = self.fill is not None and np.isfinite(self.fill)
        object.__setattr__(self, "fill", float(self.fill or 0) if has_fill else None)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "WarppackCodec":
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        settings = {name: value for name, value in vars(self).items() if value is not None}
        return {"name": "warppack", "configuration": settings}

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("a frame's size depends on its values")

    async def _encode_single(self, chunk_array: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        chunk = chunk_array.as_numpy_array()
        fills = [] if self.fill is None else [self.fill]
        # Zero is the fill value of an array that names none, and is a level in any case.
        if chunk.dtype.kind == "f" and chunk_spec.fill_value:
            fills.append(float(chunk_spec.fill_value))
        frame = await asyncio.to_thread(encode_chunk, chunk, self.pipeline, self.abs, fills)
        return chunk_spec.prototype.buffer.from_bytes(frame)

    async def _decode_single(self, chunk_bytes: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        frame = Frame(chunk_bytes.as_numpy_array())
        dtype = chunk_spec.dtype.to_native_dtype().newbyteorder("=")
        if (frame.shape, frame.dtype) != (chunk_spec.shape, dtype):
            raise DataError("a chunk does not have its array's dtype and chunk shape")
        values = await asyncio.to_thread(frame.decompress, None, 1)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values)
