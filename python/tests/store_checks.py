"""What the tests of reading Zarr and HDF5 share."""

import contextlib
from unittest import mock

import numpy as np

from warppack._frameworks import view_of

SHAPE, CHUNK = (13, 22, 37), (4, 8, 16)
S = np.s_
SELECTIONS = [
    *(S[...], (), S[:], S[3], S[-1, -2, -3], S[..., 5], S[2, ..., 30:], S[:, np.int64(9)]),
    *(S[1:12:3, ::9, 2::5], S[::5, 7:9, ::17], S[-5:, :-3, 15:17], S[4:8, 8:16, 16:32]),
    *(S[:99, 21:], S[5:5], S[:, 30:], S[:: 10**12]),
]
NUMBERS = ["?", "u1", "i2", "f2", "u4", "f4", "i8", "f8", "c8", "c16"]


def values_of(dtype="f4", shape=SHAPE):
    """They compress a little, and every byte of an element varies."""
    dtype = np.dtype(dtype)
    pool = np.random.default_rng(3).normal(0, 2.0**13, 90)
    pool = {"c": pool + 1j * pool[::-1], "b": pool > 0, "f": pool}.get(
        dtype.kind, (pool * 2.0**45).astype("i8")
    )
    return np.random.default_rng(4).choice(pool.astype(dtype), shape)


def assert_same(found, expected, device):
    found, expected = view_of(found), np.asarray(expected)
    assert (found.device >= 0) == (device == "cuda")
    values = found.on_host()
    assert (values.shape, values.dtype) == (expected.shape, expected.dtype.newbyteorder("="))
    assert values.tobytes() == expected.astype(values.dtype).tobytes()


def own_reader_barred(array):
    """But for single elements, by which HDF5's fill is found."""
    original = type(array).__getitem__

    def guarded(self, key):
        values = original(self, key)
        assert np.size(values) <= 1, "the store's own reader was used"
        return values

    return mock.patch.object(type(array), "__getitem__", guarded)


def assert_reads(read, array, device, selections=SELECTIONS, decodes=True):
    for selection in selections:
        expected = array[selection]
        with own_reader_barred(array) if decodes else contextlib.nullcontext():
            assert_same(read(array, selection, device=device), expected, device)
