"""What arrays are differences from: arrays in memory, or files."""

import os
import warnings
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from warppack import _core
from warppack._frameworks import framework_named, has_framework, package_of, view_of
from warppack._views import HOST, Array, View
from warppack.errors import UsageError

Base: TypeAlias = (
    Mapping[str, Array] | str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
)


NO_BASE = 0, 0  # As an extent.
MOST_COPIED_BYTES = 256 << 20


def holds_its_values(mapping: Mapping[str, Array]) -> bool:
    """Any other mapping may make each as it is asked for, even in the memory of the last."""
    return type(mapping) in (dict, OrderedDict)


def base_like(values: View, base: Array) -> View | None:
    """The base where the values lie, or None if it has another dtype or shape."""
    if isinstance(base, str | os.PathLike | Mapping) or hasattr(base, "base_hash"):
        raise UsageError(f"an array's base is an array, not a {type(base).__name__}")
    earlier = view_of(base)
    if (earlier.dtype, earlier.shape) != (values.dtype, values.shape):
        return None
    if earlier.device != values.device:
        earlier = earlier.moved(values.framework, values.device)
        earlier.is_original = False
        return earlier
    if earlier.device != HOST and earlier.place() != values.place():
        _core.wait(earlier.place())
    return earlier


def overlap(one: View, other: View) -> bool:
    (start, size), (other_start, other_size) = one.extent, other.extent
    return one.device == other.device and -size < start - other_start < other_size


def address_of(array: Array) -> int:
    """0 if it is not known to be memory that its owner can change."""
    kind: type = type(array)
    if has_framework(array):
        return framework_named(package_of(kind)).address_of(array)
    view = view_of(array)
    return view.address if view.is_original else 0


def chain_of(base: Array) -> tuple[str, ...]:
    chain = base if isinstance(base, list | tuple) else [base]
    if odd := [own for own in chain if not isinstance(own, str | bytes | os.PathLike)]:
        raise UsageError(
            "base is a dict of arrays, a path, or the paths of a chain with the oldest first; "
            f"a {type(odd[0]).__name__} is no path"
        )
    return tuple(str(Path(os.fsdecode(own)).absolute()) for own in chain)


class Bases:
    """The `base=` of a call on a file. Arrays go by their names."""

    def __init__(self, base: Base = None) -> None:
        self.arrays: Mapping[str, Array] = {}
        self.files: _core.BaseFiles | None = None
        self.is_in_memory = isinstance(base, Mapping)
        self.chain: tuple[str, ...] = ()
        self._uncopied: list[str] = []
        if isinstance(base, Mapping):
            self.arrays = base
        elif base is not None:
            self.chain = chain_of(base)
            self.files = _core.BaseFiles(self.chain)

    def in_memory(self, name: str, values: View) -> View | None:
        return base_like(values, self.arrays[name]) if name in self.arrays else None

    def for_writing(self, name: str, array: Array, values: View) -> View | None:
        """None for a base that is the array's own memory.

        Such a base has followed every change to the array. A difference from it would be empty,
        and the values would be stored nowhere.
        """
        if name not in self.arrays:
            return None
        base = self.arrays[name]
        found = base_like(values, base)
        if found is not None and values.extent[1] and 0 != address_of(array) == address_of(base):
            self._uncopied.append(name)
            return None
        return found

    def warn_of_uncopied(self, stacklevel: int) -> None:
        if self._uncopied:
            others = f" and {len(self._uncopied) - 1} more" if self._uncopied[1:] else ""
            warnings.warn(
                f'stored "{self._uncopied[0]}"{others} in full, because the base shares memory '
                "with what was saved; copy the base before the step, or give its file as the base",
                stacklevel=stacklevel + 1,
            )

    def extra_bytes(self, found: View | None) -> int:
        """What counts towards `MOST_COPIED_BYTES` while a base from `in_memory` waits its turn."""
        if found is None:
            return 0
        if not holds_its_values(self.arrays):
            return MOST_COPIED_BYTES
        return 0 if found.is_original else found.extent[1]


NO_BASES = Bases()
