"""What arrays are differences from: arrays in memory, or files."""

import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from warppack import _core
from warppack._frameworks import view_of
from warppack._views import HOST, Array, View
from warppack.errors import UsageError

Base: TypeAlias = (
    Mapping[str, Array] | str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
)


def base_like(values: View, base: Array) -> View | None:
    """The base where the values lie, or None if it has another dtype or shape."""
    if isinstance(base, str | os.PathLike | Mapping) or hasattr(base, "base_hash"):
        raise UsageError(f"an array's base is an array, not a {type(base).__name__}")
    earlier = view_of(base)
    if (earlier.dtype, earlier.shape) != (values.dtype, values.shape):
        return None
    if earlier.device != values.device:
        return earlier.moved(values.framework, values.device)
    if earlier.device != HOST and earlier.place() != values.place():
        _core.wait(earlier.place())
    return earlier


def overlap(one: View, other: View) -> bool:
    (start, size), (other_start, other_size) = one.extent, other.extent
    return one.device == other.device and -size < start - other_start < other_size


class Bases:
    """The `base=` of a call on a file. Arrays go by their names."""

    def __init__(self, base: Base = None) -> None:
        self.arrays: Mapping[str, Array] = {}
        self.files: _core.BaseFiles | None = None
        self.is_given = base is not None
        chain = [base] if isinstance(base, str | bytes | os.PathLike) else base
        if isinstance(base, Mapping):
            self.arrays = base
        elif isinstance(chain, list | tuple) and all(
            isinstance(own, str | bytes | os.PathLike) for own in chain
        ):
            self.files = _core.BaseFiles(chain)
        elif base is not None:
            raise UsageError(
                "base is a dict of arrays, a file's path, or the paths of a chain with the oldest "
                f"first; not a {type(base).__name__}"
            )

    def in_memory(self, name: str, values: View) -> View | None:
        return base_like(values, self.arrays[name]) if name in self.arrays else None


NO_BASES = Bases()
