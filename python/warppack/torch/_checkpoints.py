"""How a state dict lies in .wpk files.

The file that the user names, the head, holds the tensors or else lists the shards that do. A tied
tensor is stored under its first name.
"""

import json
import os
import re
import secrets
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from warppack._array_file import ArrayFile, Stored
from warppack._frame import PathLike
from warppack._views import HOST, NUMPY
from warppack.errors import DataError, Error, UsageError

Metadata: TypeAlias = dict[str, dict[str, Any]]

MANIFEST = "__state_dict__"
SHARD_NAME = re.compile(r".*\.[0-9a-f]{8}\.\d+-of-\d+\.wpk", re.DOTALL)


def manifest_of(names: dict[str, str], shards: list[Path], metadata: Metadata | None) -> bytes:
    listed = {"names": names, "shards": [shard.name for shard in shards]}
    return json.dumps(listed if metadata is None else listed | {"metadata": metadata}).encode()


def new_shards(head: Path, count: int) -> list[Path]:
    mark = secrets.token_hex(4)  # They must not replace the earlier ones.
    return [head.with_name(f"{head.stem}.{mark}.{i + 1}-of-{count}.wpk") for i in range(count)]


def find_shard(head: Path, name: str) -> Path:
    """Beside the head, or else beside what that links to. A cache may link each file by itself."""
    while not head.with_name(name).exists() and head.is_symlink():
        head = head.parent / head.readlink()
    return head.with_name(name)


class Checkpoint:
    """`names` gives, for each name of the state dict, the one that it is stored under."""

    def __init__(self, path: PathLike, *, manifest_only: bool = False) -> None:
        head = ArrayFile(path, HOST, [MANIFEST] if manifest_only else None)
        self.path = Path(path)
        self.names = {name: name for name in head.arrays}
        self.shards: list[Path] = []
        self.metadata: Metadata | None = None
        if MANIFEST not in head.arrays:
            return
        text = head.read([MANIFEST], NUMPY)[MANIFEST].tobytes()
        try:
            manifest = json.loads(text)
            self.names = {name: str(stored) for name, stored in manifest["names"].items()}
            self.shards = [find_shard(self.path, name) for name in manifest["shards"]]
            if "metadata" in manifest:
                self.metadata = {module: {**own} for module, own in manifest["metadata"].items()}
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as cause:
            raise DataError(f"{path}: its list of tensors and shards is malformed") from cause

    def files(self, device: int) -> Iterator[ArrayFile]:
        """One at a time, so that shards do not add up their buffers."""
        return (ArrayFile(path, device) for path in self.shards or [self.path])

    def stored(self) -> dict[str, Stored]:
        """It opens every shard, so a lost one shows before any is read."""
        found = {name: own for file in self.files(HOST) for name, own in file.arrays.items()}
        if lost := set(self.names.values()) - found.keys():
            raise DataError(f'{self.path}: the tensor "{min(lost)}" is missing')
        return {name: found[name] for name in self.names.values()}


def shards_listed_by(path: Path) -> set[str] | None:
    """Their names, or None if the file may list some and cannot be read."""
    try:
        # A head with damage elsewhere can be salvaged, and then needs its shards.
        shards = Checkpoint(path, manifest_only=True).shards if path.is_file() else []
        return {shard.name for shard in shards}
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
