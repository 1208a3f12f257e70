"""A compressed array."""

import math
import operator
import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from warppack import _core
from warppack._frameworks import (
    DTYPES,
    HOST,
    NUMPY,
    Array,
    Framework,
    View,
    device_name,
    device_number,
    framework_named,
    view_of,
)
from warppack.errors import UsageError

PathLike: TypeAlias = str | os.PathLike[str]


def trimmed(room: View, size: int) -> View:
    """A copy of the start of `room`, so that the rest can be freed."""
    exact = room.new([size])
    _core.copy(exact.address, (room.address, size), room.place(), False)
    return exact


def decode_into(described: _core.Descriptor, frame: View, target: View, threads: int) -> None:
    place = target.place(threads)
    needed = described.workspace_bytes(False, target.device)
    workspace = target.scratch(needed, place)
    described.decompress(frame.extent, target.extent, (workspace.address, needed), place)


class Frame:
    """A compressed array, on the host or a GPU. It never changes.

    `Frame(data)` takes any bytes-like object or array of bytes, with no copy.
    """

    def __init__(self, data: Array) -> None:
        viewed = data if isinstance(data, View) else view_of(data)
        self._bytes = viewed.part(0, [viewed.extent[1]])
        self._bytes.dtype = "u8"
        self._described = _core.Descriptor.read(self._bytes.extent, self._bytes.place())

    @classmethod
    def _of(cls, described: _core.Descriptor, data: View) -> "Frame":
        made = cls.__new__(cls)
        made._described, made._bytes = described, data
        return made

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self._described.dtype]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._described.shape)

    @property
    def tile(self) -> tuple[int, ...]:
        return tuple(self._described.tile)

    @property
    def pipelines(self) -> list[str]:
        """The trees that its tiles choose among."""
        return self._described.pipelines

    @property
    def device(self) -> str:
        return device_name(self._bytes.device)

    @property
    def nbytes(self) -> int:
        """Its compressed size."""
        return self._bytes.shape[0]

    @property
    def ratio(self) -> float:
        return self._described.uncompressed_size / self.nbytes

    @property
    def max_error(self) -> float:
        """0 if it is lossless. Under a pointwise bound, a fraction of each value."""
        start = self._bytes.part(0, [self._described.table_end]).moved(NUMPY, HOST)
        return _core.resolved_bound(start.extent)[1]

    def __repr__(self) -> str:
        array = f"{'x'.join(map(str, self.shape)) or 'scalar'} of {self._described.dtype}"
        error = f", error at most {self.max_error:.7g}" if self.max_error else ""
        size = f"{self.nbytes} bytes, ratio {self.ratio:.3f}"
        return f"<warppack.Frame {array} on {self.device}, {size}{error}>"

    def __str__(self) -> str:
        return "\n  ".join([repr(self), *self.pipelines])

    def __bytes__(self) -> bytes:
        copy = NUMPY.empty((self.nbytes,), "u8", HOST)
        copy.copy_from(self._bytes)
        return bytes(copy.owner)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (bytes(self), self._bytes.framework.name)

    def to(self, device: object = None, framework: str | None = None) -> "Frame":
        """The same frame elsewhere, or decoding to "numpy", "torch", "cupy" or "jax" arrays."""
        own = self._bytes
        moved = own.moved(
            own.framework if framework is None else framework_named(framework),
            own.device if device is None else device_number(device),
        )
        return self if moved is own else Frame._of(self._described, moved)

    def save(self, path: PathLike) -> None:
        """Writes the bare frame. The file appears whole or not at all."""
        on_host = self._bytes.moved(self._bytes.framework, HOST)
        _core.write_file(path, on_host.extent)

    @classmethod
    def load(cls, path: PathLike) -> "Frame":
        return cls(_core.read_file(path))

    def decompress(self, out: Array = None, threads: int = 0) -> Array:
        """Into a new array of the kind that was compressed, or into `out`, wherever that is."""
        described = self._described
        if out is None:
            target = self._bytes.new(self.shape, described.dtype)
            decode_into(described, self._bytes, target, threads)
            return target.result()
        target = view_of(out)
        if (target.dtype, target.shape) != (described.dtype, self.shape) or not target.is_original:
            raise UsageError(f"out must be a writable, C-ordered {self.shape} of {self.dtype}")
        frame = self._bytes
        if frame.device != target.device:
            frame = frame.moved(target.framework, target.device)
        decode_into(described, frame, target, threads)
        return out

    def __getitem__(self, key: object) -> Array:
        """Takes integers, slices and `...`, and decodes only the tiles in the box around them."""
        picks = _picks_of(key, self.shape)
        ranges = [range(pick, pick + 1) if isinstance(pick, int) else pick for pick in picks]
        start = [min(own[0], own[-1]) if own else 0 for own in ranges]
        extents = [abs(own[-1] - own[0]) + 1 if own else 0 for own in ranges]
        kept = [axis for axis, pick in enumerate(picks) if isinstance(pick, range)]
        if not picks:
            return self.decompress()
        shape = [extents[axis] for axis in kept]
        box = self._gather(_core.Windows.region(start, extents), shape).result()
        steps = [ranges[axis].step for axis in kept]
        return box if set(steps) <= {1} else _stepped(box, steps, self._bytes.framework)

    def gather(
        self, origins: Array, shape: Sequence[int], pad: float | Literal["edge"] = 0
    ) -> Array:
        """A window of `shape` at each row of `origins`, which may lie outside the array."""
        outside = None if pad == "edge" else np.array(pad, self.dtype).tobytes()
        placed = self._origins(origins)
        chosen = _core.Windows.at(placed.extent, shape, outside)
        return self._gather(chosen, [placed.shape[0], *shape]).result()

    def scatter(self, origins: Array, batch: Array) -> "Frame":
        """A new frame with `batch[i]` written at `origins[i]`. Later ones win."""
        own = self._bytes
        placed = self._origins(origins)
        values = view_of(batch).moved(own.framework, own.device)
        if values.dtype != self._described.dtype:
            raise UsageError(f"the batch is of {values.dtype}, not {self._described.dtype}")
        chosen = _core.Windows.at(placed.extent, values.shape[1:], b"")
        room = own.new([self._described.max_compressed_size])
        size = self._described.scatter(own.extent, chosen, values.extent, room.extent, own.place())
        return Frame._of(self._described, trimmed(room, size))

    def _origins(self, origins: Array) -> View:
        given = view_of(origins)
        if given.dtype[0] not in "iu" or given.shape[1:] != (len(self.shape),):
            raise UsageError(f"origins are integers, in rows of {len(self.shape)}")
        if given.dtype != "i64":
            narrow = NUMPY.empty(given.shape, given.dtype, HOST)
            narrow.copy_from(given)
            given = NUMPY.view(narrow.owner.astype(np.int64))
        return given.moved(self._bytes.framework, self._bytes.device)

    def _gather(self, chosen: _core.Windows, shape: Sequence[int]) -> View:
        batch = self._bytes.new(shape, self._described.dtype)
        if math.prod(shape):
            self._described.gather(self._bytes.extent, chosen, batch.extent, batch.place())
        return batch


def _unpickle(data: bytes, framework: str) -> Frame:
    return Frame(data).to(framework=framework)


def _picks_of(key: object, shape: Sequence[int]) -> list[int | range]:
    given: list[Any] = list(key) if isinstance(key, tuple) else [key]
    gap = next((i for i, item in enumerate(given) if item is Ellipsis), len(given))
    before, after = given[:gap], given[gap + 1 :]
    if len(before) + len(after) > len(shape):
        raise IndexError(f"too many indices for {len(shape)} axes")
    whole = [slice(None)] * (len(shape) - len(before) - len(after))
    picks: list[int | range] = []
    for item, extent in zip(before + whole + after, shape, strict=True):
        if isinstance(item, bool) or not (isinstance(item, slice) or hasattr(item, "__index__")):
            raise IndexError("a frame takes integers, slices and ...; see gather for windows")
        axis = range(extent)
        picks.append(axis[item] if isinstance(item, slice) else axis[operator.index(item)])
    return picks


def _stepped(box: Array, steps: Sequence[int], framework: Framework) -> Array:
    if framework.name == "torch":  # It has no negative steps.
        box = box.flip([axis for axis, step in enumerate(steps) if step < 0])
        steps = [abs(step) for step in steps]
    return box[tuple(slice(None, None, step) for step in steps)]
