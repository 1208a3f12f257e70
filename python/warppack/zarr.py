"""Reading Zarr arrays to a GPU, and a Zarr 3 codec that is found by its name, "warppack"."""

import asyncio
import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import zarr
from zarr.abc.codec import ArrayBytesCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from warppack._chunks import (
    Fill,
    checked_bound,
    checked_fills,
    encode_chunk,
    listed_fills,
    refuse_variable_length,
)
from warppack._frame import Frame
from warppack._store_reading import read_selection
from warppack._views import NUMPY, Array
from warppack._zarr_chunks import plan_of
from warppack.errors import DataError, UsageError


def read(
    array: Array, selection: object = ..., *, device: object = "cpu", framework: str = NUMPY.name
) -> Array:
    """`array[selection]` of a `zarr.Array`, decoded on `device`.

    What warppack cannot decode is read by Zarr, and copied there.
    """
    if not isinstance(array, zarr.Array):
        raise UsageError(
            f"read takes a zarr.Array, not {type(array).__name__}; see zarr.open_array"
        )
    try:
        chunk = array.chunks
    except NotImplementedError:  # Its chunks differ in shape.
        chunk = None
    return read_selection(array, selection, device, framework, chunk, partial(plan_of, array))


def _native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype.newbyteorder("=")


def _shows_a_filter(chunk: Array, spec: ArraySpec) -> bool:
    """Zarr names no filter to a codec, but many leave the chunk or the fill unlike the spec."""
    dtype = _native(spec.dtype.to_native_dtype())
    if (chunk.shape, _native(chunk.dtype)) != (spec.shape, dtype):
        return True
    is_cast = isinstance(spec.fill_value, np.generic) and spec.fill_value.dtype == dtype
    return dtype.kind in "iuf" and not is_cast


def _may_stand_for(found: np.dtype[Any], declared: np.dtype[Any]) -> bool:
    """Unannounced, `Quantize` passes floats on at another width, and `BitRound` as integers."""
    if declared.kind != "f":
        return _native(found) == _native(declared)
    return found.kind == "f" or (found.kind, found.itemsize) == ("i", declared.itemsize)


def _as_declared(chunk: Array, spec: ArraySpec) -> Array:
    """Undoes what a filter did unannounced, where Zarr's own serializer would."""
    declared = spec.dtype.to_native_dtype()
    if _may_stand_for(chunk.dtype, declared):
        return chunk.reshape(spec.shape)
    if chunk.nbytes != math.prod(spec.shape) * declared.itemsize:
        raise UsageError(f"a filter declares {declared} and gives {chunk.dtype}")
    return chunk.reshape(-1).view(declared).reshape(spec.shape)


@dataclass
class _Dtypes:
    """What one array has told its codec. They differ behind a filter that casts."""

    of_chunks: object = None
    of_array: object = None


@dataclass(frozen=True)
class WarppackCodec(ArrayBytesCodec):
    """`abs` bounds the error of floats. `fill` and the array's fill value stay exact."""

    pipeline: str = "auto"
    abs: float | None = None
    fill: Fill = None
    _dtypes: _Dtypes = field(default_factory=_Dtypes, compare=False, repr=False, kw_only=True)

    is_fixed_size = False

    def __post_init__(self) -> None:
        fills = checked_fills(self.fill)
        object.__setattr__(self, "abs", checked_bound(self.abs))
        object.__setattr__(self, "fill", fills[0] if len(fills) == 1 else fills or None)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "WarppackCodec":
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        settings = {"pipeline": self.pipeline, "abs": self.abs, "fill": self.fill}
        given = {name: value for name, value in settings.items() if value is not None}
        return {"name": "warppack", "configuration": given}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> "WarppackCodec":
        refuse_variable_length(array_spec.dtype.to_native_dtype())
        self._fills_for(array_spec)  # Too many are refused now, and not at each write.
        known = self._dtypes.of_array if self._dtypes.of_chunks == array_spec.dtype else None
        return replace(self, _dtypes=_Dtypes(array_spec.dtype, known))

    def validate(self, *, dtype: object, **_layout: object) -> None:
        """It must not refuse a filter: Zarr also calls it to open an array for reading."""
        self._dtypes.of_array = dtype

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        raise NotImplementedError("a frame's size depends on its values")

    def _fills_for(self, spec: ArraySpec) -> tuple[float, ...]:
        dtype = spec.dtype.to_native_dtype()
        if self.abs is None or dtype.kind != "f":
            return listed_fills(self.fill)
        # Zero is the fill value of an array that names none.
        fills = [*listed_fills(self.fill), spec.fill_value or math.nan]
        with np.errstate(over="ignore"):
            return checked_fills(np.array(fills, dtype).tolist())

    async def _encode_single(self, chunk_array: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        chunk, told = chunk_array.as_numpy_array(), self._dtypes
        is_cast = told.of_chunks == chunk_spec.dtype and told.of_array not in (None, told.of_chunks)
        if self.abs is not None and (is_cast or _shows_a_filter(chunk, chunk_spec)):
            raise UsageError("a bound does not hold behind a filter; leave out abs or the filter")
        chunk = _as_declared(chunk, chunk_spec)
        fills = self._fills_for(chunk_spec)
        frame = await asyncio.to_thread(encode_chunk, chunk, self.pipeline, self.abs, fills)
        return chunk_spec.prototype.buffer.from_bytes(frame)

    async def _decode_single(self, chunk_bytes: Buffer, chunk_spec: ArraySpec) -> NDBuffer:
        frame = Frame(chunk_bytes.as_numpy_array())
        dtype, shape = chunk_spec.dtype.to_native_dtype(), chunk_spec.shape
        is_flat = frame.shape == (math.prod(shape),)
        if not (_may_stand_for(frame.dtype, dtype) and (frame.shape == shape or is_flat)):
            raise DataError("a chunk does not have its array's dtype and chunk shape")
        values = await asyncio.to_thread(frame.decompress, None, 1)
        # A filter reads the chunk's memory, so the byte order matters.
        if _native(frame.dtype) == _native(dtype):
            values = values.astype(dtype, copy=False)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(values.reshape(shape))
