"""How a frame holds a weight."""

import functools
import json
import math
from dataclasses import asdict, dataclass, replace

import torch

from warppack import _core
from warppack._calls import Request, describe
from warppack._elements import number_named

PACKED_BITS = {torch.bfloat16: (12,), torch.float16: (12, 15)}
PACKED_TILE_ROWS = 16
PACKED_PANEL = (PACKED_TILE_ROWS, 64)  # A matrix is padded to whole ones.
PACKED_SLACK = 1.04  # Values outside their row's range take room, and slow the kernel down.
WIDE_FLOATS = (torch.bfloat16, torch.float16, torch.float32, torch.float64)


@dataclass(frozen=True)
class Coding:
    """Operators take it as `text`, which compilers and exported programs can hold."""

    dtype_name: str
    shape: tuple[int, ...]
    pipeline: str
    tile: int = 0  # Of a flat frame.
    packed_bits: int = 0  # With these the frame is a matrix, and without them flat.
    is_transposed: bool = False  # Whether that matrix is the weight's transpose.
    slab_bytes: int = 0  # With these a product may sum in any order, and decodes no more at once.

    @functools.cached_property
    def text(self) -> str:
        return json.dumps(asdict(self))

    @functools.cached_property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.dtype_name)

    @functools.cached_property
    def count(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def nbytes(self) -> int:
        return int(self.count * self.dtype.itemsize)

    @functools.cached_property
    def matrix_shape(self) -> tuple[int, int]:
        """The rows and the columns in the frame."""
        rows, columns = self.shape[0], self.count // self.shape[0]
        return (columns, rows) if self.is_transposed else (rows, columns)

    @functools.cached_property
    def described(self) -> _core.Descriptor:
        shape = self.matrix_shape if self.packed_bits else (self.count,)
        tile = (self.tile,) if self.tile else None
        request = Request.of({"pipeline": self.pipeline, "tile": tile})
        return describe(number_named(self.dtype_name), shape, request)

    def suits(self, frame_bytes: int) -> bool:
        if not self.packed_bits:
            return frame_bytes < self.nbytes
        sides = zip(self.matrix_shape, PACKED_PANEL, strict=True)
        cells = math.prod(-(-size // unit) * unit for size, unit in sides)
        return frame_bytes < min(cells * self.packed_bits / 8 * PACKED_SLACK, self.nbytes)

    def with_slabs_of(self, size: int) -> "Coding":
        return replace(self, slab_bytes=size)


@functools.cache
def coding_from(text: str) -> Coding:
    fields = json.loads(text)
    return Coding(**fields | {"shape": tuple(fields["shape"])})


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def flat_tile(weight: torch.Tensor, *, is_looked_up: bool) -> int:
    """In elements. Longer tiles take 1% less room, and slow down all but the largest decodings."""
    is_large = weight.nbytes >= 64 << 20 and not is_looked_up
    return int((64 << 10 if is_large else 32 << 10) // weight.itemsize)


def flat_coding(weight: torch.Tensor, *, is_looked_up: bool) -> Coding:
    """These pipelines have a GPU's fastest decoder, and need no workspace."""
    pipeline = "float_split > ans" if weight.dtype in WIDE_FLOATS else "fast"
    tile = flat_tile(weight, is_looked_up=is_looked_up)
    return Coding(name_of(weight.dtype), tuple(weight.shape), pipeline, tile)


def packed_codings(weight: torch.Tensor, *, is_transposed: bool) -> list[Coding]:
    """Those that the fused kernel reads, from the smallest."""
    name, shape = name_of(weight.dtype), tuple(weight.shape)
    return [
        Coding(
            name,
            shape,
            "float_pack(bits=12)" if bits == 12 else "float_pack",
            0,
            bits,
            is_transposed,
        )
        for bits in (PACKED_BITS.get(weight.dtype, ()) if weight.ndim == 2 else ())
    ]
