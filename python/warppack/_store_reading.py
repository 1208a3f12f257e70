"""Reading a selection of a Zarr array or an HDF5 dataset to a device."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from warppack import _core
from warppack._chunk_grid import Grid, Plan, Run, combinations
from warppack._elements import DTYPES, element_named, name_of
from warppack._frameworks import framework_named, view_of
from warppack._indexing import Index, selection_of
from warppack._views import HOST, NUMPY, Array, Framework, device_number
from warppack.errors import UsageError

# What a store's own reader is asked for at once, unless one chunk is larger.
BOX_BYTES = 128 << 20
MOST_SKIPPED = 64  # A box does not grow along an axis with a longer step, or one beyond a chunk.


def is_basic(item: object) -> bool:
    """Both stores give these NumPy's meaning. They differ on all else, or refuse it."""
    if isinstance(item, slice):
        parts = (item.start, item.stop, item.step)
        is_sound = all(own is None or isinstance(own, int | np.integer) for own in parts)
        return is_sound and (item.step is None or item.step > 0)
    return item is Ellipsis or (isinstance(item, int | np.integer) and not isinstance(item, bool))


def shown(name: str) -> str:
    """A path need not be UTF-8, and a message must."""
    return name.encode(errors="backslashreplace").decode()


def swap_filters(dtype: np.dtype[Any]) -> list[_core.Filter]:
    """For values that are stored in the other byte order than the machine's."""
    return [_core.Filter("swap", DTYPES[element_named(name_of(dtype)).storage].itemsize)]


def read_selection(
    array: Array,
    selection: object,
    device: object,
    framework: str,
    chunk: Sequence[int] | None,
    plan_of: Callable[[list[range]], Plan | None],
) -> Array:
    """`plan_of` is given a range for each axis, and returns None if only the store can decode."""
    maker, target = framework_named(framework), device_number(device)
    items = selection if isinstance(selection, tuple) else (selection,)
    name = None
    with contextlib.suppress(UsageError):
        name = name_of(array.dtype)
    if name is None or array.shape is None or not all(map(is_basic, items)):
        return read_by_store(array, selection, maker, target)

    index = Index.of(selection, array.shape)
    axes = [own for own in index.axes if isinstance(own, range)]
    if 0 in index.shape:
        return maker.empty(index.shape, name, target).result()
    plan = plan_of(axes)
    if plan is None and math.prod(index.shape) * array.dtype.itemsize > BOX_BYTES:
        plan = plan_of_boxes(array, chunk or [1] * len(axes), axes)
    if plan is None:
        return read_by_store(array, selection, maker, target)

    result = maker.empty(index.shape, name, target)
    chosen = selection_of(axes, array.shape)
    for table, prefix, keys, buffers in plan.runs:
        rows = table.ctypes.data, table.nbytes
        extents = [(own.ctypes.data, own.nbytes) for own in buffers]
        plan.layout.read(chosen, rows, prefix, keys, extents, result.extent, result.place())
    return result.result()


def read_by_store(array: Array, selection: object, maker: Framework, device: int) -> Array:
    values = array[selection]
    if isinstance(values, bytes | str):  # One string, which a view would take for its bytes.
        values = np.array(values, None if array.dtype.names else array.dtype)
    try:
        view = view_of(values)
    except UsageError:
        if (maker, device) == (NUMPY, HOST):
            return values  # Objects and the like, which only NumPy holds.
        raise
    return view.moved(maker, device).result()


def plan_of_boxes(array: Array, chunk: Sequence[int], axes: list[range]) -> Plan | None:
    """The store reads a box of its chunks at a time, so the host never holds all the values."""
    box = list(chunk)
    for axis, own in reversed(list(enumerate(axes))):
        while (
            own.step <= max(chunk[axis], MOST_SKIPPED)
            and box[axis] <= own[-1] - own[0]
            and 2 * math.prod(box) * array.dtype.itemsize <= BOX_BYTES
        ):
            box[axis] *= 2
        box[axis] = min(box[axis], array.shape[axis])
    dtype = array.dtype if array.dtype.names else array.dtype.newbyteorder("=")
    fill = bytes(dtype.itemsize)
    layout = _core.ChunkLayout("", array.shape, box, range(len(box)), fill, [], False)

    def runs() -> Iterator[Run]:
        grid = Grid(array.shape, box, axes)
        values = np.zeros(box, dtype)
        for position in combinations(grid.touched, 1):
            inside, outside = [], []
            for own, start, side in zip(axes, (position[0] * box).tolist(), box, strict=True):
                first = max(own[0], start + (own[0] - start) % own.step)
                end = min(own[-1] + 1, start + side)
                inside.append(slice(first - start, end - start, own.step))
                outside.append(slice(first, end, own.step))
            part = array[tuple(outside)]
            # Zarr can be set to give CuPy's arrays.
            values[tuple(inside)] = (
                part if isinstance(part, np.ndarray) else view_of(part).on_host()
            )
            yield grid.run_of(position, [values.reshape(-1).view(np.uint8)])

    return Plan(layout, runs()) if layout.is_readable else None
