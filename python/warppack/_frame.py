"""A compressed array."""

import math
import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from warppack import _core
from warppack._bases import NO_BASE, base_like, overlap
from warppack._elements import MAX_NAME_BYTES, Element, numpy_dtype, shown, stored_element
from warppack._frameworks import framework_named, view_of
from warppack._indexing import Index, pad_bytes, selection_of, stored_origins
from warppack._views import HOST, NUMPY, Array, View, device_name, device_number
from warppack.errors import DataError, UsageError

PathLike: TypeAlias = str | os.PathLike[str]

# A header has little room. With this for a name, a second frame follows and holds the real one.
NAME_FOLLOWS = "next"
LONGEST_NAME_IN_HEADER = 256
POINTWISE = 3


def decode_into(
    described: _core.Descriptor, frame: View, target: View, threads: int, base: View | None = None
) -> None:
    place = target.place(threads)
    needed = described.workspace_bytes(False, target.device)
    workspace = target.scratch(needed, place)
    earlier = NO_BASE if base is None else base.extent
    described.decompress(frame.extent, earlier, target.extent, (workspace.address, needed), place)


def read_long_name(tail: View) -> tuple[str, int]:
    """The text in the frame that `tail` starts with, and that frame's size."""
    described, size = _core.Descriptor.read(tail.extent, tail.place())
    if described.dtype != "u8" or described.uncompressed_size > MAX_NAME_BYTES:
        raise DataError("the frame is not followed by the name of its element type")
    text = tail.new([described.uncompressed_size])
    decode_into(described, tail, text, 1)
    return bytes(text.on_host()).decode("ascii", "replace"), size


class Frame:
    """An immutable compressed array, in host or GPU memory.

    `compress` returns a frame. `bytes(frame)` serializes it, and `Frame(data)` reads it back. A
    frame can also be pickled; the unpickled copy is on the host. Indexing a frame decompresses only
    the tiles that the index touches.

    Args:
        data: A bytes-like object or an array of bytes that holds exactly one frame. It is not
            copied, so do not change it while the frame is in use.

    Raises:
        DataError: `data` is not a frame, is truncated, or has bytes after the frame.
    """

    def __init__(self, data: Array) -> None:
        viewed = view_of(data)
        self._bytes = viewed.part(0, [viewed.extent[1]])
        self._bytes.dtype = "u8"
        described, end = _core.Descriptor.read(self._bytes.extent, self._bytes.place())
        name = described.element
        self._tail = b""
        if name == NAME_FOLLOWS:
            tail = self._bytes.part(end, [self.nbytes - end])
            name, size = read_long_name(tail)
            self._tail = bytes(tail.part(0, [size]).on_host())
        if extra := self.nbytes - end - len(self._tail):
            raise DataError(
                f"{extra} bytes follow the frame, which has {self.nbytes - extra}; "
                "pass one frame at a time"
            )
        self._described = described
        self._element = stored_element(name, described.dtype, described.shape)

    @classmethod
    def _of(cls, described: _core.Descriptor, element: Element, room: View, tail: bytes) -> "Frame":
        """Of a frame that fills `room`, which is scratch memory."""
        made = cls.__new__(cls)
        made._described, made._element, made._tail = described, element, tail
        made._bytes = room.new([room.shape[0] + len(tail)])
        made._bytes.copy_from(room)
        if tail:
            made._bytes.part(room.shape[0], [len(tail)]).copy_from(NUMPY.view(tail))
        return made

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the uncompressed array, as a NumPy dtype."""
        return numpy_dtype(self._element.name)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the uncompressed array."""
        return self._element.shape_of(self._described.shape)

    @property
    def tile(self) -> tuple[int, ...]:
        """The shape of a tile, the unit that is decompressed independently."""
        return self._element.shape_of(self._described.tile)

    @property
    def pipelines(self) -> list[str]:
        """The pipelines of codecs that the frame lists. Each tile uses one of them."""
        return self._described.pipelines

    @property
    def route(self) -> str:
        """How a GPU decodes the frame: `"compiled"`, `"light"`, `"mixed"` or `"interpreted"`."""
        return self._described.route

    @property
    def base_hash(self) -> str | None:
        """The hash of a difference's base as 32 hex digits, or `None` for an ordinary frame."""
        if not self._described.is_difference:
            return None
        start = self._start()
        return self._described.base_hash(start.extent)

    @property
    def device(self) -> str:
        """The device that holds the frame, such as `"cpu"` or `"cuda:0"`."""
        return device_name(self._bytes.device)

    @property
    def nbytes(self) -> int:
        """The compressed size in bytes."""
        return self._bytes.shape[0]

    @property
    def ratio(self) -> float:
        """The uncompressed size divided by the compressed size."""
        return self._described.uncompressed_size / self.nbytes

    @property
    def max_error(self) -> float:
        """The error bound of the frame, or 0 if it is lossless.

        It is an absolute error under `abs` and `rel`, and a fraction of each value under
        `pointwise`.
        """
        start = self._start()
        kind, bound = _core.resolved_bound(start.extent)
        return bound * math.sqrt(2) if self._element.is_complex and kind != POINTWISE else bound

    def __repr__(self) -> str:
        array = f"{'x'.join(map(str, self.shape)) or 'scalar'} of {shown(self._element.name)}"
        error = f", error at most {self.max_error:.7g}" if self.max_error else ""
        size = f"{self.nbytes} bytes, ratio {self.ratio:.3f}"
        kind = f"a difference from {self.base_hash}" if self.base_hash else f"{self.route} route"
        return f"<warppack.Frame {array} on {self.device}, {size}{error}, {kind}>"

    def __str__(self) -> str:
        return "\n  ".join([repr(self), *self.pipelines])

    def __bytes__(self) -> bytes:
        return bytes(self._bytes.on_host())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (bytes(self), self._bytes.framework.name)

    def to(self, device: object = None, framework: str | None = None) -> "Frame":
        """Returns the same frame on another device or for another framework.

        Args:
            device: `"cpu"`, `"cuda"` or a GPU such as `"cuda:1"`. By default it stays the same.
            framework: The kind of array that the frame decompresses to: `"numpy"`, `"torch"`,
                `"cupy"` or `"jax"`. By default it stays the same.
        """
        own = self._bytes
        moved = own.moved(
            own.framework if framework is None else framework_named(framework),
            own.device if device is None else device_number(device),
        )
        if moved is own:
            return self
        made = Frame.__new__(Frame)
        vars(made).update(vars(self), _bytes=moved)
        return made

    def save(self, path: PathLike) -> None:
        """Writes the bytes of the frame to a file, atomically.

        The file holds a bare frame, which `Frame.load` reads. To write a `.wpk` file of named
        arrays, use `warppack.save`.

        Args:
            path: The file to create or replace.
        """
        on_host = self._bytes.moved(self._bytes.framework, HOST)
        _core.write_file(path, on_host.extent)

    @classmethod
    def load(cls, path: PathLike) -> "Frame":
        """Reads a frame into host memory.

        Args:
            path: A file that `Frame.save` wrote.
        """
        return cls(_core.read_file(path))

    def decompress(self, out: Array = None, threads: int = 0, *, base: Array = None) -> Array:
        """Decompresses the frame, like `warppack.decompress`.

        Args:
            out: A writable, C-contiguous array to overwrite, on any device.
            threads: The maximum number of CPU threads. The default, 0, uses one per core.
            base: The array that was given to `compress` as `base`.

        Returns:
            `out`, or a new array. A new array has the device and framework of `base` if there is
                one, and otherwise the frame's.
        """
        earlier = None if base is None else view_of(base)
        if out is None:
            target = (self._bytes if earlier is None else earlier).new(
                self.shape, self._element.name
            )
            self._decode_into(target, threads, earlier)
            return target.result()
        target = view_of(out)
        if (target.dtype, target.shape) != (self._element.name, self.shape):
            raise UsageError(f"out must be a writable, C-ordered {self.shape} of {self.dtype}")
        target.framework.overwrite(
            out, target, lambda own: self._decode_into(own, threads, earlier)
        )
        return out

    def __getitem__(self, key: object) -> Array:
        """Decompresses part of the array, decoding only the tiles that the index touches.

        Args:
            key: A NumPy index of integers, slices, `...` and `None`. One axis at most may have a
                list, an integer array or a mask.

        Returns:
            A new array. A single element is returned as an array with no axes.
        """
        self._described.refuse_difference()
        index = Index.of(key, self.shape)
        part = self._new(index.shape)
        chosen = selection_of(index.axes, self._described.shape)
        chosen.decode(self._described, self._bytes.extent, part.extent, part.place())
        return index.ordered(part.result())

    def gather(self, origins: Array, shape: Sequence[int], pad: object = 0) -> Array:
        """Decompresses a batch of windows that all have the same shape.

        Args:
            origins: An integer array of shape `(count, ndim)` with the first index of each window.
                A window may lie partly or wholly outside the array.
            shape: The shape of every window.
            pad: The value for positions outside the array, or `"edge"` to repeat the nearest
                element.

        Returns:
            An array of shape `(count, *shape)`.
        """
        placed = self._origins(origins)
        outside = pad_bytes(pad, self._element)
        is_wide = bool(outside) and self._element.words > 1  # Kernels pad with one word.
        chosen = _core.Windows.at(
            placed.extent, self._element.stored_shape(shape), b"" if is_wide else outside
        )
        batch = self._new([placed.shape[0], *shape])
        if math.prod(batch.shape):
            self._described.gather(self._bytes.extent, chosen, batch.extent, batch.place())
        if is_wide:
            windows = batch.on_host()
            _pad(windows, placed.on_host(), self.shape, np.array(pad, self.dtype))
            batch.copy_from(NUMPY.view(windows))
        return batch.result()

    def scatter(self, origins: Array, batch: Array) -> "Frame":
        """Returns a new frame in which a batch of windows has been overwritten.

        Where windows overlap, the later one wins. Parts outside the array are ignored.

        Args:
            origins: An integer array of shape `(count, ndim)` with the first index of each window.
            batch: The new values, with the frame's dtype. `batch[i]` is written at `origins[i]`.
        """
        own, described = self._bytes, self._described
        placed = self._origins(origins)
        values = view_of(batch)
        if values.dtype != self._element.name:
            raise UsageError(
                f"the batch is of {shown(values.dtype)}, not {shown(self._element.name)}"
            )
        values = values.moved(own.framework, own.device)
        chosen = _core.Windows.at(placed.extent, self._element.stored_shape(values.shape[1:]), b"")
        room = own.new([described.max_compressed_size])
        size = described.scatter(own.extent, chosen, values.extent, room.extent, own.place())
        return Frame._of(described, self._element, room.part(0, [size]), self._tail)

    def _new(self, shape: Sequence[int]) -> View:
        return self._bytes.new(shape, self._element.name)

    def _start(self) -> View:
        return self._bytes.part(0, [self._described.table_end]).moved(NUMPY, HOST)

    def _decode_into(self, target: View, threads: int, base: View | None = None) -> None:
        frame = self._bytes
        if frame.device != target.device:
            frame = frame.moved(target.framework, target.device)
        if base is None:
            decode_into(self._described, frame, target, threads)
        elif self._described.is_difference:
            if (fitting := base_like(target, base)) is None:
                raise UsageError(
                    f"the frame is a difference from {self.shape} of {shown(target.dtype)}, "
                    f"and the base is {base.shape} of {shown(base.dtype)}"
                )
            decode_into(self._described, frame, target, threads, fitting)
        else:
            # An ordinary frame is checked as it is decoded, and damage must spare the base.
            staged = target.new(target.shape, target.dtype) if overlap(target, base) else target
            decode_into(self._described, frame, staged, threads)
            if staged is not target:
                target.copy_from(staged)

    def _origins(self, origins: Array) -> View:
        stored = stored_origins(origins, len(self.shape), self._element)
        return stored.moved(self._bytes.framework, self._bytes.device)


def _unpickle(data: bytes, framework: str) -> Frame:
    return Frame(data).to(framework=framework)


def _pad(windows: Array, origins: Array, shape: Sequence[int], value: Array) -> None:
    for axis, extent in enumerate(shape):
        places = origins[:, axis, None] + np.arange(windows.shape[axis + 1])
        np.moveaxis(windows, axis + 1, 1)[(places < 0) | (places >= extent)] = value
