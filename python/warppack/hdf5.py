"""The HDF5 filter. Importing this module lets h5py find it."""

import os
import struct
from pathlib import Path

import h5py

from warppack import _core
from warppack._chunks import Fill, checked_bound, checked_fills
from warppack.errors import UsageError

FILTER_ID = 57488
PLUGIN_PATH = Path(_core.__file__).parent / "hdf5_plugin"
PRESETS = ("auto", "fast", "small")

h5py.h5pl.append(os.fsencode(PLUGIN_PATH))


def options(preset: str = "auto", abs: float | None = None, fill: Fill = None) -> dict[str, object]:
    """Keywords for `create_dataset`.

    `abs` bounds the error of floats. `fill`, and the dataset's `fillvalue`, stay exact.
    """
    if preset not in PRESETS:
        raise UsageError(f'no preset "{preset}"; there are {", ".join(PRESETS)}')
    doubles = (checked_bound(abs) or 0, *checked_fills(fill))
    words = (word for own in doubles for word in struct.unpack("<2I", struct.pack("<d", own)))
    return {"compression": FILTER_ID, "compression_opts": (PRESETS.index(preset), *words)}
