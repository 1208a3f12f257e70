"""Reading the arrays of a .wpk file, each as what it was."""

import contextlib
import copy
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from warppack import _core
from warppack._containers import NPY_MAGIC, npy_array, tensors_in
from warppack._elements import DTYPES, MAX_RANK, element_named, name_of, stored_element
from warppack._frame import PathLike
from warppack._indexing import permuted
from warppack._views import HOST, NUMPY, Array, Framework, View
from warppack.errors import DataError, Error, UnsupportedError, UsageError


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise UsageError(f"an array's name must be a str, not {name!r}")
    return name


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    checked_name(name)
    try:
        yield
    except UsageError as cause:
        raise UsageError(f'"{name}": {cause}') from None


class Stored(NamedTuple):
    """An array as it loads, but with the reverse of that shape if it `is_transposed`."""

    number: int
    dtype: str
    shape: tuple[int, ...]
    is_transposed: bool
    layout: tuple[str, tuple[int, ...]]  # The dtype and the shape of its frames together.
    # From an .npy header: NumPy's dtype, and the array's size if the program took it as bytes.
    source: np.dtype[Any] | None = None
    raw_size: int | None = None
    refusal: Error | None = None  # Raised by reading it, so that the other arrays still load.

    @classmethod
    def of(
        cls, number: int, storage: str, shape: list[int], name: str, is_transposed: bool
    ) -> "Stored":
        layout = storage, tuple(shape)
        try:
            element = stored_element(name, storage, shape)
        except (DataError, UnsupportedError) as cause:
            return cls(number, storage, tuple(shape), is_transposed, layout, refusal=cause)
        return cls(number, element.name, element.shape_of(shape), is_transposed, layout)

    @property
    def size(self) -> int:
        return math.prod(self.shape) * element_named(self.dtype).size

    @property
    def is_bytes(self) -> bool:
        return self.dtype == "u8" and len(self.shape) == 1

    def in_byte_order(self, array: Array) -> Array:
        """Gives NumPy's arrays that of their source, in place."""
        if isinstance(array, np.ndarray) and not (self.source is None or self.source.isnative):
            return array.byteswap(inplace=True).view(self.source)
        return array

    def as_in_npy(self, header: bytes) -> "Stored":
        source, shape, is_fortran = npy_array(header)
        if source.hasobject:
            why = f"its dtype {source} is pickled; decompress the file, and use np.load"
            return self._replace(refusal=UsageError(why))
        size = math.prod(shape) * source.itemsize
        if size > self.size:
            raise ValueError(f"it promises {size} bytes, and the array has {self.size}")
        told = self._replace(
            shape=shape[::-1] if is_fortran else shape, is_transposed=is_fortran, source=source
        )
        if self.is_bytes and source != DTYPES["u8"]:
            return told._replace(raw_size=self.size)
        return told._replace(dtype=name_of(source), is_transposed=is_fortran and len(shape) > 1)

    def as_tensor(self, element: str | None, shape: tuple[int, ...]) -> "Stored":
        told = self._replace(dtype=element or self.dtype, shape=shape)
        was_flattened = element is not None or len(shape) > MAX_RANK
        return told if was_flattened and told.size == self.size else self


class ArrayFile:
    """The arrays of a file, to be decoded on one device.

    A fault outside the frames is an error. With `names`, only a fault in one of those is.
    """

    def __init__(self, path: PathLike, device: int, names: Iterable[str] | None = None) -> None:
        self.path, self.device = os.fsdecode(path), device
        encoded = (
            None
            if names is None
            else [checked_name(own).encode(errors="surrogateescape") for own in names]
        )
        self.reader = _core.Reader(self.path, encoded)
        self.arrays: dict[str, Stored] = {}
        self._header: Stored | None = None
        for number, listed in enumerate(self.reader.arrays()):
            name, storage, shape, element, is_transposed, is_framing = listed
            stored = Stored.of(number, storage, shape, element, is_transposed)
            if not is_framing:
                self.arrays[name.decode(errors="surrogateescape")] = stored
            elif name == b"(header)":
                self._header = stored
        if self._header is not None:
            self._follow(self._header)

    def on(self, device: int) -> "ArrayFile":
        """The same open file, to be decoded there."""
        other = copy.copy(self)
        other.device = device
        return other

    def metadata(self) -> dict[str, Any]:
        """What `save` was given, or what a .safetensors file had."""
        texts = self.reader.metadata()
        header = b"" if self._header is None else self._bytes_of(self._header)
        try:
            if header and not header.startswith(NPY_MAGIC):
                return {**(json.loads(header[8:]).get("__metadata__") or {})}
            return {key: own for text in texts for key, own in json.loads(text).items()}
        except (AttributeError, RecursionError, TypeError, ValueError) as cause:
            raise DataError(f"{self.path}: its metadata is no JSON object") from cause

    def _bytes_of(self, framing: Stored) -> bytes:
        room = NUMPY.empty(framing.shape, framing.dtype, HOST)
        self.reader.read([(framing.number, room.extent)], room.place())
        return bytes(room.owner)

    def _follow(self, header: Stored) -> None:
        """Corrects the arrays that a source's header may know more of than their records do."""
        is_alone = len(self.arrays) == 1
        doubtful = {
            name: own for name, own in self.arrays.items() if is_alone or len(own.shape) == 1
        }
        if not doubtful:
            return
        try:
            text = self._bytes_of(header)
            if text.startswith(NPY_MAGIC):
                self.arrays |= {name: own.as_in_npy(text) for name, own in doubtful.items()}
            else:
                tensors = tensors_in(text)
                self.arrays |= {
                    name: own.as_tensor(*tensors[name]) for name, own in doubtful.items()
                }
        except (
            AttributeError,
            LookupError,
            RecursionError,
            SyntaxError,
            TypeError,
            UnsupportedError,
            ValueError,
        ) as cause:
            kind = UnsupportedError if isinstance(cause, UnsupportedError) else DataError
            refusal = kind(f"the header that gives its type cannot be read: {cause}")
            for name, own in doubtful.items():
                if is_alone or own.is_bytes:
                    self.arrays[name] = own._replace(refusal=refusal)

    def fingerprint(self) -> str | None:
        """It differs between files that differ. Those of 0.1.0 have none."""
        return self.reader.fingerprint()

    def read_into(self, targets: Mapping[str, View]) -> None:
        extents = [(self.readable(name).number, view.extent) for name, view in targets.items()]
        if extents:
            self.reader.read(extents, next(iter(targets.values())).place())

    def read(self, names: Iterable[str], framework: Framework) -> dict[str, Array]:
        targets = {name: self._room_for(name, framework) for name in names}
        self.read_into(targets)
        return {name: self.finished(name, view) for name, view in targets.items()}

    def readable(self, name: str) -> Stored:
        stored = self.arrays[name]
        if stored.refusal is not None:
            raise type(stored.refusal)(f'{self.path}: "{name}": {stored.refusal}')
        return stored

    def _room_for(self, name: str, framework: Framework) -> View:
        stored = self.readable(name)
        with naming(name):
            if stored.raw_size is None:
                return framework.empty(stored.shape, stored.dtype, self.device)
            if (framework, self.device) != (NUMPY, HOST):
                raise UsageError(f"an .npy file of {stored.source} loads only as NumPy's")
            return NUMPY.empty((stored.raw_size,), "u8", HOST)

    def finished(self, name: str, view: View) -> Array:
        stored = self.arrays[name]
        if stored.raw_size is None:
            array = stored.in_byte_order(view.result())
        else:
            array = np.ndarray(stored.shape, stored.source, view.result())
        if not stored.is_transposed:
            return array
        with naming(name):
            return permuted(array, tuple(reversed(range(len(stored.shape)))))
