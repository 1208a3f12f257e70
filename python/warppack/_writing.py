"""Writing named arrays to a .wpk file."""

import contextlib
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from warppack import _core
from warppack._array_file import naming
from warppack._bases import MOST_COPIED_BYTES, NO_BASES, Bases
from warppack._calls import Request
from warppack._elements import dtype_of, element_named
from warppack._frame import PathLike
from warppack._frameworks import has_framework, view_of
from warppack._views import Array, View
from warppack.errors import UsageError

MOST_ARRAYS_AT_ONCE = 1024


@contextlib.contextmanager
def writing(
    path: PathLike, mode: _core.WriteMode = _core.WriteMode.REPLACE, bases: Bases = NO_BASES
) -> Iterator[_core.Writer]:
    """All that is written appears at the end, or nothing does."""
    with contextlib.closing(_core.Writer(os.fspath(path), mode)) as writer:
        if bases.files is not None:
            writer.set_base(bases.files)
        yield writer
        writer.finish()


def stored_size(array: Array) -> int:
    """Raises if it cannot be stored. Copies no array of NumPy, PyTorch, CuPy or JAX."""
    if has_framework(array) and not isinstance(array, np.ma.MaskedArray):
        element = element_named(dtype_of(array.dtype))
        element.stored_shape(array.shape)
        return math.prod(array.shape, start=element.size)
    return view_of(array).words().extent[1]


def plain_number(value: object) -> object:
    if isinstance(value, np.bool_ | np.integer | np.floating) and value.itemsize <= 8:
        return value.item()
    raise TypeError(value)


def json_of(metadata: Mapping[str, Any]) -> str:
    """Refuses what would not come back equal."""
    if not isinstance(metadata, Mapping):
        raise UsageError(f"metadata is a dict, not a {type(metadata).__name__}")
    for key, value in metadata.items():
        with contextlib.suppress(RecursionError, TypeError, ValueError):
            text = json.dumps(
                {key: value}, allow_nan=False, ensure_ascii=False, default=plain_number
            ).encode()
            if json.loads(text) == {key: value}:
                continue
        raise UsageError(
            f"metadata[{key!r}] would not come back as it is; use str keys, and values of Unicode, "
            "int, finite float, bool, None, list and dict"
        )
    return json.dumps(dict(metadata), default=plain_number)


def source_of(name: str, whole: View, request: Request, base: View | None) -> "_core.Source":
    """The array's record names its element type, so its frames hold plain words."""
    if re.search(r"[\ud800-\udfff]", name):
        raise UsageError("a name must be valid Unicode, and this one has a lone surrogate")
    element, words = whole.element, whole.words()
    if not element.takes_bound:
        request = request._replace(bound_kind=0, amount=0.0, fills=())
    options = request.for_words_of(element, whole.shape).core_options()
    return (
        name,
        words.dtype,
        words.shape,
        element.stored_name,
        words.extent,
        options,
        base.extent if base else None,
    )


def write_arrays(
    writer: _core.Writer,
    arrays: Iterable[tuple[str, Array, Request]],
    *,
    are_held: bool,
    bases: Bases = NO_BASES,
) -> None:
    """If they `are_held`, many go in one call. If not, each is written before the next is made."""
    waiting: list[tuple[_core.Source, View, View | None]] = []
    copied = 0

    def write_waiting() -> None:
        nonlocal copied
        if waiting:
            writer.add_arrays([source for source, *_ in waiting], waiting[0][1].place())
        waiting.clear()
        copied = 0

    for name, array, request in arrays:
        with naming(name):
            view = view_of(array)
            base = bases.for_writing(name, array, view)
            source = source_of(name, view, request, base)
        if waiting and view.place() != waiting[0][1].place():
            write_waiting()
        waiting.append((source, view, base))
        copied += bases.extra_bytes(base) + (0 if view.is_original else view.extent[1])
        del array, view, base  # Before the next is made.
        if not are_held or copied >= MOST_COPIED_BYTES or len(waiting) == MOST_ARRAYS_AT_ONCE:
            write_waiting()
    write_waiting()
