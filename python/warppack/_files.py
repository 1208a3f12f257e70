"""Named arrays in .wpk files, in bounded host memory."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from typing_extensions import Unpack

from warppack import _core
from warppack._array_file import naming
from warppack._calls import RELATIVE, Options, Request, describe, encode
from warppack._checkpoints import find_arrays
from warppack._elements import dtype_of, element_named
from warppack._frame import PathLike
from warppack._frameworks import framework_named, has_framework, view_of
from warppack._views import HOST, NUMPY, Array, View, device_number
from warppack.errors import UsageError


def pieces_of(whole: View, tile: tuple[int, ...]) -> list[View]:
    pieces, first_byte = [], 0
    for shape in _core.pieces_of(whole.dtype, whole.shape, tile):
        pieces.append(whole.part(first_byte, shape))
        first_byte += pieces[-1].extent[1]
    return pieces


def range_of(pieces: list[View], request: Request) -> tuple[float, float]:
    lowest, highest = math.inf, -math.inf
    for piece in pieces:
        own = piece.moved(piece.framework, HOST)
        low, high = _core.find_range(own.dtype, own.extent, request.core_options())
        lowest, highest = min(lowest, low), max(highest, high)
    return lowest, highest


def write_array(writer: _core.Writer, name: str, whole: View, request: Request) -> None:
    """The array's record names its element type, so its frames hold plain words."""
    if re.search(r"[\ud800-\udfff]", name):
        raise UsageError("a name must be valid Unicode, and this one has a lone surrogate")
    element, words = whole.element, whole.words()
    if not element.takes_bound:
        request = request._replace(bound_kind=0, amount=0.0, fills=())
    request = request.for_words_of(element, whole.shape)
    pieces = pieces_of(words, request.tile)
    if request.bound_kind == RELATIVE and len(pieces) > 1:
        request = request._replace(value_range=range_of(pieces, request))
    writer.begin_array(name, words.dtype, words.shape, element.stored_name)
    for piece in pieces:
        described = describe(piece.dtype, piece.shape, request)
        frame = encode(described, piece, 0).moved(piece.framework, HOST)
        writer.add_frame(described, frame.extent)


def require_storable(array: Array) -> None:
    """Copies no array of NumPy, PyTorch, CuPy or JAX."""
    if has_framework(array) and not isinstance(array, np.ma.MaskedArray):
        element_named(dtype_of(array.dtype)).stored_shape(array.shape)
    else:
        view_of(array).words()


def save(path: PathLike, arrays: Mapping[str, Array], **options: Unpack[Options]) -> None:
    """Compresses each array where it lies, with the options of `compress`.

    A bound applies to the floats and complex numbers. The file appears whole or not at all.
    """
    request = Request.of(options)
    if isinstance(arrays, dict):  # Any other mapping may make each array as it is asked for.
        for name, array in arrays.items():
            with naming(name):
                require_storable(array)
    write_arrays(path, ((name, array, request) for name, array in arrays.items()))


def write_arrays(path: PathLike, arrays: Iterable[tuple[str, Array, Request]]) -> None:
    writer = _core.Writer(os.fspath(path))
    try:
        for name, array, request in arrays:
            with naming(name):
                write_array(writer, name, view_of(array), request)
        writer.finish()
    finally:
        del writer  # A traceback would keep it, and with it the temporary file.


def load(
    path: PathLike,
    names: Iterable[str] | None = None,
    *,
    device: object = "cpu",
    framework: str = NUMPY.name,
) -> dict[str, Array]:
    """A file's arrays, or those in `names`, decoded on `device`.

    With `names`, damage to other arrays is no error. It also reads what the program made of a .npy
    or .safetensors file, and a checkpoint with its shards. Tied names get one array.
    """
    maker = framework_named(framework)
    arrays: dict[str, Array] = {}
    decoded: dict[str, Array] = {}
    for file, sources in find_arrays(path, names, device_number(device)):
        decoded |= file.read([own for own in sources.values() if own not in decoded], maker)
        arrays |= {name: decoded[stored] for name, stored in sources.items()}
    return arrays


def load_each(
    path: PathLike,
    names: Iterable[str] | None = None,
    *,
    device: object = "cpu",
    framework: str = NUMPY.name,
) -> Iterator[tuple[str, Array]]:
    """The same one by one, so that they need not fit in memory together."""
    for file, sources in find_arrays(path, names, device_number(device)):
        for name, stored in sources.items():
            yield name, file.read([stored], framework_named(framework))[stored]
