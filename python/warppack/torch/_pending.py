"""Tensors that are decoded when transformers asks for them, many a call.

Its loader takes the lazy slices of safetensors: it calls `slice[...].to(device=, dtype=)` from
several threads, in the natural order of the names. It alone knows each one's dtype, and which it
needs.
"""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import EllipsisType

import torch

from warppack._array_file import ArrayFile
from warppack._bases import Bases
from warppack._checkpoints import Checkpoint
from warppack._progress import Meter, Progress
from warppack._views import HOST, device_name, device_number
from warppack.torch._loading import decoded
from warppack.torch._tensors import TORCH, grouped

# A batch waits whole for its conversion, so more of them take less memory, and more calls.
BATCHES = 16
SMALL_BATCHES = 128

Tensors = dict[str, torch.Tensor]


@functools.cache
def torch_dtype(element: str) -> torch.dtype:
    dtype: torch.dtype = TORCH.empty((1,), element, HOST).result().dtype
    return dtype


class CompressedShard:
    def __init__(self, path: Path, bases: Bases) -> None:
        self._checkpoint = Checkpoint(ArrayFile(path, HOST, bases=bases))
        stored = self._checkpoint.stored()
        sources = {name: stored[source] for name, source in self._checkpoint.names.items()}
        self.sizes = {name: own.size for name, own in sources.items()}
        self.dtypes = {name: torch_dtype(own.dtype) for name, own in sources.items()}

    def read(self, names: list[str], device: int) -> Tensors:
        return decoded(self._checkpoint, names, device)


class PlainShard:
    """A file that the CLI copied as it was. Its tensors are mapped, and read on use."""

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors
        self.sizes = {name: own.nbytes for name, own in tensors.items()}
        self.dtypes = {name: own.dtype for name, own in tensors.items()}

    def read(self, names: list[str], device: int) -> Tensors:
        return {name: self._tensors[name].to(device_name(device)) for name in names}


Shard = CompressedShard | PlainShard


def natural_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in name.split(".")]


def reserve(size: int, device: int) -> None:
    """Has PyTorch get a batch's memory from the driver in one call, not in one for each tensor."""
    if device == HOST:
        return
    if torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device) < size:
        torch.empty(size, dtype=torch.uint8, device=device_name(device))


class PendingTensor:
    """`read` gives it on a device. It goes to `home` where the loader would leave it on the CPU."""

    def __init__(self, read: Callable[[int], torch.Tensor], dtype: torch.dtype, home: int) -> None:
        self._read, self.dtype, self._home = read, dtype, home

    def is_floating_point(self) -> bool:
        return bool(self.dtype.is_floating_point)

    def __getitem__(
        self, index: EllipsisType | slice | tuple[slice, ...]
    ) -> "PendingTensor | torch.Tensor":
        return self if index is ... else self.to()[index]

    def to(
        self, device: torch.device | str | int | None = None, dtype: torch.dtype | None = None
    ) -> torch.Tensor:
        target = torch.device("cpu" if device is None else device)
        if target.type == "cpu":
            target = torch.device(device_name(self._home))
        tensor = self._read(device_number(target) if target.type == "cuda" else HOST)
        return tensor.to(target, dtype)


class BatchReader:
    """Hands out each tensor and keeps no reference, so that converting one frees it.

    If the model will not keep the tensors, they come in small batches that share no memory.
    """

    def __init__(self, shards: Iterable[Shard], progress: Progress, *, are_kept: bool) -> None:
        self._are_kept = are_kept
        self._shards = {name: shard for shard in shards for name in shard.sizes}
        self._sizes = {
            name: self._shards[name].sizes[name] for name in sorted(self._shards, key=natural_order)
        }
        self._total = sum(self._sizes.values())
        batches = grouped(self._sizes, self._total // (BATCHES if are_kept else SMALL_BATCHES))
        self._unread = {name: batch for batch in batches for name in batch}
        self._latest: Tensors = {}
        self._earlier: Tensors = {}
        self._done = 0
        self._lock = threading.Lock()
        self._meter = Meter(progress, self._total)
        self._meter(0)

    def pending(self, dtypes: Mapping[str, torch.dtype], home: int) -> dict[str, PendingTensor]:
        return {
            name: PendingTensor(functools.partial(self._take, name), dtype, home)
            for name, dtype in dtypes.items()
        }

    def finish(self) -> None:
        """The model may have needed only some of the batches."""
        self._meter(self._total)

    def _take(self, name: str, device: int) -> torch.Tensor:
        with self._lock:
            if batch := self._unread.get(name):
                # Another thread may be about to take from the last batch. What is left of the one
                # before that, the model has no use for.
                self._earlier = self._latest
                self._latest = self._read(batch, device)
                for own in batch:
                    del self._unread[own]
                    self._done += self._sizes[own]
                self._meter(self._done)
            for ready in (self._latest, self._earlier):
                if name in ready:
                    return ready.pop(name)
            return self._read([name], device)[name]

    def close(self) -> None:
        """After a failure, the loader's threads may still be reading."""
        with self._lock:
            self._unread, self._latest, self._earlier = {}, {}, {}
            self._meter.close()

    def _read(self, names: list[str], device: int) -> Tensors:
        if self._are_kept:
            reserve(sum(self._sizes[name] for name in names), device)
        by_shard: dict[Shard, list[str]] = {}
        for name in names:
            by_shard.setdefault(self._shards[name], []).append(name)
        tensors: Tensors = {}
        for shard, own in by_shard.items():
            tensors |= shard.read(own, device)
        return tensors
