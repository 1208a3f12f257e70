"""Compression for arrays, tables and model checkpoints, in one format on GPUs and CPUs.

`compress` and `decompress` work on one array in memory. `save`, `load` and `open` work on `.wpk`
files of named arrays. Calls are synchronous and release the GIL.
"""

from warppack import batch
from warppack._calls import compress, decompress, decompress_many
from warppack._files import load, load_each, save
from warppack._frame import Frame
from warppack._lazy import File, LazyArray, open
from warppack._polars import scan_polars
from warppack._tables import Batch, Scan, scan, take, write_table
from warppack._views import DeviceArray, why_no_gpu
from warppack.errors import DataError, DeviceError, Error, FileError, UnsupportedError, UsageError

__all__ = [
    "Batch",
    "DataError",
    "DeviceArray",
    "DeviceError",
    "Error",
    "File",
    "FileError",
    "Frame",
    "LazyArray",
    "Scan",
    "UnsupportedError",
    "UsageError",
    "batch",
    "compress",
    "decompress",
    "decompress_many",
    "load",
    "load_each",
    "open",
    "save",
    "scan",
    "scan_polars",
    "take",
    "why_no_gpu",
    "write_table",
]
