"""Writing a distributed checkpoint: a shard from each rank, and last a head that lists them."""

import contextlib
import fcntl
import io
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.metadata import MetadataIndex
from torch.distributed.checkpoint.planner import WriteItem
from torch.distributed.checkpoint.storage import WriteResult

from warppack._checkpoints import manifest_of, new_shards, remove_unlisted
from warppack._frame import PathLike
from warppack._views import HOST
from warppack.errors import UsageError
from warppack.torch._chunk_list import Location, note_of
from warppack.torch._saving import State, by_device, request_for, survey, write_file, write_shard

HEAD = "distributed.wpk"
ABANDONED_AFTER_SECONDS = 3600


def finished(result: object) -> torch.futures.Future:
    future = torch.futures.Future()
    future.set_result(result)
    return future


def is_local_path(checkpoint_id: PathLike) -> bool:
    return "://" not in os.fsdecode(checkpoint_id)


def folder_at(path: PathLike) -> Path:
    if not is_local_path(path):
        raise UsageError(f"{os.fsdecode(path)}: a checkpoint's folder is a path, not a URL")
    return Path(os.fsdecode(path)).absolute()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps one save from removing the shards that another is about to list."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some shared file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        with contextlib.suppress(OSError):  # A process forked meanwhile would keep the lock.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def name_of(item: WriteItem) -> str:
    """A part of a tensor is named by its first index, as in "weight[512,0]"."""
    data = item.tensor_data
    if data is None or data.chunk.sizes == data.size:
        return str(item.index.fqn)
    return f"{item.index.fqn}[{','.join(map(str, data.chunk.offsets))}]"


class Resolved(Mapping[str, torch.Tensor]):
    """A plan's items as tensors, each asked of the planner on access."""

    def __init__(self, plan: dcp.SavePlan, planner: dcp.SavePlanner) -> None:
        self._items, self._planner = {name_of(item): item for item in plan.items}, planner

    def __getitem__(self, name: str) -> torch.Tensor:
        data = self._planner.resolve_data(self._items[name])
        if not isinstance(data, io.BytesIO):
            return data
        if not (value := bytearray(data.getbuffer())):
            return torch.empty(0, dtype=torch.uint8, device="cpu")
        return torch.frombuffer(value, dtype=torch.uint8)

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


class StorageWriter(dcp.StorageWriter):  # type: ignore[misc]
    """A storage writer for `torch.distributed.checkpoint` that compresses losslessly.

    Each rank compresses its tensors on their devices and writes one shard. An earlier checkpoint in
    the folder stays intact until the new one is complete. Let one save finish before the next
    starts in the same folder.

    Args:
        path: The folder of the checkpoint, which all ranks must share. URLs are not accepted.
        pipeline: The preset `"fast"`, `"auto"` (the default) or `"small"`, or a pipeline of codecs.

    Attributes:
        checkpoint_id: The absolute path of the folder.
    """

    def __init__(self, path: PathLike, *, pipeline: str | None = None) -> None:
        self.checkpoint_id = folder_at(path)
        self._request = request_for(pipeline)
        self._rank = 0

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: PathLike) -> bool:
        return is_local_path(checkpoint_id)

    def reset(self, checkpoint_id: PathLike | None = None) -> None:
        if checkpoint_id:
            self.checkpoint_id = folder_at(checkpoint_id)

    # PyTorch passes the rank only to a method that has a parameter called `kwargs`.
    def set_up_storage_writer(
        self, is_coordinator: bool, rank: int = 0, use_collectives: bool = True, **kwargs: object
    ) -> None:
        if not use_collectives:
            raise UsageError("with use_collectives=False, no rank knows when a checkpoint is whole")
        self._rank = rank

    def prepare_local_plan(self, plan: dcp.SavePlan) -> dcp.SavePlan:
        self.checkpoint_id.mkdir(parents=True, exist_ok=True)
        return plan

    def prepare_global_plan(self, plans: list[dcp.SavePlan]) -> list[dcp.SavePlan]:
        with locked(self.checkpoint_id):
            self._remove_leftovers()  # Of saves that failed, perhaps for lack of room.
        return plans

    def write_data(self, plan: dcp.SavePlan, planner: dcp.SavePlanner) -> torch.futures.Future:
        if not plan.items:
            return finished([])
        state: State = Resolved(plan, planner)
        if type(planner) is dcp.DefaultSavePlanner:  # Another may make each tensor on access.
            state = by_device(state)
        names, sizes = survey(state)
        # The name is no part of the plan, which a planner may cache and use again.
        head = self.checkpoint_id / HEAD
        (path,) = new_shards(head.with_stem(f"{head.stem}-{self._rank}"), 1)
        shard = write_shard(path, head, state, sizes, self._request)
        results = [
            WriteResult(item.index, sizes.get(name, 0), Location(shard, name, names[name]))
            for item, name in zip(plan.items, map(name_of, plan.items), strict=True)
        ]
        return finished(results)

    def finish(self, metadata: dcp.Metadata, results: list[list[WriteResult]]) -> None:
        locations: dict[MetadataIndex, Location] = {}
        names: dict[str, str] = {}
        for result in (own for of_rank in results for own in of_rank):
            location = locations[result.index] = result.storage_data
            if location.name in names:
                raise UsageError(f'two entries would be stored as "{location.name}"; rename one')
            names[location.name] = location.stored
        shards = list(dict.fromkeys(own.shard for own in locations.values()))
        manifest = manifest_of(names, shards, note_of(metadata, locations, shards))
        with locked(self.checkpoint_id):
            for shard in shards:  # The earlier head stays unless this rank can see them all.
                shard._replace(path=self.checkpoint_id / shard.path.name).open(HOST, [])
            write_file(self.checkpoint_id / HEAD, {}, [], self._request, manifest)
            self._remove_leftovers()

    def _remove_leftovers(self) -> None:
        folder = self.checkpoint_id
        with contextlib.suppress(OSError):
            remove_unlisted(folder, [own.name for own in folder.glob(f"{Path(HEAD).stem}-*")])
            # On NFS a file has a name while it is written. A recent one may be another writer's.
            for partial in folder.glob(".warppack-*.partial"):
                if time.time() - partial.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    partial.unlink()
