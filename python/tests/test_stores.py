import os
import shutil
import struct
import subprocess

import numpy as np
import pytest

import warppack


def rewrite_row_by_row(stored, field):
    """Each write decodes a chunk and codes it again. Returns the greatest error."""
    stored[...] = field
    for turn in range(40):
        field[turn % 20, turn] += np.float32(0.37)
        stored[turn % 20, turn] = field[turn % 20, turn]
    return np.abs(stored[...] - field.astype(float)).max()


@pytest.mark.parametrize("pipeline", ["fast", "auto", "small"])
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_zarr_rewrites_pile_up_no_error(tmp_path, field, pipeline, zarr_format):
    zarr = pytest.importorskip("zarr")
    settings = {"pipeline": pipeline, "abs": 0.05}
    codecs = {"compressors": {"id": "warppack", **settings}}
    if zarr_format == 3:
        codecs = {
            "serializer": {"name": "warppack", "configuration": settings},
            "compressors": None,
        }
    layout = {"shape": field.shape, "chunks": (16, 64, 64), "dtype": "f4"}
    zarr.create_array(tmp_path, zarr_format=zarr_format, **layout, **codecs)
    assert 0.04 < rewrite_row_by_row(zarr.open_array(tmp_path), field) <= 0.05
    assert (
        sum(own.stat().st_size for own in tmp_path.rglob("*") if own.is_file()) < field.nbytes / 5
    )


def test_zarr_keeps_its_fill_and_refuses_what_would_drift(tmp_path, field):
    zarr = pytest.importorskip("zarr")
    from warppack.zarr import WarppackCodec

    field[2] = -99.9
    stored = zarr.create_array(
        tmp_path / "a", data=field, fill_value=-99.9, serializer=WarppackCodec(abs=1)
    )
    assert np.array_equal(stored[2], field[2])
    with pytest.raises(warppack.UsageError, match="rewritten"):
        zarr.create_array(tmp_path / "b", data=field, serializer=WarppackCodec("interpolate", 1))
    with pytest.raises(warppack.UsageError, match="positive"):
        WarppackCodec(abs=-1)


def test_numcodecs_gives_back_memory_as_it_was(field):
    codec = pytest.importorskip("numcodecs").get_codec({"id": "warppack"})
    for x in (field, np.asfortranarray(field), field.astype(">f4"), np.array(["ab", "c"])):
        assert codec.decode(codec.encode(x)).tobytes() == x.tobytes("A")
        assert np.array_equal(codec.decode(codec.encode(x), np.empty_like(x)), x)


@pytest.fixture
def h5py():
    module = pytest.importorskip("h5py")
    import warppack.hdf5  # noqa: F401

    return module


@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_h5py_rewrites_pile_up_no_error(h5py, tmp_path, field, dtype):
    with h5py.File(tmp_path / "f.h5", "w", rdcc_nbytes=0) as file:
        options = warppack.hdf5.options("small", abs=0.05)
        stored = file.create_dataset(
            "x", field.shape, dtype, chunks=(16, 64, 64), fillvalue=-9.9, **options
        )
        assert 0.04 < rewrite_row_by_row(stored, field) <= 0.05
        stored[0, 0] = -9.9
        assert (stored[0, 0] == np.array(-9.9, dtype)).all()
        assert stored.id.get_storage_size() < field.nbytes / 5


def test_h5py_keeps_other_types_exact(h5py, tmp_path):
    arrays = [
        np.arange(4096, dtype=">i2").reshape([2] * 12),
        np.zeros(5000, "i4,f8"),
        np.full(5000, b"abc"),
    ]
    with h5py.File(tmp_path / "f.h5", "w", rdcc_nbytes=0) as file:
        for i, x in enumerate(arrays):
            stored = file.create_dataset(
                str(i), data=x, chunks=x.shape, **warppack.hdf5.options(abs=9)
            )
            assert np.array_equal(stored[...], x)
            assert stored.id.get_chunk_info(0).filter_mask == 0


def test_h5py_hears_of_mistakes_and_damage(h5py, tmp_path, field, capfd):
    with h5py.File(tmp_path / "f.h5", "w", rdcc_nbytes=0) as file:
        with pytest.raises(ValueError, match=r"filter|callback"):
            file.create_dataset("x", data=field, shuffle=True, **warppack.hdf5.options())
        stored = file.create_dataset("x", data=field, chunks=field.shape, **warppack.hdf5.options())
        chunk = bytearray(stored.id.read_direct_chunk((0, 0, 0))[1])
        chunk[-50] ^= 1
        stored.id.write_direct_chunk((0, 0, 0), bytes(chunk))
        with pytest.raises(OSError, match="filter"):
            stored[...]
    complaints = capfd.readouterr().err
    assert "must be the first filter" in complaints
    assert "fails its checksum" in complaints


@pytest.mark.skipif(not shutil.which("h5repack"), reason="no h5repack")
def test_h5repack_compresses_and_restores(h5py, tmp_path, field):
    with h5py.File(tmp_path / "plain", "w") as file:
        file.create_dataset("x", data=field, chunks=field.shape)
    low, high = struct.unpack("<2I", struct.pack("<d", 0.01))
    environment = {**os.environ, "HDF5_PLUGIN_PATH": str(warppack.hdf5.PLUGIN_PATH)}
    for arguments in [
        (f"UD=57488,0,3,0,{low},{high}", "plain", "packed"),
        ("NONE", "packed", "back"),
    ]:
        subprocess.run(["h5repack", "-f", *arguments], check=True, cwd=tmp_path, env=environment)
    assert (tmp_path / "packed").stat().st_size < field.nbytes / 5
    for name in ("packed", "back"):
        with h5py.File(tmp_path / name) as file:
            assert np.abs(file["x"][...] - field.astype(float)).max() <= 0.01
