"""The HDF5 filter. Importing this module lets h5py find it."""

import os
import struct
from pathlib import Path

import h5py

from warppack import _core
from warppack._chunks import checked_bound
from warppack.errors import UsageError

FILTER_ID = 57488
PLUGIN_PATH = Path(_core.__file__).parent / "hdf5_plugin"
PRESETS = ("auto", "fast", "small")

h5py.h5pl.append(os.fsencode(PLUGIN_PATH))


def options(preset: str = "auto", abs: float | None = None) -> dict[str, object]:
    """Keywords for `create_dataset`. `abs` bounds the error of floats."""
    if preset not in PRESETS:
        raise UsageError(f'no preset "{preset}"; there are {", ".join(PRESETS)}')
    bound = struct.unpack("<2I", struct.pack("<d", checked_bound(abs) or 0))
    return {"compression": FILTER_ID, "compression_opts": (PRESETS.index(preset), *bound)}
