"""Named arrays in .wpk files, in bounded host memory."""

import dataclasses
import math
import os
from collections.abc import Iterator, Mapping

from typing_extensions import Unpack

from warppack import _core
from warppack._calls import RELATIVE, Options, Request, describe, encode
from warppack._frame import PathLike, decode_into
from warppack._frameworks import (
    DTYPES,
    HOST,
    NUMPY,
    Array,
    Framework,
    View,
    device_number,
    framework_named,
    view_of,
)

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
        request = dataclasses.replace(request, bound_kind=0, amount=0.0, fills=())
    pieces = pieces_of(whole, request.tile)
    if request.bound_kind == RELATIVE and len(pieces) > 1:
        request = dataclasses.replace(request, value_range=range_of(pieces, request))
    writer.begin_array(name, whole.dtype, whole.shape)
    for piece in pieces:
        described = describe(piece.dtype, piece.shape, request)
        frame = encode(described, piece, 0).moved(piece.framework, HOST)
        writer.add_frame(described, frame.extent)


def save(path: PathLike, arrays: Mapping[str, Array], **options: Unpack[Options]) -> None:
    """Compresses each array where it lies, with the options of `compress`.

    A bound applies to the floats. The file appears whole or not at all.
    """
    request = Request.of(options)
    writer = _core.Writer(os.fspath(path))
    try:
        for name, array in arrays.items():
            write_array(writer, name, view_of(array), request)
        writer.finish()
    finally:
        del writer  # A traceback would keep it, and with it the temporary file.


class Arrival:
    """An array whose frames are being read."""

    def __init__(
        self, start: tuple[bytes, str, list[int] | None, bool], framework: Framework, device: int
    ) -> None:
        name, self.dtype, shape, self.is_transposed = start
        self.name = name.decode(errors="surrogateescape")
        self.framework, self.device = framework, device
        self.whole = None if shape is None else self.empty(tuple(shape))
        self.loose: list[View] = []  # The pieces of an array whose length was not known.
        self.filled = 0

    def empty(self, shape: tuple[int, ...]) -> View:
        return self.framework.empty(shape, self.dtype, self.device)

    def add(self, described: _core.Descriptor, stored: tuple[int, int]) -> None:
        frame = View(self.framework, None, stored[0], "u8", (stored[1],), HOST)
        if self.whole is None:
            target = self.empty(tuple(described.shape))
            self.loose.append(target)
        else:
            target = self.whole.part(self.filled, described.shape)
        decode_into(described, frame.moved(self.framework, self.device), target, 0)
        self.filled += described.uncompressed_size

    def finish(self) -> tuple[str, Array]:
        if self.whole is None:
            self.whole, at = self.empty((self.filled // DTYPES[self.dtype].itemsize,)), 0
            for piece in self.loose:
                _core.copy(self.whole.address + at, piece.extent, piece.place(), True)
                at += piece.extent[1]
        array = self.whole.result()
        if self.is_transposed:
            axes = tuple(reversed(range(len(self.whole.shape))))
            array = array.permute(axes) if self.framework.name == "torch" else array.transpose(axes)
        return self.name, array


def load_each(
    path: PathLike, *, device: object = "cpu", framework: str = NUMPY.name
) -> Iterator[tuple[str, Array]]:
    """Yields a file's arrays one by one. They are decoded on `device`, a frame at a time."""
    reader = _core.Reader(os.fspath(path))
    arrival = None
    while (item := reader.next()) is not None:
        if len(item) == 4:
            if arrival is not None:
                yield arrival.finish()
            arrival = Arrival(item, framework_named(framework), device_number(device))
        elif arrival is not None:
            arrival.add(*item)
    if arrival is not None:
        yield arrival.finish()


def load(
    path: PathLike, *, device: object = "cpu", framework: str = NUMPY.name
) -> dict[str, Array]:
    """A file's arrays by name, also if the program made it from a .npy or .safetensors file."""
    return dict(load_each(path, device=device, framework=framework))
