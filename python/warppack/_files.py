"""Named arrays in .wpk files, in bounded host memory."""

import contextlib
import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from typing_extensions import Unpack

from warppack import _core
from warppack._array_file import ArrayFile, naming
from warppack._base_checks import check_base
from warppack._bases import NO_BASES, Base, Bases, holds_its_values
from warppack._calls import Options, Request
from warppack._checkpoints import MANIFEST, SHARD_NAME, find_arrays
from warppack._frame import PathLike
from warppack._frameworks import framework_named
from warppack._progress import Meter, Progress, watching
from warppack._views import HOST, NUMPY, Array, device_number
from warppack._writing import json_of, stored_size, write_arrays, writing
from warppack.errors import FileError, UsageError


def request_over(common: Options, own: Options) -> Request:
    """An array's own bound takes the place of the common one, whatever their kinds."""
    if not isinstance(own, Mapping):
        raise UsageError(f"its options are a dict, such as {{'abs': 0.1}}, not {own!r}")
    unbounded: Options = {"abs": None, "rel": None, "pointwise": None}
    if unbounded.keys().isdisjoint(own):
        return Request.of({**common, **own})
    request = Request.of({**common, **unbounded, **own})
    return request if request.bound_kind or "fill" in own else request._replace(fills=())


def save(
    path: PathLike,
    arrays: Mapping[str, Array],
    *,
    options: Mapping[str, Options] | None = None,
    metadata: Mapping[str, Any] | None = None,
    append: bool = False,
    base: Base = None,
    progress: Progress = None,
    **common: Unpack[Options],
) -> None:
    """Writes named arrays to a `.wpk` file, compressing each on the device that holds it.

    The write is atomic and synced to disk. If it fails, an existing file is left unchanged.

    Args:
        path: The file to create, replace or append to.
        arrays: The arrays by name. Each may be anything that `compress` accepts.
        options: Options for individual arrays, by name, which override `common`. An error bound
            here replaces the common bound, and `{"abs": None}` keeps the array lossless.
        metadata: A dict with `str` keys that survives a round trip through JSON. `File.metadata`
            returns it.
        append: Whether to add the arrays to the file, which is created if it does not exist. The
            names must be new. Keys of `metadata` replace earlier ones.
        base: Earlier versions of the arrays: a dict, a path, or the paths of a chain from oldest to
            newest. The file then stores only the differences, and loading it needs the same values.
            A base cannot be combined with `append` or an error bound.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.
        **common: The options of `compress`, for all arrays. An error bound applies to floats of 16
            bits or more and to complex numbers. Other arrays stay lossless.

    Raises:
        UsageError: An array or the metadata cannot be stored, or `path` holds the base.
        FileError: The file cannot be written.
    """
    default, requests = Request.of(common), {}
    for name, own in (options or {}).items():
        with naming(name):
            if name not in arrays:
                raise UsageError("options are given for it, but no array has that name")
            requests[name] = request_over(common, own)
    if base is not None and (
        append or any(own.bound_kind for own in (default, *requests.values()))
    ):
        raise UsageError("a base makes a lossless file of its own; it takes no bound and no append")
    bases = Bases(base)
    check_base(path, arrays, bases, stacklevel=2)
    text = None if metadata is None else json_of(metadata)
    if append and SHARD_NAME.fullmatch(os.fsdecode(path)):
        raise UsageError(f"{os.fsdecode(path)}: a checkpoint would refuse a shard that has changed")
    are_held, total = holds_its_values(arrays), 0
    for name, array in arrays.items() if are_held else ():
        with naming(name):
            total += stored_size(array)

    def write(mode: _core.WriteMode) -> None:
        entries = ((name, array, requests.get(name, default)) for name, array in arrays.items())
        with (
            writing(path, mode, bases) as writer,
            watching(progress, lambda: total if are_held else None),
        ):
            if writer.had(MANIFEST):
                raise UsageError(f"{os.fsdecode(path)}: a checkpoint takes no append; save it anew")
            if text is not None:
                writer.add_metadata(text)
            write_arrays(writer, entries, are_held=are_held, bases=bases)

    if append and not Path(os.fsdecode(path)).exists():
        try:
            write(_core.WriteMode.CREATE)
            return
        except FileError as failure:
            if failure.errno != errno.EEXIST:  # Or else another process was quicker.
                raise
    write(_core.WriteMode.APPEND if append else _core.WriteMode.REPLACE)
    bases.warn_of_uncopied(stacklevel=2)


def listed(names: Iterable[str] | None) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(names)


def runs_in(
    path: PathLike, names: list[str] | None, device: int, bases: Bases = NO_BASES
) -> Iterator[tuple[ArrayFile, dict[str, str]]]:
    return find_arrays(ArrayFile(path, device, None if names is None else [], bases), names)


def sizes_in(path: PathLike, names: list[str] | None) -> dict[str, int]:
    """By the names that they are stored under."""
    found = runs_in(path, names, HOST)
    return {own: file.arrays[own].size for file, sources in found for own in sources.values()}


def load(
    path: PathLike,
    names: Iterable[str] | None = None,
    *,
    device: object = "cpu",
    framework: str = NUMPY.name,
    base: Base = None,
    progress: Progress = None,
) -> dict[str, Array]:
    """Reads the arrays of a `.wpk` file.

    It also reads PyTorch checkpoints that `warppack.torch` saved, with their shards, and `.npy`,
    `.safetensors`, PyTorch and GGUF files that the CLI compressed.

    Args:
        path: The file, which must be seekable.
        names: The names of the arrays to read. The default is all of them. If names are given,
            damage to other arrays in the file is not an error.
        device: Where to decompress the arrays: `"cpu"`, `"cuda"` or a GPU such as `"cuda:1"`.
        framework: The kind of array to return: `"numpy"`, `"torch"`, `"cupy"` or `"jax"`. On a GPU,
            `"numpy"` gives a `DeviceArray`.
        base: The base that the file was saved with, if any: a dict of arrays, a path, or the paths
            of a chain from oldest to newest.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Returns:
        The arrays by name. Names that are tied in a checkpoint share one array.

    Raises:
        DataError: The file is corrupt, or was saved with another base.
        UsageError: A name is not in the file, or the file needs a base and none was given.
        FileError: The file cannot be read.
    """
    maker, wanted = framework_named(framework), listed(names)
    arrays: dict[str, Array] = {}
    decoded: dict[str, Array] = {}
    with watching(progress, lambda: sum(sizes_in(path, wanted).values())):
        for file, sources in runs_in(path, wanted, device_number(device), Bases(base)):
            decoded |= file.read([own for own in sources.values() if own not in decoded], maker)
            arrays |= {name: decoded[stored] for name, stored in sources.items()}
    return arrays


def load_each(
    path: PathLike,
    names: Iterable[str] | None = None,
    *,
    device: object = "cpu",
    framework: str = NUMPY.name,
    base: Base = None,
    progress: Progress = None,
) -> Iterator[tuple[str, Array]]:
    """Reads the arrays of a file one at a time, so that they need not fit in memory together.

    It accepts the same files and raises the same errors as `load`.

    Args:
        path: The file, which must be seekable.
        names: The names of the arrays to read. The default is all of them. If names are given,
            damage to other arrays in the file is not an error.
        device: Where to decompress the arrays: `"cpu"`, `"cuda"` or a GPU such as `"cuda:1"`.
        framework: The kind of array to return: `"numpy"`, `"torch"`, `"cupy"` or `"jax"`. On a GPU,
            `"numpy"` gives a `DeviceArray`.
        base: The base that the file was saved with, if any: a dict of arrays, a path, or the paths
            of a chain from oldest to newest.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Yields:
        The name and the values of each array.
    """
    wanted, done = listed(names), 0
    sizes = sizes_in(path, wanted) if progress else {}
    with contextlib.closing(Meter(progress, sum(sizes.values()))) as meter:
        meter(0)
        for file, sources in runs_in(path, wanted, device_number(device), Bases(base)):
            for name, stored in sources.items():
                yield name, file.read([stored], framework_named(framework))[stored]
                done += sizes.pop(stored, 0)
                meter(done)
