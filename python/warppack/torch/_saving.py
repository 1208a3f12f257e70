"""Writing a checkpoint."""

import contextlib
import json
import os
import shutil
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import torch

from warppack._array_file import ArrayFile, naming
from warppack._base_checks import check_base
from warppack._bases import NO_BASES, Bases, holds_its_values
from warppack._calls import DEFAULTS, Request
from warppack._checkpoints import (
    MANIFEST,
    Shard,
    manifest_of,
    new_shards,
    remove_unlisted,
    shards_listed_by,
)
from warppack._frame import PathLike
from warppack._progress import Progress, watching
from warppack._views import HOST
from warppack._writing import stored_size, write_arrays, writing
from warppack.errors import UsageError
from warppack.torch._bases import bases_of
from warppack.torch._describing import Description, has_too_many_axes, is_lazy, name_at
from warppack.torch._tensors import TORCH, grouped, have_same_bits, identity, is_dense

State: TypeAlias = Mapping[str, torch.Tensor]


def is_tied(state: State, earlier: str, tensor: torch.Tensor) -> bool:
    """Of a tensor that lies where the one called `earlier` did."""
    if holds_its_values(state):
        return True
    # Any other mapping may make its tensors on access, in memory that it has freed or fills again.
    view = TORCH.view(tensor)
    kept = view.new(view.shape, view.dtype)
    kept.copy_from(view)
    again = state[earlier]
    return identity(again) == identity(tensor) and have_same_bits(again, kept.result())


def require_tensor(value: object) -> None:
    if not isinstance(value, torch.Tensor):
        kind = type(value).__name__
        raise UsageError(f"its value is of type {kind}, and only a dict may hold more than tensors")


def survey(state: State) -> tuple[dict[str, str], dict[str, int]]:
    """The name that each tensor is stored under, and the sizes of those. It keeps no tensor."""
    seen: dict[Hashable, str] = {}
    names, sizes = {}, {}
    for name in list(state):
        if not isinstance(name, str) or name == MANIFEST:
            raise UsageError(f"a tensor's name is any str but {MANIFEST!r}, not {name!r}")
        tensor = state[name]
        with naming(name):
            require_tensor(tensor)
            size = stored_size(tensor)
            place = identity(tensor)
            if place not in seen or not is_tied(state, seen[place], tensor):
                seen[place], sizes[name] = name, size
        names[name] = seen[place]
    return names, sizes


def by_device(tensors: State) -> State:
    """Only neighbours on one device are coded together, and AdamW's state alternates."""
    return dict(sorted(tensors.items(), key=lambda item: item[1].get_device()))


def write_file(
    path: PathLike,
    state: State,
    chosen: Iterable[str],
    request: Request,
    manifest: bytes = b"",
    bases: Bases = NO_BASES,
    names_base: bool = False,
) -> None:
    with writing(path, bases=bases) as writer:
        if names_base:  # For its shards. A file with differences of its own does so anyway.
            writer.write_base_name()
        if manifest:
            write_arrays(writer, [(MANIFEST, manifest, DEFAULTS)], are_held=True)
        arrays = ((name, state[name], request) for name in chosen)
        write_arrays(writer, arrays, are_held=holds_its_values(state), bases=bases)


def write_shard(
    path: Path,
    head: Path,
    state: State,
    chosen: Iterable[str],
    request: Request,
    bases: Bases = NO_BASES,
) -> Shard:
    write_file(path, state, chosen, request, bases=bases)
    shard = Shard(path, ArrayFile(path, HOST, []).fingerprint())
    with contextlib.suppress(OSError):  # A private checkpoint stays so.
        shutil.copymode(head, path)
    return shard


def request_for(pipeline: str | None) -> Request:
    return Request.of({"pipeline": pipeline or "auto"})


def write_checkpoint(
    path: PathLike,
    state: State,
    notes: dict[str, Any],
    max_shard_bytes: int | None,
    request: Request,
    bases: Bases,
    progress: Progress,
) -> None:
    """`notes` go into the manifest."""
    names, sizes = survey(state)
    groups = [] if max_shard_bytes is None else grouped(sizes, max_shard_bytes)
    path = os.fsdecode(path)
    if "\0" in path:
        raise UsageError("a path cannot hold a NUL")
    check_base(path, names, bases, stacklevel=3)
    head = Path(os.path.realpath(path))
    if groups and Path(path).exists() and not head.is_file():
        raise UsageError(f"{path} is no regular file, so no shards can lie beside it")
    shards = new_shards(head, len(groups))
    obsolete = shards_listed_by(head) or set()
    try:
        with watching(progress, lambda: sum(sizes.values())):
            written = [
                write_shard(shard, head, state, group, request, bases)
                for shard, group in zip(shards, groups, strict=True)
            ]
            manifest = manifest_of(names, written, notes)
            names_base = any(ArrayFile(own, HOST, []).reader.names_a_base() for own in shards)
            write_file(path, state, [] if shards else sizes, request, manifest, bases, names_base)
    except BaseException:
        # They are spared if the new head took its place just before an interrupt.
        obsolete = {shard.name for shard in shards}
        raise
    finally:
        with contextlib.suppress(OSError):
            remove_unlisted(head.parent, obsolete)
    bases.warn_of_uncopied(stacklevel=3)


def metadata_note(state: State) -> dict[str, Any] | None:
    """The modules' versions, and whatever else they have noted, or None if JSON changes that."""
    metadata = getattr(state, "_metadata", None)
    if metadata is None:
        return {}
    with contextlib.suppress(AttributeError, RecursionError, TypeError, ValueError):
        noted = {module: {**own} for module, own in metadata.items()}
        if json.loads(json.dumps(noted, allow_nan=False)) == noted:
            return {"metadata": noted}
    return None


def is_flat(state: Any) -> bool:  # noqa: ANN401
    """Whether it is a dict of arrays that can be stored under their keys."""
    return holds_its_values(state) and all(
        isinstance(name, str)
        and name == name_at((name,)) != MANIFEST
        and isinstance(tensor, torch.Tensor)
        and is_dense(tensor)
        and not has_too_many_axes(tensor)
        for name, tensor in state.items()
    )


def save(
    obj: Any,  # noqa: ANN401
    path: PathLike,
    *,
    base: object = None,
    max_shard_bytes: int | None = None,
    pipeline: str | None = None,
    progress: Progress = None,
) -> None:
    """Saves tensors or nested training state as a compressed checkpoint, like `torch.save`.

    Each tensor is compressed losslessly on its own device, and tied tensors are stored once.
    Nothing is pickled. An earlier checkpoint at `path` stays intact until the new one is complete.

    Args:
        obj: Tensors and plain Python values, nested in dicts, lists, tuples and sets. These are the
            types that `torch.load(weights_only=True)` accepts.
        path: The file to create or replace.
        base: An earlier state, a module, the path of an earlier checkpoint, or the paths of a chain
            from oldest to newest. The checkpoint then stores only the differences, and loading it
            needs the same values.
        max_shard_bytes: If given, the tensors go into shard files beside `path`. Each shard holds
            at most this many uncompressed bytes, or one larger tensor.
        pipeline: The preset `"fast"`, `"auto"` (the default) or `"small"`, or a pipeline of codecs.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Raises:
        UsageError: `obj` holds a value that cannot be stored. The message says where it is.
    """
    if not isinstance(path, str | bytes | os.PathLike):
        raise UsageError(f"save takes the state and then a path, not a {type(path).__name__}")
    described = Description(obj)
    notes = (metadata_note(obj) or {}) if is_flat(obj) else {}
    notes |= {"state": described.root, "devices": described.devices}
    tensors = by_device(described.tensors)
    write_checkpoint(
        path, tensors, notes, max_shard_bytes, request_for(pipeline), bases_of(base), progress
    )


def save_state_dict(
    path: PathLike,
    state: Mapping[Any, Any],
    *,
    base: object = None,
    max_shard_bytes: int | None = None,
    pipeline: str | None = None,
    progress: Progress = None,
) -> None:
    """Saves a state dict as a compressed checkpoint.

    For a flat mapping of dense tensors, it records only the values, the ties and `_metadata`, so
    the tensors load as plain contiguous tensors on one device. It saves any other state as `save`
    does.

    Args:
        path: The file to create or replace.
        state: The state dict. A flat mapping may create its tensors on access. Each tensor is then
            requested at least twice, and none is kept in memory.
        base: An earlier state, a module, the path of an earlier checkpoint, or the paths of a chain
            from oldest to newest. The checkpoint then stores only the differences, and loading it
            needs the same values.
        max_shard_bytes: If given, the tensors go into shard files beside `path`. Each shard holds
            at most this many uncompressed bytes, or one larger tensor.
        pipeline: The preset `"fast"`, `"auto"` (the default) or `"small"`, or a pipeline of codecs.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Raises:
        UsageError: `state` holds a value that cannot be stored. The message says where it is.
    """
    notes = metadata_note(state) if is_lazy(state) or is_flat(state) else None
    if notes is not None:
        write_checkpoint(
            path, state, notes, max_shard_bytes, request_for(pipeline), bases_of(base), progress
        )
    elif is_lazy(state):
        raise UsageError("only an OrderedDict may have _metadata that JSON does not keep")
    else:
        save(
            state,
            path,
            base=base,
            max_shard_bytes=max_shard_bytes,
            pipeline=pipeline,
            progress=progress,
        )
