"""The warppack codec for Zarr format 3, and a reader that decodes Zarr arrays on a GPU.

Zarr finds the codec by its name, `"warppack"`, so programs that only read need no import.
For Zarr format 2, see `warppack.numcodecs`.
"""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import zarr
from zarr.abc.codec import ArrayBytesCodec
from zarr.codecs import TransposeCodec
from zarr.core.array_spec import ArraySpec
from zarr.core.buffer import Buffer, NDBuffer

from warppack._chunks import (
    Fill,
    checked_bound,
    checked_fills,
    encode_chunk,
    listed_fills,
    refuse_variable_length,
    with_zarr_fill,
)
from warppack._frame import Frame
from warppack._store_reading import read_selection
from warppack._views import NUMPY, Array
from warppack._zarr_caller import caller_of, filter_error, is_called_by_zarr, is_passed_on_by_xarray
from warppack._zarr_chunks import plan_of
from warppack.errors import DataError, UsageError


def read(
    array: Array, selection: object = ..., *, device: object = "cpu", framework: str = NUMPY.name
) -> Array:
    """Reads a selection of a Zarr array, and decompresses its chunks on the CPU or a GPU.

    The array can use ordinary codecs such as Zstd, gzip or Blosc; it does not have to be
    written by warppack. Anything that warppack cannot decode is read by Zarr and then copied to
    the device, with the same result. The call is synchronous, and Ctrl-C interrupts it.

    Args:
        array: An open `zarr.Array`, in format 2 or 3.
        selection: An index, such as `np.s_[:10, ::2]`. The default selects everything.
        device: Where to decode and place the result: `"cpu"`, `"cuda"` or `"cuda:N"`.
        framework: The library of the result, such as `"torch"` or `"cupy"`. By default the result
            is a NumPy array on the CPU, and a `DeviceArray` on a GPU.

    Returns:
        The values of `array[selection]`, in C order and native byte order. CF attributes such as
        `scale_factor` are not applied.

    Raises:
        DataError: A chunk is corrupt. The message gives its position in the chunk grid.
        UsageError: `array` is not a `zarr.Array`.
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
    """Many filters leave the chunk or the fill value unlike the spec, even from outside a shard."""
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


@dataclass(frozen=True)
class WarppackCodec(ArrayBytesCodec):
    """A Zarr format 3 serializer that compresses each chunk as one warppack frame, on the CPU.

    Pass it to `zarr.create_array` as `serializer`, together with `compressors=None`. Zarr calls
    the methods of this class; you only construct it.

    Args:
        pipeline: A preset (`"fast"`, `"auto"` or `"small"`), or a pipeline such as
            `"float_split > ans"`.
        abs: The absolute error bound for real floats. Other dtypes stay lossless, and the default
            is lossless for all.
        fill: One or two fill values, which the bound leaves exact. The array's own `fill_value`
            is added unless it is 0, and counts towards the limit of two.

    Raises:
        UsageError: `abs` is not positive and finite, or there are more than two fill values.
            Creating an array raises it for a variable-length dtype. Writing raises it if `abs`
            is combined with any filter other than a transpose.
    """

    pipeline: str = "auto"
    abs: float | None = None
    fill: Fill = None

    is_fixed_size = False
    _is_from_a_store = False

    def __post_init__(self) -> None:
        fills = checked_fills(self.fill)
        object.__setattr__(self, "abs", checked_bound(self.abs))
        object.__setattr__(self, "fill", fills[0] if len(fills) == 1 else fills or None)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "WarppackCodec":
        """Creates the codec from its entry in an array's `zarr.json`."""
        codec = cls(**data.get("configuration", {}))
        object.__setattr__(codec, "_is_from_a_store", is_called_by_zarr())
        return codec

    def to_dict(self) -> dict[str, Any]:
        """Returns the codec's entry for an array's `zarr.json`."""
        settings = {"pipeline": self.pipeline, "abs": self.abs, "fill": self.fill}
        given = {name: value for name, value in settings.items() if value is not None}
        return {"name": "warppack", "configuration": given}

    def evolve_from_array_spec(self, array_spec: ArraySpec) -> "WarppackCodec":
        """Checks that the codec supports the array's dtype and fill value, and returns it.

        If xarray has carried the codec from a store to a new array, the result has no bound.
        """
        refuse_variable_length(array_spec.dtype.to_native_dtype())
        self._fills_for(array_spec)  # Too many are refused now, and not at each write.
        if self.abs is not None and self._is_from_a_store and is_passed_on_by_xarray(self):
            return replace(self, abs=None)
        return self

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: ArraySpec) -> int:
        """Raises `NotImplementedError`, because the compressed size depends on the values."""
        raise NotImplementedError("a frame's size depends on its values")

    async def encode(
        self, chunks_and_specs: Iterable[tuple[NDBuffer | None, ArraySpec]]
    ) -> Iterable[Buffer | None]:
        """Compresses a batch of chunks."""
        self._check_filters()  # Each chunk then gets a task, from which the caller is not visible.
        return await super().encode(chunks_and_specs)

    def _check_filters(self) -> None:
        """Only writes are checked, so that an array with such filters still opens."""
        filters = () if self.abs is None else caller_of(self).filters
        if not all(isinstance(own, TransposeCodec) for own in filters):
            raise filter_error()

    def _fills_for(self, spec: ArraySpec) -> tuple[float, ...]:
        dtype = spec.dtype.to_native_dtype()
        if self.abs is None or dtype.kind != "f":
            return listed_fills(self.fill)
        return with_zarr_fill(self.fill, spec.fill_value, dtype)

    async def _encode_single(self, chunk_array: NDBuffer, chunk_spec: ArraySpec) -> Buffer:
        self._check_filters()  # Zarr's fused pipeline does not go through `encode`.
        chunk = chunk_array.as_numpy_array()
        if self.abs is not None and _shows_a_filter(chunk, chunk_spec):
            raise filter_error()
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
