"""Reading HDF5 datasets to a GPU, and the HDF5 filter, which this import lets h5py find."""

import os
import struct
from functools import partial
from pathlib import Path

import h5py

from warppack import _core, _hdf5_chunks
from warppack._chunks import Fill, checked_bound, checked_fills
from warppack._store_reading import read_selection
from warppack._views import NUMPY, Array
from warppack.errors import UsageError

FILTER_ID = _hdf5_chunks.FILTER_ID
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


def read(
    dataset: Array, selection: object = ..., *, device: object = "cpu", framework: str = NUMPY.name
) -> Array:
    """`dataset[selection]` of an `h5py.Dataset`, decoded on `device`.

    What warppack cannot decode is read by h5py, and copied there.
    """
    if not isinstance(dataset, h5py.Dataset):
        raise UsageError(f"read takes an h5py.Dataset, not {type(dataset).__name__}; see h5py.File")
    if not dataset:
        raise UsageError("the dataset's file is closed")
    plan_of = partial(_hdf5_chunks.plan_of, dataset)
    return read_selection(dataset, selection, device, framework, dataset.chunks, plan_of)
