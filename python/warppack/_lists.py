"""What NumPy would lose, without a word, in making one array of nested lists."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from warppack.errors import UsageError


def _leaves(nested: Sequence[Any]) -> Iterator[tuple[type, Iterator[Any]]]:
    """By type, so that a long list of numbers takes no step of Python's for each."""
    for kind in set(map(type, nested)):
        items = _of_type(kind, nested)
        if issubclass(kind, list | tuple):
            yield from _leaves([own for inner in items for own in inner])
        else:
            yield kind, items


def _of_type(kind: type, items: Sequence[Any]) -> Iterator[Any]:
    return (own for own in items if type(own) is kind)


def refuse_masks(data: object) -> None:
    if isinstance(data, np.ma.MaskedArray) or (
        isinstance(data, list | tuple)
        and any(issubclass(kind, np.ma.MaskedArray) for kind, _ in _leaves(data))
    ):
        raise UsageError("a mask would be lost; pass array.filled(value), and fill=value")


def refuse_integers_as_floats(nested: Sequence[Any], dtype: np.dtype[Any]) -> None:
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
