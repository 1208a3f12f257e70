"""What the head of a distributed checkpoint says: each entry, and the arrays that hold its chunks.

It takes the place of the pickle that PyTorch's own writer leaves.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch.distributed.checkpoint.metadata import (
    BytesStorageMetadata,
    ChunkStorageMetadata,
    Metadata,
    MetadataIndex,
    TensorProperties,
    TensorStorageMetadata,
)

from warppack._checkpoints import Checkpoint, Shard
from warppack.errors import UsageError
from warppack.torch._describing import Description
from warppack.torch._rebuilding import following_description, rebuilt

NOTE = "distributed"


class Location(NamedTuple):
    shard: Shard
    name: str
    stored: str  # Another name, if the chunk is tied to an earlier one.


def note_of(
    metadata: Metadata, locations: Mapping[MetadataIndex, Location], shards: list[Shard]
) -> dict[str, Any]:
    numbers = {shard: number for number, shard in enumerate(shards)}

    def located(index: MetadataIndex) -> tuple[int, str]:
        return numbers[locations[index].shard], locations[index].name

    def entry_of(key: str, entry: TensorStorageMetadata | BytesStorageMetadata) -> dict[str, Any]:
        if isinstance(entry, BytesStorageMetadata):
            return {"bytes": located(MetadataIndex(key))}
        chunks = [
            (own.offsets, own.sizes, located(MetadataIndex(key, own.offsets)))
            for own in entry.chunks
        ]
        return {
            "dtype": entry.properties.dtype,
            "requires_grad": entry.properties.requires_grad,
            "size": entry.size,
            "chunks": chunks,
        }

    entries = {key: entry_of(key, own) for key, own in metadata.state_dict_metadata.items()}
    described = Description({"entries": entries, "planner_data": metadata.planner_data})
    if described.tensors:
        raise UsageError(f'"{min(described.tensors)}": a plan may hold no tensor or long bytes')
    return {NOTE: described.root}


def metadata_in(checkpoint: Checkpoint) -> Metadata:
    """Its `storage_data` has the `Location` of each chunk."""
    if NOTE not in checkpoint.manifest:
        raise UsageError(f"{checkpoint.path}: it is not distributed; use warppack.torch.load")
    entries: dict[str, Any] = {}
    locations: dict[MetadataIndex, Location] = {}

    def locate(index: MetadataIndex, shard: int, name: str) -> None:
        locations[index] = Location(checkpoint.shards[shard], name, checkpoint.names[name])

    with following_description(checkpoint.path):
        note = rebuilt(checkpoint.manifest[NOTE], {}, {})
        for key, entry in note["entries"].items():
            if "bytes" in entry:
                entries[key] = BytesStorageMetadata()
                locate(MetadataIndex(key), *entry["bytes"])
                continue
            properties = TensorProperties(entry["dtype"], requires_grad=entry["requires_grad"])
            entries[key] = TensorStorageMetadata(properties, torch.Size(entry["size"]), [])
            for offsets, sizes, where in entry["chunks"]:
                chunk = ChunkStorageMetadata(torch.Size(offsets), torch.Size(sizes))
                entries[key].chunks.append(chunk)
                locate(MetadataIndex(key, offsets), *where)
        return Metadata(entries, note["planner_data"], locations)
