import os
import shutil
import struct
import subprocess

import numpy as np
import pytest

import warppack


@pytest.fixture
def h5py():
    module = pytest.importorskip("h5py")
    import warppack.hdf5  # noqa: F401

    return module


@pytest.mark.parametrize("dtype", ["<f4", ">f8"])
def test_the_datasets_own_fill_counts_once(h5py, tmp_path, field, dtype, capfd):
    field = field.astype(dtype)
    field[0], field[1] = -0.31, 0.31
    options = warppack.hdf5.options(abs=0.1, fill=[-0.31, 0.31])
    with h5py.File(tmp_path / "f.h5", "w", rdcc_nbytes=0) as file:
        own = file.create_dataset("own", data=field, fillvalue=0.31, **warppack.hdf5.options(abs=1))
        assert np.array_equal(own[1], field[1])
        both = file.create_dataset("both", data=field, fillvalue=0.31, **options)
        copy = h5py.Dataset(
            h5py.h5d.create(
                file.id,
                b"copy",
                both.id.get_type(),
                both.id.get_space(),
                both.id.get_create_plist(),
            )
        )
        copy[...] = field
        for stored in (both, copy):
            assert np.array_equal(stored[:2], field[:2])
        with pytest.raises(ValueError, match=r"filter|callback"):
            file.create_dataset("three", data=field, fillvalue=7, **options)
    assert "2 fill values" in capfd.readouterr().err


def test_variable_length_types_are_refused(h5py, tmp_path, capfd):
    text, ragged = h5py.string_dtype(), h5py.vlen_dtype("f4")
    nested = np.dtype([("a", "i4"), ("b", [("c", text, (2,))])])
    with h5py.File(tmp_path / "f.h5", "w") as file:
        for dtype in (np.dtype((text, 3)), np.dtype([("a", ragged)]), nested):
            with pytest.raises(ValueError, match=r"filter|callback"):
                file.create_dataset("x", (99,), dtype, **warppack.hdf5.options())
            assert "variable-length" in capfd.readouterr().err
        assert not list(file)


def test_plain_variable_length_strings_are_declined_and_kept(h5py, tmp_path, capfd):
    words = np.array([b"a", b"bcd"] * 9, h5py.string_dtype())
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file.create_dataset("x", data=words, **warppack.hdf5.options())
    assert "variable-length" in capfd.readouterr().err
    with h5py.File(tmp_path / "f.h5") as file:
        assert np.array_equal(file["x"], words)
        assert file["x"].id.get_chunk_info(0).filter_mask == 1


def test_references_still_lead_to_their_targets(h5py, tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        target = file.create_dataset("target", data=np.arange(9))
        for name, dtype, own in [
            ("objects", h5py.ref_dtype, target.ref),
            ("regions", h5py.regionref_dtype, target.regionref[2:5]),
        ]:
            file.create_dataset(name, (99,), dtype, **warppack.hdf5.options(abs=9))[7] = own
    with h5py.File(tmp_path / "f.h5") as file:
        assert file[file["objects"][7]].name == "/target"
        assert file["target"][file["regions"][7]].tolist() == [2, 3, 4]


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


def test_an_enumeration_is_coded_as_its_integers(h5py, tmp_path, field):
    mask = field > np.median(field)
    with h5py.File(tmp_path / "f.h5", "w", rdcc_nbytes=0) as file:
        stored = file.create_dataset("x", data=mask, chunks=mask.shape, **warppack.hdf5.options())
        assert np.array_equal(stored[...], mask)
        assert stored.id.get_storage_size() == warppack.compress(mask.view("i1")).nbytes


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
