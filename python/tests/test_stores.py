"""What a bound promises in every store. test_zarr.py and test_hdf5.py have what is their own."""

import contextlib
import itertools

import numpy as np
import pytest

import warppack

CHUNKS = (16, 64, 64)


@pytest.fixture(params=["zarr2", "zarr3", "shards", "hdf5", "big-endian hdf5"])
def create(request, tmp_path):
    """Makes an empty array whose every write goes through the codec."""
    numbers, files = itertools.count(), contextlib.ExitStack()

    def in_zarr(like, preset, **settings):
        zarr = pytest.importorskip("zarr")
        settings["pipeline"] = preset
        codecs = {"serializer": {"name": "warppack", "configuration": settings}}
        if request.param == "zarr2":
            codecs = {"compressors": {"id": "warppack", **settings}, "zarr_format": 2}
        elif request.param == "shards":
            codecs["shards"] = (32, 64, 128)
        path, layout = tmp_path / str(next(numbers)), {"compressors": None} | codecs
        zarr.create_array(path, shape=like.shape, dtype=like.dtype, chunks=CHUNKS, **layout)
        return zarr.open_array(path)

    def in_hdf5(like, preset, **settings):
        h5py = pytest.importorskip("h5py")
        options = pytest.importorskip("warppack.hdf5").options(preset, **settings)
        file = files.enter_context(h5py.File(tmp_path / str(next(numbers)), "w", rdcc_nbytes=0))
        dtype = like.dtype.newbyteorder(">" if "big" in request.param else "<")
        return file.create_dataset("x", like.shape, dtype, chunks=CHUNKS, **options)

    with files:
        yield in_hdf5 if "hdf5" in request.param else in_zarr


def chunks_of(shape):
    starts = itertools.product(*(range(0, n, step) for n, step in zip(shape, CHUNKS, strict=True)))
    for start in starts:
        yield tuple(slice(at, at + step) for at, step in zip(start, CHUNKS, strict=True))


def error_of(stored, field):
    return np.abs(stored[...] - field.astype(float)).max()


@pytest.mark.parametrize("preset", ["fast", "auto", "small"])
def test_rewrites_pile_up_no_error(create, tmp_path, field, preset):
    stored = create(field, preset, abs=0.05)
    stored[...] = field
    for turn in range(24):
        # A chunk's extremes widen and narrow again as rows rise and fall.
        row = turn % 3, turn % 4
        field[row] += np.float32(0.37 if turn < 12 else -0.41)
        stored[row] = field[row]
    assert 0.04 < error_of(stored, field) <= 0.05
    size = sum(own.stat().st_size for own in tmp_path.rglob("*") if own.is_file())
    assert size < field.nbytes / 5


@pytest.mark.parametrize("preset", ["fast", "auto", "small"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_each_chunk_keeps_its_extremes_and_zeros(create, field, preset, dtype):
    field = np.maximum(field + 0.5, 0).astype(dtype)
    stored = create(field, preset, abs=0.07)
    stored[...] = field
    restored = stored[...]
    assert 0.05 < error_of(restored, field) <= 0.07
    assert (restored[field == 0] == 0).all()
    for box in chunks_of(field.shape):
        assert (restored[box].min(), restored[box].max()) == (field[box].min(), field[box].max())


@pytest.mark.parametrize("mark", [-9999, 9999.9])
def test_an_undeclared_mark_outlasts_rewrites(create, field, mark):
    field += 280
    field[:, ::5] = mark
    stored = create(field, "auto", abs=0.05)
    stored[...] = field
    for turn in range(5):
        stored[turn, 1] = field[turn, 1] = field[turn, 1] + 3
    assert np.array_equal(stored[...] == np.float32(mark), field == np.float32(mark))
    assert error_of(stored, field) <= 0.05


@pytest.mark.parametrize("fill", [0.123, [0.123], [0.123, -0.5], [np.nan, 0.123, 0.123, 1e36, 0]])
def test_declared_fills_stay_and_nothing_else_becomes_one(create, field, fill):
    fills = np.float32(np.ravel(fill))
    field[3, : len(fills)] = fills[:, None]
    stored = create(field, "auto", abs=0.125, fill=fill)
    stored[...] = field
    stored[4, 4] = field[4, 4]
    for own in fills:
        assert np.array_equal(stored[...] == own, field == own)


def test_more_fills_than_a_frame_holds_are_refused(create, field):
    with pytest.raises(warppack.UsageError, match="2 fill values, not 3"):
        create(field, "auto", abs=0.1, fill=[1, 2, 3])[...] = field
