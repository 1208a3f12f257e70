"""How a state dict lies in .wpk files.

The file that the user names, the head, holds the tensors or else lists the shards that do. A tied
tensor is stored under its first name.
"""

import itertools
import json
import os
import re
import secrets
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from warppack._array_file import ArrayFile, Stored
from warppack._bases import NO_BASES, Bases
from warppack._views import HOST, NUMPY
from warppack.errors import DataError, Error, UsageError

Metadata: TypeAlias = dict[str, dict[str, Any]]

MANIFEST = "__state_dict__"
SHARD_NAME = re.compile(r".*\.[0-9a-f]{8}\.\d+-of-\d+\.wpk", re.DOTALL)


class Shard(NamedTuple):
    path: Path
    fingerprint: str | None  # 0.1.0 listed none.
    bases: Bases = NO_BASES

    def open(self, device: int, names: Iterable[str] | None = None) -> ArrayFile:
        file = ArrayFile(self.path, device, names, self.bases)
        if self.fingerprint is not None and self.fingerprint != file.fingerprint():
            raise DataError(
                f"{self.path}: this shard is not the one that was saved with its checkpoint; "
                "put that one back"
            )
        return file


class MalformedManifestError(DataError):
    """The array was read, and is no list of tensors and shards."""


def manifest_of(names: dict[str, str], shards: list[Shard], notes: dict[str, Any]) -> bytes:
    listed: dict[str, object] = {"names": names, "shards": [own.path.name for own in shards]}
    if shards:
        listed["fingerprints"] = {own.path.name: own.fingerprint for own in shards}
    return json.dumps(listed | notes).encode()


def new_shards(head: Path, count: int) -> list[Path]:
    mark = secrets.token_hex(4)  # They must not replace the earlier ones.
    stem = re.sub(r"[\0-\x1f\x7f\ud800-\udfff]", "_", head.stem)  # The list is printable UTF-8.
    return [head.with_name(f"{stem}.{mark}.{i + 1}-of-{count}.wpk") for i in range(count)]


def find_shard(head: Path, name: str) -> Path:
    """Beside the head, or else beside what that links to. A cache may link each file by itself."""
    while not head.with_name(name).exists() and head.is_symlink():
        head = head.parent / head.readlink()
    return head.with_name(name)


class Checkpoint:
    """`names` gives, for each name of the state dict, the one that it is stored under."""

    def __init__(self, head: ArrayFile) -> None:
        self.path = Path(head.path)
        self._head = head
        self.names = dict(head.names)
        self.shards: list[Shard] = []
        self.metadata: Metadata | None = head.module_metadata
        self.manifest: dict[str, Any] = {}
        if MANIFEST not in head.arrays:
            return
        text = head.on(HOST).read([MANIFEST], NUMPY)[MANIFEST].tobytes()
        try:
            self._follow(json.loads(text), head.arrays)
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as cause:
            why = f"{head.path}: its list of tensors and shards is malformed"
            raise MalformedManifestError(why) from cause

    def _follow(self, manifest: dict[str, Any], in_head: Collection[str]) -> None:
        """What `load` gave may have been saved as one file, which needs no ties and no shards."""
        self.names = {
            name: name if name in in_head else str(stored)
            for name, stored in manifest["names"].items()
        }
        if not all(stored in in_head for stored in self.names.values()):
            known = manifest.get("fingerprints")
            self.shards = [
                Shard(
                    find_shard(self.path, name),
                    None if known is None else str(known[name]),
                    self._head.bases,
                )
                for name in manifest["shards"]
            ]
        self.manifest = manifest
        if manifest.get("metadata") is not None:
            self.metadata = {module: {**own} for module, own in manifest["metadata"].items()}

    def files(self, device: int) -> Iterator[ArrayFile]:
        """One at a time, since there may be more shards than a process can have open."""
        if not self.shards:
            yield self._head.on(device)
        yield from (own.open(device) for own in self.shards)

    def stored(self) -> dict[str, Stored]:
        """It opens every shard, so a lost one shows before any is read."""
        if self._head.reader.holds_model_as_bytes():
            raise UsageError(
                f"{self.path}: it is a PyTorch or GGUF file that was compressed as plain bytes; "
                "decompress it, and compress it again"
            )
        for name in self._head.arrays if self._head.is_pickled else ():
            self._head.readable(name)  # One that is sparse, say, has no shape to go by.
        found = {name: own for file in self.files(HOST) for name, own in file.arrays.items()}
        if lost := set(self.names.values()) - found.keys():
            raise self._missing(lost)
        return {name: found[name] for name in self.names.values()}

    def shards_with(self, stored: set[str], *, needs_all_sound: bool) -> dict[str, Shard]:
        found: dict[str, Shard] = {}
        faults = []
        for shard in self.shards:
            try:
                file = shard.open(HOST, None if needs_all_sound else [])
                found |= dict.fromkeys(stored & file.arrays.keys(), shard)
            except Error as fault:
                faults.append(fault)
        lost = stored - found.keys()
        if faults and (lost or needs_all_sound):
            raise faults[0]
        if lost:
            raise self._missing(lost)
        return found

    def _missing(self, lost: set[str]) -> DataError:
        return DataError(f'{self.path}: the tensor "{min(lost)}" is missing')


def checkpoint_in(head: ArrayFile) -> Checkpoint | None:
    """`save` takes any array under the manifest's name."""
    stored = head.arrays.get(MANIFEST)
    try:
        return Checkpoint(head) if stored is not None and stored.is_bytes else None
    except MalformedManifestError:
        return None


def find_arrays(
    head: ArrayFile, wanted: list[str] | None
) -> Iterator[tuple[ArrayFile, dict[str, str]]]:
    """Runs of a file's arrays, with a checkpoint's ties and shards.

    Each is the file that holds them, and for each name the one that it is stored under.
    """
    sources = dict(head.names)
    shards: dict[str, Shard] = {}
    if (wanted is None or set(wanted) - sources.keys()) and (checkpoint := checkpoint_in(head)):
        for name, stored in checkpoint.names.items():
            if checkpoint.shards or stored in head.arrays:
                sources[name] = stored
        needed = {sources[name] for name in wanted or sources if name in sources}
        if elsewhere := needed - head.arrays.keys():
            shards = checkpoint.shards_with(elsewhere, needs_all_sound=wanted is None)
    if refused := [own for own in wanted or () if own not in sources or own in head.repeated_names]:
        ArrayFile(head.path, HOST, refused)  # It says whether they are damaged, absent or repeated.
    chosen = sources if wanted is None else wanted
    for shard, run in itertools.groupby(chosen, lambda name: shards.get(sources[name])):
        yield shard.open(head.device, []) if shard else head, {name: sources[name] for name in run}


def shards_listed_by(path: Path) -> set[str] | None:
    """Their names, or None if the file may list some and cannot be read."""
    try:
        # A head with damage elsewhere can be salvaged, and then needs its shards.
        shards = Checkpoint(ArrayFile(path, HOST, [MANIFEST])).shards if path.is_file() else []
        return {shard.path.name for shard in shards}
    except (DataError, UsageError):
        return set()
    except (Error, OSError):
        return None if ".wpk" in path.name and os.path.lexists(path) else set()


def remove_unlisted(folder: Path, shards: Collection[str]) -> None:
    """Spares those that any file in the folder lists, such as a copy of an earlier head."""
    unlisted = {name for name in shards if SHARD_NAME.fullmatch(name)}
    for path in folder.iterdir() if unlisted else ():
        if not SHARD_NAME.fullmatch(path.name):
            listed = shards_listed_by(path)
            if listed is None:
                return
            unlisted -= listed
    for name in unlisted:
        (folder / name).unlink(missing_ok=True)
