"""State dicts in .wpk files.

The file that the user names holds the tensors, or else lists the shards that do. A tied tensor is
stored under its first name.
"""

import contextlib
import json
import secrets
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path

import torch

from warppack._array_file import ArrayFile
from warppack._calls import Request
from warppack._files import write_arrays
from warppack._frame import PathLike
from warppack._frameworks import HOST, NUMPY, Array, View, device_number
from warppack.errors import DataError, Error, UsageError
from warppack.torch._tensors import TORCH, identity, pipeline_for

MANIFEST = "__state_dict__"


class Checkpoint:
    """`names` gives, for each name of the state dict, the one that it is stored under."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        head = ArrayFile(path, HOST)
        self.names = {name: name for name in head.arrays}
        self.shards: list[Path] = []
        if MANIFEST not in head.arrays:
            return
        text = head.read([MANIFEST], NUMPY)[MANIFEST].tobytes()
        try:
            manifest = json.loads(text)
            self.names = {name: str(stored) for name, stored in manifest["names"].items()}
            self.shards = [self.path.with_name(name) for name in manifest["shards"]]
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise DataError(f"{path}: its list of tensors and shards is malformed") from cause

    def files(self, device: int) -> Iterator[ArrayFile]:
        """One at a time, so that shards do not add up their buffers."""
        return (ArrayFile(path, device) for path in self.shards or [self.path])

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the stored tensors. It opens every shard, so a lost one shows before any is read."""
        found = {
            name: own.shape[::-1] if own.is_transposed else own.shape
            for file in self.files(HOST)
            for name, own in file.arrays.items()
        }
        if lost := set(self.names.values()) - found.keys():
            raise DataError(f'{self.path}: the tensor "{min(lost)}" is missing')
        return {name: found[name] for name in self.names.values()}


def cut_into_shards(tensors: Mapping[str, torch.Tensor], limit: int) -> list[list[str]]:
    shards: list[list[str]] = []
    used = 0
    for name, tensor in tensors.items():
        if not shards or used + tensor.nbytes > limit:
            shards.append([])
            used = 0
        shards[-1].append(name)
        used += tensor.nbytes
    return shards


def shards_of_earlier(path: Path) -> list[Path]:
    """Not those that a copy of another checkpoint's file lists."""
    with contextlib.suppress(Error):
        if path.is_file():
            listed = Checkpoint(path).shards
            return [own for own in listed if own.name.rsplit(".", 3)[0] == path.stem]
    return []


def save_state_dict(
    path: PathLike,
    state: Mapping[str, torch.Tensor],
    *,
    max_shard_bytes: int | None = None,
    pipeline: str | None = None,
) -> None:
    """Compresses each tensor where it lies, losslessly, and tied ones once.

    With `max_shard_bytes`, the tensors go into files beside `path`, each with so many uncompressed
    bytes at most, or with one tensor. An earlier checkpoint stays whole until this one is.
    """
    first_names: dict[Hashable, str] = {}
    names = {}
    for name, tensor in state.items():
        if not isinstance(tensor, torch.Tensor) or not isinstance(name, str) or name == MANIFEST:
            raise UsageError(f"{name!r} is not the name of a tensor")
        names[name] = first_names.setdefault(identity(tensor), name)
    tensors = {name: state[name] for name in first_names.values()}

    def entries(chosen: list[str]) -> Iterator[tuple[str, Array, Request]]:
        for name in chosen:
            line = pipeline or pipeline_for(tensors[name])
            yield name, tensors[name], Request.of({"pipeline": line})

    head = Path(path)
    groups = [] if max_shard_bytes is None else cut_into_shards(tensors, max_shard_bytes)
    mark = secrets.token_hex(4)  # New shards must not replace the earlier ones.
    shards = [
        head.with_name(f"{head.stem}.{mark}.{number + 1}-of-{len(groups)}.wpk")
        for number in range(len(groups))
    ]
    manifest = json.dumps({"names": names, "shards": [shard.name for shard in shards]}).encode()
    earlier = shards_of_earlier(head)
    try:
        for shard, group in zip(shards, groups, strict=True):
            write_arrays(shard, entries(group))
        own = entries([] if shards else list(tensors))
        write_arrays(head, [(MANIFEST, manifest, Request.of({})), *own])
    except BaseException:
        # An interrupt may come just after the new file has taken the old one's place.
        if shards_of_earlier(head) != shards:
            remove(shards)
        raise
    remove(earlier)


def remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def load_state_dict(path: PathLike, *, device: object = "cpu") -> dict[str, torch.Tensor]:
    """Decodes a checkpoint on `device`. Tied names get one tensor.

    It also reads what the program made of a .safetensors file.
    """
    checkpoint = Checkpoint(path)
    stored = checkpoint.shapes()
    tensors: dict[str, torch.Tensor] = {}
    for file in checkpoint.files(device_number(device)):
        tensors |= file.read([name for name in file.arrays if name in stored], TORCH)
    return {name: tensors[own] for name, own in checkpoint.names.items()}


def load_model(
    path: PathLike, model: torch.nn.Module, *, strict: bool = True
) -> tuple[list[str], list[str]]:
    """Decodes a checkpoint into a model's own tensors, wherever each lies, with no second copy.

    Returns the missing and the unexpected names. With `strict` there must be none, except for a
    weight that is tied to one which is there. Names and shapes are checked before anything changes.
    """
    checkpoint = Checkpoint(path)
    shapes = checkpoint.shapes()
    state = model.state_dict()
    found = {identity(state[name]): name for name in checkpoint.names if name in state}
    missing = [name for name, tensor in state.items() if identity(tensor) not in found]
    unexpected = [name for name in checkpoint.names if name not in state]
    if strict and (missing or unexpected):
        raise UsageError(f"{path}: missing {missing}, unexpected {unexpected}")

    own = {identity(tensor) for tensor in (*model.parameters(), *model.buffers())}
    by_device: dict[int, dict[str, list[torch.Tensor]]] = {}
    for name in found.values():
        tensor, stored = state[name], checkpoint.names[name]
        if tensor.shape != shapes[stored]:
            raise UsageError(f'"{name}" is {shapes[stored]} in {path}, not {tuple(tensor.shape)}')
        if tensor.numel() and identity(tensor) not in own:
            raise UsageError(f'the model gives only a copy of "{name}"; use load_state_dict')
        targets = by_device.setdefault(device_number(tensor.device), {})
        targets.setdefault(stored, []).append(tensor)
    for device, targets in by_device.items():
        for file in checkpoint.files(device):
            fill(file, {name: targets[name] for name in file.arrays if name in targets})
    return missing, unexpected


def fill(file: ArrayFile, targets: Mapping[str, list[torch.Tensor]]) -> None:
    direct: dict[str, View] = {}
    for name, (first, *others) in targets.items():
        stored = file.arrays[name]
        is_plain = not others and not stored.is_transposed and first.is_contiguous()
        if is_plain and (view := TORCH.view(first)).dtype == stored.dtype:
            direct[name] = view
            torch.autograd.graph.increment_version(first)
            continue
        values = file.read([name], TORCH)[name]
        for tensor in (first, *others):
            tensor.copy_(values)
    file.read_into(direct)
