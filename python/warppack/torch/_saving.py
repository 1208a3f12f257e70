"""Writing a state dict."""

import contextlib
import json
import os
import shutil
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import torch

from warppack import _core
from warppack._array_file import ArrayFile, naming
from warppack._calls import DEFAULTS, Request
from warppack._checkpoints import (
    MANIFEST,
    Metadata,
    Shard,
    manifest_of,
    new_shards,
    remove_unlisted,
    shards_listed_by,
)
from warppack._frame import PathLike
from warppack._progress import Progress, watching
from warppack._views import HOST
from warppack._writing import holds_its_values, stored_size, write_arrays, writing
from warppack.errors import UsageError
from warppack.torch._tensors import TORCH, grouped, have_same_bits, identity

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
        advice = "flatten it" if isinstance(value, Mapping) else "make a tensor of it"
        kind = type(value).__name__
        raise UsageError(f"its value is of type {kind}, not a tensor; {advice}, or save it apart")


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


def metadata_of(state: State) -> Metadata | None:
    """The modules' versions, and whatever else they have noted for loading."""
    metadata: Metadata | None = getattr(state, "_metadata", None)
    for module, own in (metadata or {}).items():
        with contextlib.suppress(TypeError, ValueError):
            noted = {module: {**own}}
            if json.loads(json.dumps(noted, allow_nan=False)) == noted:
                continue
        raise UsageError(f"_metadata[{module!r}] is no dict that JSON keeps; change or remove it")
    return metadata


def save_state_dict(
    path: PathLike,
    state: State,
    *,
    max_shard_bytes: int | None = None,
    pipeline: str | None = None,
    progress: Progress = None,
) -> None:
    """Compresses each tensor where it lies, losslessly, and tied ones once.

    With `max_shard_bytes`, the tensors go into files beside `path`, each with so many uncompressed
    bytes at most, or with one tensor. An earlier checkpoint stays whole until this one is.
    """

    request, are_held = Request.of({"pipeline": pipeline or "auto"}), holds_its_values(state)

    def write(writer: _core.Writer, chosen: Iterable[str]) -> None:
        write_arrays(writer, ((name, state[name], request) for name in chosen), are_held=are_held)

    names, sizes = survey(state)
    groups = [] if max_shard_bytes is None else grouped(sizes, max_shard_bytes)
    path = os.fsdecode(path)
    if "\0" in path:
        raise UsageError("a path cannot hold a NUL")
    head = Path(os.path.realpath(path))
    if groups and Path(path).exists() and not head.is_file():
        raise UsageError(f"{path} is no regular file, so no shards can lie beside it")
    shards = new_shards(head, len(groups))
    metadata, written = metadata_of(state), []
    obsolete = shards_listed_by(head) or set()
    try:
        with watching(progress, lambda: sum(sizes.values())):
            for shard, group in zip(shards, groups, strict=True):
                with writing(shard) as writer:
                    write(writer, group)
                written.append(Shard(shard, ArrayFile(shard, HOST, []).fingerprint()))
                with contextlib.suppress(OSError):  # A private checkpoint stays so.
                    shutil.copymode(head, shard)
            manifest = MANIFEST, manifest_of(names, written, metadata), DEFAULTS
            with writing(path) as writer:
                write_arrays(writer, [manifest], are_held=True)
                write(writer, [] if shards else sizes)
    except BaseException:
        # They are spared if the new head took its place just before an interrupt.
        obsolete = {shard.name for shard in shards}
        raise
    finally:
        with contextlib.suppress(OSError):
            remove_unlisted(head.parent, obsolete)
