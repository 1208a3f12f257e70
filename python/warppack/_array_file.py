"""Reading the arrays of a .wpk file, each as what it was."""

import contextlib
import copy
import dataclasses
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from warppack import _core
from warppack._bases import MOST_COPIED_BYTES, NO_BASE, NO_BASES, Bases
from warppack._containers import NPY_MAGIC, npy_array, tensors_in
from warppack._elements import DTYPES, MAX_RANK, element_named, name_of, stored_element
from warppack._frame import PathLike
from warppack._indexing import permuted
from warppack._strided import Strided, has_strides, view_of
from warppack._views import HOST, NUMPY, Array, Framework, View
from warppack.errors import DataError, Error, UnsupportedError, UsageError

WIDEST_ELEMENT = 16  # In bytes. A part of an array starts on a multiple, so views stay aligned.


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
    # From an .npy header: NumPy's dtype, and the array's size if the CLI took it as bytes.
    source: np.dtype[Any] | None = None
    raw_size: int | None = None
    refusal: Error | None = None  # Raised by reading it, so that the other arrays still load.
    strided: Strided | None = None  # Unless it is simply all of the array `number`.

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

    def as_view(
        self, storage: str, element: str, shape: list[int], strides: list[int], offset: int
    ) -> "Stored":
        """Another tensor in this array's memory. Its measures count words of `storage`."""
        told, size = (
            Stored.of(self.number, storage, shape, element, False),
            DTYPES[storage].itemsize,
        )
        steps = tuple(size * own for own in strides[: len(told.shape)])
        return told._replace(layout=self.layout, strided=Strided(size * offset, steps))

    def as_tensor(self, element: str | None, shape: tuple[int, ...]) -> "Stored":
        told = self._replace(dtype=element or self.dtype, shape=shape)
        was_flattened = element is not None or len(shape) > MAX_RANK
        return told if was_flattened and told.size == self.size else self


class ArrayFile:
    """The arrays of a file, to be decoded on one device.

    A fault outside the frames is an error. With `names`, only a fault in one of those is.
    `names` gives, for each name that loads, its key in `arrays`. Only ties make the two differ.
    """

    def __init__(
        self,
        path: PathLike,
        device: int,
        names: Iterable[str] | None = None,
        bases: Bases = NO_BASES,
    ) -> None:
        self.path, self.device, self.bases = os.fsdecode(path), device, bases
        encoded = (
            None
            if names is None
            else [checked_name(own).encode(errors="surrogateescape") for own in names]
        )
        self.reader = _core.Reader(self.path, encoded)
        if bases.files is not None:
            self.reader.set_base(bases.files)
        self.arrays: dict[str, Stored] = {}
        self._record_names: dict[int, str] = {}
        self.repeated_names: set[str] = set()
        self.records: list[Stored] = []  # By their numbers, and with framing.
        self.module_metadata: dict[str, dict[str, Any]] | None = None
        self.is_pickled = False  # It was made of a file of `torch.save`.
        self._header: Stored | None = None
        for number, listed in enumerate(self.reader.arrays()):
            name, storage, shape, element, is_transposed, is_framing = listed
            stored = Stored.of(number, storage, shape, element, is_transposed)
            self.records.append(stored)
            if not is_framing:
                self._record_names[number] = text = name.decode(errors="surrogateescape")
                if text in self.arrays:
                    self.repeated_names.add(text)
                self.arrays[text] = stored
            elif name == b"(header)":
                self._header = stored
            elif name == b"(pytorch)":
                self.is_pickled = True
        if self._header is not None:
            self._follow(self._header)
        self.names = {name: name for name in self.arrays}
        try:
            self._follow_model()
        except (DataError, UnsupportedError):
            if encoded is None or not self.arrays:
                raise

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
        self.read_records([(framing, room)])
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

    def _follow_model(self) -> None:
        """Puts the tensors of a PyTorch or GGUF file in the place of the arrays that hold them."""
        model = self.reader.model_tensors()
        if model is None:
            return
        tensors, metadata = model
        self.arrays, self.names = {}, {}
        first_names: dict[Stored, str] = {}
        for encoded, number, is_whole, storage, element, shape, strides, offset, refusal in tensors:
            stored = self.records[number]
            if refusal:
                why = f"it {refusal}; decompress the file, and use torch.load"
                stored = stored._replace(refusal=UsageError(why))
            elif not is_whole:
                stored = stored.as_view(storage, element, shape, strides, offset)
            name = encoded.decode(errors="surrogateescape")
            self.names[name] = first_names.setdefault(stored, name)
            self.arrays[self.names[name]] = stored
        self.module_metadata = json.loads(metadata) if metadata else None

    def fingerprint(self) -> str | None:
        """It differs between files that differ. Those of 0.1.0 have none."""
        return self.reader.fingerprint()

    def read_into(self, targets: Mapping[str, View]) -> None:
        whole = []
        for name, view in targets.items():
            if (stored := self.readable(name)).strided is None:
                whole.append((stored, view))
            elif stored.size:
                view.copy_from(view.framework.view(self.read([name], view.framework)[name]))
        self.read_records(whole)

    def read_records(self, targets: Sequence[tuple[Stored, View]]) -> None:
        """All the bytes of each, in as few calls as the copies of their bases allow."""
        first, copied = 0, 0
        bases: dict[int, View | None] = {}
        for end, (stored, view) in enumerate(targets, 1):
            if self.bases.is_in_memory and stored.number in self._record_names:
                like = dataclasses.replace(view, dtype=stored.dtype, shape=stored.shape)
                bases[stored.number] = self.bases.in_memory(self._record_names[stored.number], like)
                copied += self.bases.extra_bytes(bases[stored.number])
            if copied >= MOST_COPIED_BYTES or end == len(targets):
                self.reader.read(
                    [(own.number, room.extent) for own, room in targets[first:end]],
                    {number: own.extent if own else NO_BASE for number, own in bases.items()},
                    view.place(),
                )
                first, copied, bases = end, 0, {}

    def read(self, names: Iterable[str], framework: Framework) -> dict[str, Array]:
        """Tensors that shared memory in their source do so again, if they are read together."""
        wanted = {name: self.readable(name) for name in names}
        whole = {name: own for name, own in wanted.items() if own.strided is None}
        targets = {name: self._room_for(name, framework) for name in whole}
        self.read_into(targets)
        found = {name: self.finished(name, view) for name, view in targets.items()}

        decoded = {whole[name].number: view for name, view in targets.items()}
        sharing: dict[int, dict[str, Strided]] = {}
        for name, own in wanted.items():
            if own.strided is not None:
                sharing.setdefault(own.number, {})[name] = own.strided
        for number, views in sharing.items():
            found |= self._read_views(self.records[number], views, framework, decoded.get(number))
        return {name: found[name] for name in wanted}

    def _read_views(
        self, array: Stored, views: dict[str, Strided], framework: Framework, decoded: View | None
    ) -> dict[str, Array]:
        if not has_strides(framework, self.device):
            on_host = self.on(HOST)._read_views(array, views, NUMPY, None)
            return {
                name: NUMPY.view(own).moved(framework, self.device).result()
                for name, own in on_host.items()
            }
        kinds = {name: (self.arrays[name].shape, self.arrays[name].dtype) for name in views}
        first = 0
        if decoded is None:
            begin = min(own.offset for own in views.values())
            end = max(own.end(*kinds[name]) for name, own in views.items())
            first, decoded = self.read_around(array, begin, end, framework)
        return {
            name: view_of(decoded, own._replace(offset=own.offset - first), *kinds[name])
            for name, own in views.items()
        }

    def read_around(
        self, array: Stored, begin: int, end: int, framework: Framework
    ) -> tuple[int, View]:
        """The rows that hold these bytes of an array, as words, and the first row's offset."""
        storage, shape = array.layout
        rows, row_shape = (shape[0], shape[1:]) if shape else (1, ())
        row_bytes = max(math.prod(row_shape) * DTYPES[storage].itemsize, 1)
        last = min(-(-end // row_bytes), rows)
        first = min(begin // row_bytes, last)
        first -= first % (WIDEST_ELEMENT // math.gcd(row_bytes, WIDEST_ELEMENT))
        if self.bases.is_in_memory:  # Only whole arrays are read from those.
            first, last = 0, rows
        room = framework.empty((last - first, *row_shape), storage, self.device)
        if room.extent[1] == array.size:
            self.read_records([(array, room)])
        elif room.extent[1]:
            chosen = _core.Selection.along(shape, [(first, last - first, 1)], len(shape), (0, 0))
            self.reader.select((array.number, room.extent), chosen, (0, 0), room.place())
        return first * row_bytes, room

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
