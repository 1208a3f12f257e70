"""Reading the parts of a distributed checkpoint that a rank needs."""

import io
import pickle

import torch
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.metadata import StorageMeta
from torch.distributed.checkpoint.planner import LoadItemType

from warppack._array_file import ArrayFile
from warppack._checkpoints import Checkpoint, Shard
from warppack._frame import PathLike
from warppack._indexing import selection_of
from warppack._views import HOST, NUMPY, device_number
from warppack.errors import DataError, UsageError
from warppack.torch._chunk_list import metadata_in
from warppack.torch._filling import Targets, fill
from warppack.torch._overlaps import assign, overlapping
from warppack.torch._storage_writer import HEAD, finished, folder_at, is_local_path
from warppack.torch._tensors import TORCH

Wanted = list[tuple[dcp.ReadItem, str]]  # Each with the name that its chunk is stored under.


def without_code(key: str, pickled: bytes) -> bytes:
    """PyTorch's planner unpickles whatever it is given, so it gets only what was safe to load."""
    try:
        value = torch.load(io.BytesIO(pickled), weights_only=True)
    except (pickle.UnpicklingError, EOFError, RuntimeError) as cause:
        raise UsageError(
            f'"{key}": loading this value may run code; allow its types with '
            "torch.serialization.safe_globals, or give weights_only=False if you trust the files"
        ) from cause
    torch.save(value, safe := io.BytesIO())
    return safe.getvalue()


def read_box(file: ArrayFile, name: str, item: dcp.ReadItem) -> torch.Tensor:
    """It reads only the tiles that the box touches."""
    stored = file.readable(name)
    axes = [range(at, at + n) for at, n in zip(item.storage_offsets, item.lengths, strict=True)]
    box = TORCH.empty(tuple(item.lengths), stored.dtype, file.device)
    chosen = selection_of(axes, stored.layout[1])
    file.reader.select((stored.number, box.extent), chosen, (0, 0), box.place())
    return box.result()


def read_tensors(file: ArrayFile, wanted: Wanted, planner: dcp.LoadPlanner) -> None:
    """Whole chunks are decoded together, straight into their tensors."""
    resolved = [planner.resolve_tensor(item).detach() for item, _ in wanted]
    whole: dict[int, Targets] = {}
    for number, ((item, name), tensor) in enumerate(zip(wanted, resolved, strict=True)):
        if tensor.shape != item.lengths:
            shapes = f"{tuple(item.lengths)}, not {tuple(tensor.shape)}"
            raise UsageError(f'"{item.dest_index.fqn}": the checkpoint has the shape {shapes}')
        device = device_number(tensor.device)
        if file.arrays[name].shape == item.lengths:
            whole.setdefault(device, {}).setdefault(name, {})[str(number)] = tensor
        elif tensor.numel():
            assign(tensor, read_box(file.on(device), name, item))
    for device, targets in whole.items():
        tensors = {key: own for named in targets.values() for key, own in named.items()}
        shared = {wanted[int(key)][1] for group in overlapping(tensors) for key in group}
        fill(file.on(device), targets, shared)
    for (item, _), tensor in zip(wanted, resolved, strict=True):
        planner.commit_tensor(item, tensor)


class StorageReader(dcp.StorageReader):  # type: ignore[misc]
    """A storage reader for `torch.distributed.checkpoint` that loads what `StorageWriter` saved.

    The world size may differ from the one that saved the checkpoint. Each rank reads only the tiles
    that hold its parts, and decompresses them on the devices of its tensors.

    Args:
        path: The folder of the checkpoint.
        weights_only: Whether to reject the pickled values that `torch.load(weights_only=True)`
            rejects, so that loading runs no code. PyTorch pickles every value that is not a tensor.
            Pass `False` only for files that you trust.

    Attributes:
        checkpoint_id: The absolute path of the folder.
        bytes_read: The number of bytes that this rank has read from the shards.
    """

    def __init__(self, path: PathLike, *, weights_only: bool = True) -> None:
        self.checkpoint_id = folder_at(path)
        self.bytes_read = 0
        self._weights_only = weights_only

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: PathLike) -> bool:
        return is_local_path(checkpoint_id)

    def reset(self, checkpoint_id: PathLike | None = None) -> None:
        if checkpoint_id:
            self.checkpoint_id = folder_at(checkpoint_id)

    def read_metadata(self) -> dcp.Metadata:
        metadata = metadata_in(Checkpoint(ArrayFile(self.checkpoint_id / HEAD, HOST)))
        metadata.storage_meta = StorageMeta(self.checkpoint_id)
        return metadata

    def set_up_storage_reader(self, metadata: dcp.Metadata, is_coordinator: bool) -> None:
        self._locations = metadata.storage_data

    def prepare_local_plan(self, plan: dcp.LoadPlan) -> dcp.LoadPlan:
        return plan

    def prepare_global_plan(self, plans: list[dcp.LoadPlan]) -> list[dcp.LoadPlan]:
        return plans

    def read_data(self, plan: dcp.LoadPlan, planner: dcp.LoadPlanner) -> torch.futures.Future:
        by_shard: dict[Shard, Wanted] = {}
        for item in plan.items:
            location = self._locations[item.storage_index]
            by_shard.setdefault(location.shard, []).append((item, location.stored))
        for shard, wanted in by_shard.items():
            file = shard.open(HOST)
            if lost := {name for _, name in wanted} - file.arrays.keys():
                raise DataError(f'{file.path}: the tensor "{min(lost)}" is missing')
            self._read_values(file, of_type(LoadItemType.BYTE_IO, wanted), planner)
            tensors = of_type(LoadItemType.TENSOR, wanted)
            # Another planner may hand out one buffer again and again.
            is_default = type(planner) is dcp.DefaultLoadPlanner
            for group in [tensors] if is_default else ([own] for own in tensors):
                read_tensors(file, group, planner)
            self.bytes_read += file.reader.bytes_read
        return finished(None)

    def _read_values(self, file: ArrayFile, wanted: Wanted, planner: dcp.LoadPlanner) -> None:
        arrays = file.read([name for _, name in wanted], NUMPY)
        for item, name in wanted:
            data = arrays[name].tobytes()
            if self._weights_only:
                data = without_code(item.storage_index.fqn, data)
            planner.load_bytes(item, io.BytesIO(data))


def of_type(kind: LoadItemType, wanted: Wanted) -> Wanted:
    return [(item, name) for item, name in wanted if item.type == kind]
