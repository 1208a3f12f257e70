"""Writing a state dict."""

import contextlib
import itertools
import json
import os
import shutil
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import torch

from warppack._array_file import naming
from warppack._calls import Request
from warppack._files import require_storable, write_arrays
from warppack._frame import PathLike
from warppack._views import Array
from warppack.errors import UsageError
from warppack.torch._checkpoints import (
    MANIFEST,
    Metadata,
    manifest_of,
    new_shards,
    remove_unlisted,
    shards_listed_by,
)
from warppack.torch._tensors import TORCH, grouped, have_same_bits, identity, pipeline_for

State: TypeAlias = Mapping[str, torch.Tensor]


def is_tied(state: State, earlier: str, tensor: torch.Tensor) -> bool:
    """Of a tensor that lies where the one called `earlier` did."""
    if type(state) in (dict, OrderedDict):
        return True
    # Any other mapping may make its tensors on access, in memory that it has freed or fills again.
    view = TORCH.view(tensor)
    kept = view.new(view.shape, view.dtype)
    kept.copy_from(view)
    again = state[earlier]
    return identity(again) == identity(tensor) and have_same_bits(again, kept.result())


def survey(state: State) -> tuple[dict[str, str], dict[str, int]]:
    """The name that each tensor is stored under, and the sizes of those. It keeps no tensor."""
    seen: dict[Hashable, str] = {}
    names, sizes = {}, {}
    for name in list(state):
        tensor = state[name]
        if not isinstance(tensor, torch.Tensor) or not isinstance(name, str) or name == MANIFEST:
            raise UsageError(f"{name!r} is not the name of a tensor")
        with naming(name):
            require_storable(tensor)
            place = identity(tensor)
            if place not in seen or not is_tied(state, seen[place], tensor):
                seen[place], sizes[name] = name, tensor.numel() * tensor.itemsize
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
    path: PathLike, state: State, *, max_shard_bytes: int | None = None, pipeline: str | None = None
) -> None:
    """Compresses each tensor where it lies, losslessly, and tied ones once.

    With `max_shard_bytes`, the tensors go into files beside `path`, each with so many uncompressed
    bytes at most, or with one tensor. An earlier checkpoint stays whole until this one is.
    """

    def entries(chosen: list[str]) -> Iterator[tuple[str, Array, Request]]:
        for name in chosen:
            tensor = state[name]
            yield name, tensor, Request.of({"pipeline": pipeline or pipeline_for(tensor)})

    names, sizes = survey(state)
    groups = [] if max_shard_bytes is None else grouped(sizes, max_shard_bytes)
    if "\0" in os.fspath(path):
        raise UsageError("a path cannot hold a NUL")
    head = Path(os.path.realpath(path))
    if groups and Path(path).exists() and not head.is_file():
        raise UsageError(f"{path} is no regular file, so no shards can lie beside it")
    shards = new_shards(head, len(groups))
    manifest = MANIFEST, manifest_of(names, shards, metadata_of(state)), Request.of({})
    obsolete = shards_listed_by(head) or set()
    try:
        for shard, group in zip(shards, groups, strict=True):
            write_arrays(shard, entries(group))
            with contextlib.suppress(OSError):  # A private checkpoint stays so.
                shutil.copymode(head, shard)
        write_arrays(path, itertools.chain([manifest], entries([] if shards else list(sizes))))
    except BaseException:
        # They are spared if the new head took its place just before an interrupt.
        obsolete = {shard.name for shard in shards}
        raise
    finally:
        with contextlib.suppress(OSError):
            remove_unlisted(head.parent, obsolete)
