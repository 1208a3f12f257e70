"""A storage writer and reader that compress checkpoints of `torch.distributed.checkpoint`."""

from warppack.torch._storage_reader import StorageReader
from warppack.torch._storage_writer import StorageWriter

__all__ = ["StorageReader", "StorageWriter"]
