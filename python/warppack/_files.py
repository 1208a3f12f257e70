"""Named arrays in .wpk files, in bounded host memory."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from typing_extensions import Unpack

from warppack import _core
from warppack._calls import RELATIVE, Options, Request, describe, encode
from warppack._frame import PathLike
from warppack._frameworks import (
    HOST,
    NUMPY,
    Array,
    DeviceArray,
    Framework,
    View,
    device_number,
    framework_named,
    view_of,
)
from warppack.errors import UsageError

BOUNDED_DTYPES = ("f16", "bf16", "f32", "f64")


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
    if whole.dtype not in BOUNDED_DTYPES:
        request = request._replace(bound_kind=0, amount=0.0, fills=())
    pieces = pieces_of(whole, request.tile)
    if request.bound_kind == RELATIVE and len(pieces) > 1:
        request = request._replace(value_range=range_of(pieces, request))
    writer.begin_array(name, whole.dtype, whole.shape, "")
    for piece in pieces:
        described = describe(piece.dtype, piece.shape, request)
        frame = encode(described, piece, 0).moved(piece.framework, HOST)
        writer.add_frame(described, frame.extent)


def save(path: PathLike, arrays: Mapping[str, Array], **options: Unpack[Options]) -> None:
    """Compresses each array where it lies, with the options of `compress`.

    A bound applies to the floats. The file appears whole or not at all.
    """
    request = Request.of(options)
    write_arrays(path, ((name, array, request) for name, array in arrays.items()))


def write_arrays(path: PathLike, arrays: Iterable[tuple[str, Array, Request]]) -> None:
    writer = _core.Writer(os.fspath(path))
    try:
        for name, array, request in arrays:
            write_array(writer, name, view_of(array), request)
        writer.finish()
    finally:
        del writer  # A traceback would keep it, and with it the temporary file.


class Stored(NamedTuple):
    number: int
    dtype: str
    shape: tuple[int, ...]
    is_transposed: bool


class ArrayFile:
    """The arrays of a file, to be decoded on one device."""

    def __init__(self, path: PathLike, device: int) -> None:
        self.path, self.device = os.fspath(path), device
        self._reader = _core.Reader(self.path, device)
        self.arrays = {
            name.decode(errors="surrogateescape"): Stored(number, dtype, tuple(shape), transposed)
            for number, (name, dtype, shape, _, transposed, is_framing) in enumerate(
                self._reader.arrays()
            )
            if not is_framing
        }

    def chosen(self, names: Iterable[str] | None) -> list[str]:
        wanted = list(
            self.arrays if names is None else [names] if isinstance(names, str) else names
        )
        if missing := [name for name in wanted if name not in self.arrays]:
            raise UsageError(f'{self.path}: no array "{missing[0]}"')
        return wanted

    def read_into(self, targets: Mapping[str, View]) -> None:
        extents = [(self.arrays[name].number, view.extent) for name, view in targets.items()]
        if extents:
            self._reader.read(extents, next(iter(targets.values())).place()[1])

    def read(self, names: Iterable[str], framework: Framework) -> dict[str, Array]:
        targets = {
            name: framework.empty(self.arrays[name].shape, self.arrays[name].dtype, self.device)
            for name in names
        }
        self.read_into(targets)
        return {name: self._finished(name, view) for name, view in targets.items()}

    def _finished(self, name: str, view: View) -> Array:
        array = view.result()
        if not self.arrays[name].is_transposed:
            return array
        if isinstance(array, DeviceArray):
            raise UsageError(f'"{name}" is in Fortran order, so on a GPU it needs a framework')
        axes = tuple(reversed(range(len(view.shape))))
        return array.permute(axes) if view.framework.name == "torch" else array.transpose(axes)


def load(
    path: PathLike,
    names: Iterable[str] | None = None,
    *,
    device: object = "cpu",
    framework: str = NUMPY.name,
) -> dict[str, Array]:
    """A file's arrays, or those in `names`, decoded on `device`.

    It also reads what the program made of a .npy or .safetensors file.
    """
    file = ArrayFile(path, device_number(device))
    return file.read(file.chosen(names), framework_named(framework))


def load_each(
    path: PathLike,
    names: Iterable[str] | None = None,
    *,
    device: object = "cpu",
    framework: str = NUMPY.name,
) -> Iterator[tuple[str, Array]]:
    """The same one by one, so that they need not fit in memory together."""
    file = ArrayFile(path, device_number(device))
    for name in file.chosen(names):
        yield from file.read([name], framework_named(framework)).items()
