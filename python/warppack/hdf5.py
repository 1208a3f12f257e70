"""The warppack filter for HDF5, and a reader that decodes HDF5 and NetCDF-4 datasets on a GPU.

Importing this module registers the filter with h5py, for both reading and writing.
"""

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
"""The HDF5 filter id, 57488."""

PLUGIN_PATH = Path(_core.__file__).parent / "hdf5_plugin"
"""The folder of the filter plugin. Other programs need it in `HDF5_PLUGIN_PATH`."""

PRESETS = ("auto", "fast", "small")
"""The presets, in the order in which the filter's first parameter numbers them."""

h5py.h5pl.append(os.fsencode(PLUGIN_PATH))


def options(preset: str = "auto", abs: float | None = None, fill: Fill = None) -> dict[str, object]:
    """Returns the keyword arguments that make h5py's `create_dataset` use the warppack filter.

    The filter must be the dataset's first, so do not pass `shuffle` or `scaleoffset` with them.

    Args:
        preset: `"auto"`, `"fast"` or `"small"`.
        abs: The absolute error bound for real floats. Other types stay lossless, and the default
            is lossless for all.
        fill: One or two fill values, which the bound leaves exact. The dataset's own `fillvalue`
            is added, and counts towards the limit of two.

    Returns:
        A dict with `compression` and `compression_opts`.

    Raises:
        UsageError: The preset is unknown, `abs` is not positive and finite, or there are more
            than two fill values.
    """
    if preset not in PRESETS:
        raise UsageError(f'no preset "{preset}"; there are {", ".join(PRESETS)}')
    doubles = (checked_bound(abs) or 0, *checked_fills(fill))
    words = (word for own in doubles for word in struct.unpack("<2I", struct.pack("<d", own)))
    return {"compression": FILTER_ID, "compression_opts": (PRESETS.index(preset), *words)}


def read(
    dataset: Array, selection: object = ..., *, device: object = "cpu", framework: str = NUMPY.name
) -> Array:
    """Reads a selection of an HDF5 dataset, and decompresses its chunks on the CPU or a GPU.

    The dataset can use ordinary filters such as Deflate and shuffle; it does not have to be
    written by warppack. Anything that warppack cannot decode is read by h5py and then copied to
    the device, with the same result. The call is synchronous, and Ctrl-C interrupts it.

    Args:
        dataset: An open `h5py.Dataset`. A variable of a NetCDF-4 file is such a dataset.
        selection: An index, such as `np.s_[:10, ::2]`. The default selects everything.
        device: Where to decode and place the result: `"cpu"`, `"cuda"` or `"cuda:N"`.
        framework: The library of the result, such as `"torch"` or `"cupy"`. By default the result
            is a NumPy array on the CPU, and a `DeviceArray` on a GPU.

    Returns:
        The values of `dataset[selection]`, in C order and native byte order. CF attributes such as
        `scale_factor` are not applied.

    Raises:
        DataError: A chunk is corrupt. The message gives its position in the chunk grid.
        UsageError: `dataset` is not an `h5py.Dataset`, or its file is closed.
    """
    if not isinstance(dataset, h5py.Dataset):
        raise UsageError(f"read takes an h5py.Dataset, not {type(dataset).__name__}; see h5py.File")
    if not dataset:
        raise UsageError("the dataset's file is closed")
    plan_of = partial(_hdf5_chunks.plan_of, dataset)
    return read_selection(dataset, selection, device, framework, dataset.chunks, plan_of)
