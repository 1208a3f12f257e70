"""What NumPy would lose, without a word, in making one array of nested lists."""

import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warppack.errors import UsageError

# NumPy takes each as one value, or as a buffer of one type.
_SINGLE_SEQUENCES = (str, bytes, bytearray, memoryview, array.array)


def _is_list(kind: type) -> bool:
    return issubclass(kind, Sequence) and not issubclass(kind, _SINGLE_SEQUENCES)


def _leaves(nested: Sequence[Any]) -> Iterator[tuple[type, Iterator[Any]]]:
    """By type, so that a long list of numbers takes no step of Python's for each."""
    for kind in set(map(type, nested)):
        items = _of_type(kind, nested)
        if _is_list(kind):
            yield from _leaves([own for inner in items for own in inner])
        else:
            yield kind, items


def _of_type(kind: type, items: Sequence[Any]) -> Iterator[Any]:
    return (own for own in items if type(own) is kind)


def refuse_masks(data: object) -> None:
    if any(issubclass(kind, np.ma.MaskedArray) for kind, _ in _leaves([data])):
        raise UsageError("a mask would be lost; pass array.filled(value), and fill=value")


def refuse_changed_values(data: object, dtype: np.dtype[Any]) -> None:
    """`dtype` is what NumPy found for all of `data`."""
    if not _is_list(type(data)):
        return
    if dtype.kind in "fc":
        _refuse_integers_as_floats([data], dtype)
    elif dtype.kind in "SUMm" and not all(_keeps(dtype, *leaves) for leaves in _leaves([data])):
        raise UsageError(f"the list's values would change as {dtype}; make an array of it first")


def _keeps(dtype: np.dtype[Any], kind: type, items: Iterator[Any]) -> bool:
    """Nothing may turn into text or a time, and a time may not overflow a finer unit."""
    if issubclass(kind, str | bytes):
        return dtype.kind == ("U" if issubclass(kind, str) else "S")
    try:
        return all(_survives(own, dtype) for own in map(np.asarray, items))
    except OverflowError:
        return False


def _survives(values: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    if values.dtype.kind != dtype.kind:
        return False
    return values.astype(dtype).astype(values.dtype).tobytes() == values.tobytes()


def _refuse_integers_as_floats(nested: Sequence[Any], dtype: np.dtype[Any]) -> None:
    """Integers may stand among floats, if `dtype` holds them exactly."""
    has_floats = False
    integers: list[int] = []
    for kind, items in _leaves(nested):
        if issubclass(kind, float | complex | np.inexact):
            has_floats = True
        elif issubclass(kind, int | np.integer):
            integers += map(int, items)
        else:
            for own in map(np.asarray, items):
                has_floats |= own.dtype.kind not in "biu"
                if own.dtype.kind in "iu":
                    integers += own.ravel().tolist()
    rounded = np.array(integers, dtype).real.tolist()
    if integers and (not has_floats or rounded != integers):
        raise UsageError(f"the list's integers would become {dtype}; make an array of it first")
