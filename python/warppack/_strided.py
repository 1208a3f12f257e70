"""Tensors of a PyTorch file that are strided views of a stored array, and may share it."""

from typing import NamedTuple

import numpy as np

from warppack._elements import element_named, numpy_dtype
from warppack._views import HOST, NUMPY, Array, Framework, View


class Strided(NamedTuple):
    """Where a tensor lies in its array. Both count bytes."""

    offset: int
    strides: tuple[int, ...]

    def end(self, shape: tuple[int, ...], dtype: str) -> int:
        if 0 in shape:
            return self.offset
        reach = sum(step * (count - 1) for step, count in zip(self.strides, shape, strict=True))
        return self.offset + reach + element_named(dtype).size


def has_strides(framework: Framework, device: int) -> bool:
    """Whether its arrays can view memory there. Others get a copy, which is made on the host."""
    return framework.name == "torch" or (framework, device) == (NUMPY, HOST)


def view_of(memory: View, where: Strided, shape: tuple[int, ...], dtype: str) -> Array:
    """`memory` is NumPy's on the host, or PyTorch's."""
    if 0 in shape:
        return memory.new(shape, dtype).result()
    if memory.framework is NUMPY:
        buffer = memory.owner.reshape(-1).view(np.uint8)
        return np.ndarray(shape, numpy_dtype(dtype), buffer, where.offset, where.strides)
    size = element_named(dtype).size
    strides = [step // size for step in where.strides]
    tensor = memory.new((0,), dtype).result()
    return tensor.set_(memory.owner.untyped_storage(), where.offset // size, shape, strides)
