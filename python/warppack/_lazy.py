"""Files whose arrays are read only as far as they are indexed."""

import math
import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warppack import _core
from warppack._array_file import ArrayFile, Stored, naming
from warppack._bases import Base, Bases
from warppack._calls import compress
from warppack._checkpoints import find_arrays
from warppack._elements import element_named, numpy_dtype
from warppack._frame import PathLike
from warppack._frameworks import framework_named
from warppack._indexing import Index, pad_bytes, permuted, selection_of, stored_origins
from warppack._views import HOST, NUMPY, Array, device_name, device_number
from warppack.errors import DataError, UsageError


class File(Mapping[str, "LazyArray"]):
    """An open `.wpk` file, as a read-only mapping from names to `LazyArray` objects.

    `warppack.open` returns a `File`. It shows the arrays as they were when the file was opened. It
    works as a context manager, and it is pickled as its path.

    Args:
        path: Any file that `load` reads.
        device: Where to decompress the arrays: `"cpu"`, `"cuda"` or a GPU such as `"cuda:1"`.
        framework: The kind of array to return: `"numpy"`, `"torch"`, `"cupy"` or `"jax"`. On a GPU,
            `"numpy"` gives a `DeviceArray`.
        base: If the file stores differences, the path of its base, or the paths of a chain from
            oldest to newest. Arrays in memory are not accepted.

    Attributes:
        path: The absolute path of the file.
    """

    def __init__(
        self, path: PathLike, device: object = "cpu", framework: str = NUMPY.name, base: Base = None
    ) -> None:
        self.path = str(Path(os.fsdecode(path)).absolute())
        self._device = device_number(device)
        self._framework = framework_named(framework)
        bases = Bases(base)
        if bases.is_in_memory:
            raise UsageError("open takes the paths of a base; for arrays in memory, use load")
        self._chain = bases.chain or None
        head = ArrayFile(path, self._device, bases=bases)
        self._contents: tuple[ArrayFile, dict[str, tuple[ArrayFile, str]]] | None = (
            head,
            {
                name: (file, stored)
                for file, sources in find_arrays(head, None)
                for name, stored in sources.items()
            },
        )

    def _open(self) -> tuple[ArrayFile, dict[str, tuple[ArrayFile, str]]]:
        """The head, and for each name the file that has it and the name that it has there."""
        if self._contents is None:
            raise UsageError(f"{self.path}: the file is closed")
        return self._contents

    @property
    def metadata(self) -> dict[str, Any]:
        """The `metadata` that was given to `save`, or that of a compressed `.safetensors` file."""
        return self._open()[0].metadata()

    @property
    def bytes_read(self) -> int:
        """The number of bytes that have been read so far from the file and its shards."""
        readers = {file.reader for file, _ in self._open()[1].values()}
        return sum(reader.bytes_read for reader in readers)

    def _with_its_chain(self) -> list[str]:
        return [own for own in (*(self._chain or ()), self.path) if Path(own).exists()]

    def close(self) -> None:
        """Closes the file. Reading one of its arrays afterwards raises `UsageError`."""
        self._contents = None

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *_failure: object) -> None:
        self.close()

    def __getitem__(self, name: str) -> "LazyArray":
        return LazyArray(self, name)

    def __contains__(self, name: object) -> bool:
        return name in self._open()[1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._open()[1])

    def __len__(self) -> int:
        return len(self._open()[1])

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return File, (self.path, device_name(self._device), self._framework.name, self._chain)

    def __repr__(self) -> str:
        state = "closed" if self._contents is None else f"{len(self)} arrays"
        return f"<warppack.File {self.path!r}, {state}>"


class LazyArray:
    """An array in an open `File`. Indexing it reads only the tiles that the index touches.

    Get one with `file[name]`. `np.asarray(array)` reads the whole array to the host. A `LazyArray`
    also works in `dask.array.from_array` and as the dataset of a PyTorch `DataLoader`.

    It is pickled as its path and name. Unpickling opens the file again, and raises `DataError` if
    the array has changed.

    Attributes:
        file: The `File` that holds the array.
        name: The name of the array in the file.
        shape: The shape of the array.
        dtype: The dtype of the array, as a NumPy dtype.
        ndim: The number of axes.
        size: The number of elements.
        nbytes: The uncompressed size in bytes.
    """

    def __init__(self, file: File, name: str) -> None:
        self.file, self.name = file, name
        holder, stored_name = self._source()
        stored = self._stored = holder.readable(stored_name)
        self.shape = stored.shape[::-1] if stored.is_transposed else stored.shape
        keeps_source = stored.raw_size is not None or (file._framework, file._device) == (
            NUMPY,
            HOST,
        )
        self.dtype: np.dtype[Any] = (
            stored.source
            if keeps_source and stored.source is not None
            else numpy_dtype(stored.dtype)
        )
        checksum = holder.reader.checksum_of(stored.number)
        self._version = checksum, stored.shape, stored.dtype, *(stored.strided or ())
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize

    def _source(self) -> tuple[ArrayFile, str]:
        return self.file._open()[1][self.name]

    def __getitem__(self, key: object) -> Array:
        """Reads and decompresses part of the array.

        Args:
            key: A NumPy index of integers, slices, `...` and `None`. One axis at most may have a
                list, an integer array or a mask.
        """
        if not has_its_shape(self._stored):
            return self._whole()[key]
        index = Index.of(key, self.shape)
        if self._stored.is_transposed:
            axes = index.axes[::-1]
            part = self._read(
                selection_of(axes, self._stored.layout[1]), [len(own) for own in axes]
            )
            result = permuted(part, tuple(reversed(range(self.ndim)))).reshape(index.shape)
        else:
            result = self._read(selection_of(index.axes, self._stored.layout[1]), index.shape)
        is_scalar = isinstance(result, np.ndarray) and not (index.shape or index.has_ellipsis)
        return result[()] if is_scalar else index.ordered(result)

    def __getitems__(self, indices: Sequence[int]) -> list[Array]:
        """Reads several rows in one call. A `DataLoader` uses this for each batch."""
        if self.file._device == HOST or self.file._framework is not NUMPY:
            return list(self[indices if isinstance(indices, list) else list(indices)])
        return [self[index] for index in indices]

    def gather(self, origins: Array, shape: Sequence[int], pad: object = 0) -> Array:
        """Reads a batch of windows that all have the same shape.

        Args:
            origins: An integer array of shape `(count, ndim)` with the first index of each window.
                A window may lie partly or wholly outside the array.
            shape: The shape of every window.
            pad: The value for positions outside the array, or `"edge"` to repeat the nearest
                element.

        Returns:
            An array of shape `(count, *shape)`.
        """
        if not has_its_shape(self._stored):
            return compress(self._whole(), pipeline="fast").gather(origins, shape, pad)
        element = element_named(self._stored.dtype)
        corners = stored_origins(origins, self.ndim, element).on_host()
        extents = tuple(shape)
        if len(extents) != self.ndim or min(extents, default=0) < 0:
            raise UsageError(f"a window has {self.ndim} extents, none of them negative")
        if self._stored.is_transposed:
            extents, corners[:, : self.ndim] = extents[::-1], corners[:, self.ndim - 1 :: -1].copy()
        outside = pad_bytes(pad, element)
        chosen = _core.Selection.windows(
            self._stored.layout[1],
            NUMPY.view(corners).extent,
            element.stored_shape(extents),
            outside is None,
        )
        batch = self._read(chosen, (len(corners), *extents), outside or b"")
        return (
            permuted(batch, (0, *range(self.ndim, 0, -1))) if self._stored.is_transposed else batch
        )

    def _read(self, chosen: _core.Selection, shape: Sequence[int], pad: bytes = b"") -> Array:
        reader, stored = self._source()[0].reader, self._stored
        with naming(self.name):
            part = self.file._framework.empty(tuple(shape), stored.dtype, self.file._device)
        padding = NUMPY.view(pad).extent if pad else (0, 0)
        reader.select((stored.number, part.extent), chosen, padding, part.place())
        return stored.in_byte_order(part.result())

    def _whole(self) -> Array:
        holder, stored_name = self._source()
        return holder.read([stored_name], self.file._framework)[stored_name]

    def __array__(self, dtype: object = None, copy: bool | None = None) -> NDArray[Any]:
        """Reads the whole array into host memory."""
        if copy is False:
            raise UsageError("a compressed array can only be copied")
        holder, stored_name = self._source()
        whole: NDArray[Any] = holder.on(HOST).read([stored_name], NUMPY)[stored_name]
        wanted: Any = whole.dtype if dtype is None else dtype
        return whole.astype(wanted, copy=False)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        """Yields the rows. It reads many at a time, since a tile may hold parts of hundreds."""
        rows = len(self)
        step = max((32 << 20) * rows // max(self.nbytes, 1), 1)
        if self.file._device != HOST and self.file._framework is NUMPY:
            return (self[row] for row in range(rows))
        return (row for first in range(0, rows, step) for row in self[first : first + step])

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Number | np.generic):
            raise TypeError("to compare the values, read them with an index or np.asarray")
        return self is other

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.file, self.name, self._version)

    def __dask_tokenize__(self) -> object:
        return self.file.__reduce__()[1], self.name, self._version

    def __repr__(self) -> str:
        return f"<warppack.LazyArray {self.name!r}: {self.shape} of {self.dtype}>"


def _reopen(file: File, name: str, version: object) -> LazyArray:
    if name not in file or (array := file[name])._version != version:
        raise DataError(f'{file.path}: "{name}" has changed since it was pickled; open it again')
    return array


def has_its_shape(stored: Stored) -> bool:
    """The CLI stores some arrays of .npy and .safetensors files as flat bytes or words."""
    if stored.raw_size is not None or stored.strided is not None:
        return False
    element = element_named(stored.dtype)
    words = (element.words,) if element.words > 1 else ()
    return stored.layout == (element.storage, (*stored.shape, *words))


def open(
    path: PathLike, *, device: object = "cpu", framework: str = NUMPY.name, base: Base = None
) -> File:
    """Opens a file to read parts of its arrays on demand.

    Args:
        path: Any file that `load` reads.
        device: Where to decompress the arrays: `"cpu"`, `"cuda"` or a GPU such as `"cuda:1"`.
        framework: The kind of array to return: `"numpy"`, `"torch"`, `"cupy"` or `"jax"`. On a GPU,
            `"numpy"` gives a `DeviceArray`.
        base: If the file stores differences, the path of its base, or the paths of a chain from
            oldest to newest. Arrays in memory are not accepted.

    Returns:
        A read-only mapping from names to `LazyArray` objects.
    """
    return File(path, device, framework, base)
