"""What indices and windows ask of an array, be it a frame or a file's."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from warppack import _core
from warppack._elements import Element, numpy_dtype
from warppack._frameworks import view_of
from warppack._views import NUMPY, Array, DeviceArray, View
from warppack.errors import UsageError

Indices: TypeAlias = range | NDArray[np.int64]


class Index(NamedTuple):
    """A key, with NumPy's meaning."""

    axes: list[Indices]
    shape: tuple[int, ...]  # Of the result, before `order`.
    order: tuple[int, ...] | None  # NumPy puts a list first if a slice parts it from an integer.
    has_ellipsis: bool

    @classmethod
    def of(cls, key: object, extents: Sequence[int]) -> "Index":
        given = key if isinstance(key, tuple) else (key,)
        spare = len(extents) - sum(item is not None and item is not Ellipsis for item in given)
        gaps = sum(item is Ellipsis for item in given)
        if spare < 0 or gaps > 1:
            raise IndexError(f"too many indices for {len(extents)} axes")
        axes: list[Indices] = []
        shape: list[int] = []
        listed: range | None = None
        picking = []  # The places of the integers and the list in the key.
        for place, item in enumerate(given if gaps else (*given, ...)):
            if item is None:
                shape.append(1)
            elif item is Ellipsis:
                whole = extents[len(axes) : len(axes) + spare]
                axes += map(range, whole)
                shape += whole
            elif isinstance(item, slice):
                axes.append(range(extents[len(axes)])[item])
                shape.append(len(axes[-1]))
            else:
                picking.append(place)
                indices, own = picked(item, extents[len(axes)])
                if own and listed is not None:
                    raise IndexError("only one axis takes a list; see gather for windows")
                listed = range(len(shape), len(shape) + len(own)) if own else listed
                axes.append(indices)
                shape += own
        if listed is None or listed.start == 0 or picking[-1] - picking[0] < len(picking):
            return cls(axes, tuple(shape), None, gaps != 0)
        others = (axis for axis in range(len(shape)) if axis not in listed)
        return cls(axes, tuple(shape), (*listed, *others), gaps != 0)

    def ordered(self, result: Array) -> Array:
        return result if self.order is None else permuted(result, self.order)


def picked(item: Any, extent: int) -> tuple[Indices, tuple[int, ...]]:  # noqa: ANN401
    """What an integer, a list or a mask takes along an axis, and the shape of that."""
    if isinstance(item, int) and not isinstance(item, bool):
        values = item
    else:
        is_on_gpu = hasattr(item, "__cuda_array_interface__")
        given = view_of(item).on_host() if is_on_gpu else np.asarray(item)
        if given.dtype.kind == "b" and given.shape == (extent,):
            given = np.flatnonzero(given)
        if given.dtype.kind not in "iu" and (given.size or isinstance(item, np.ndarray)):
            raise IndexError("indices are integers, slices, ..., None, a list or an axis's mask")
        if given.ndim:
            if given.size and not -extent <= int(given.min()) <= int(given.max()) < extent:
                raise IndexError(f"the list has an index outside an axis of {extent}")
            flat = given.astype(np.int64).ravel()
            return np.where(flat < 0, flat + extent, flat), given.shape
        values = operator.index(given.item())
    if not -extent <= values < extent:
        raise IndexError(f"the index {values} is outside an axis of {extent}")
    return range(values % extent, values % extent + 1), ()


def selection_of(axes: Sequence[Indices], stored_shape: Sequence[int]) -> _core.Selection:
    ranges, listed, indices = [], len(stored_shape), (0, 0)
    for axis, own in enumerate(axes):
        if isinstance(own, range):
            ranges.append((own[0] if own else 0, len(own), own.step if len(own) > 1 else 1))
        else:
            ranges.append((0, 0, 1))
            listed, indices = axis, (own.ctypes.data, own.nbytes)
    return _core.Selection.along(stored_shape, ranges, listed, indices)


def permuted(array: Array, axes: tuple[int, ...]) -> Array:
    if axes == tuple(range(len(axes))):
        return array
    if isinstance(array, DeviceArray):
        raise UsageError("the result is not in C order, so on a GPU it needs a framework")
    return array.permute(axes) if hasattr(array, "permute") else array.transpose(axes)


def pad_bytes(pad: object, element: Element) -> bytes | None:
    """None for the edge, and none for zeros, which every element type has."""
    if isinstance(pad, str) and pad == "edge":
        return None
    if isinstance(pad, int) and pad == 0:
        return b""
    value = np.array(pad, numpy_dtype(element.name))
    if value.shape or (value.dtype.kind in "biu" and value.item() != pad):
        raise UsageError(f"{value.dtype} cannot hold the pad {pad!r}")
    return value.tobytes()


def stored_origins(origins: Array, rank: int, element: Element) -> View:
    """As `i64`, with a coordinate for each stored axis."""
    given = view_of(origins)
    if numpy_dtype(given.dtype).kind not in "iu" or given.shape[1:] != (rank,):
        raise UsageError(f"origins are integers, in rows of {rank}")
    if given.dtype == "i64" and element.words == 1:
        return given
    stored = np.zeros((given.shape[0], rank + (element.words > 1)), np.int64)
    stored[:, :rank] = given.on_host()
    return NUMPY.view(stored)
