import io
import itertools
import shutil
import zlib

import numpy as np
import pytest
from store_checks import CHUNK, NUMBERS, SELECTIONS, SHAPE, S, assert_reads, assert_same, values_of

import warppack

h5py = pytest.importorskip("h5py")
from warppack import _hdf5_chunks  # noqa: E402
from warppack.hdf5 import options, read  # noqa: E402

FEW = [S[...], S[1:12:3, 5:, 2::5], S[5, 3:9]]
USUAL = {"chunks": CHUNK, "shuffle": True, "compression": "gzip"}


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as opened:
        yield opened


def assert_reads_both_ways(dataset, device, selections=FEW):
    """Through HDF5 while its file is open for writing, and straight from a copy that is not."""
    assert_reads(read, dataset, device, selections, decodes=dataset.chunks is not None)
    dataset.file.flush()
    with h5py.File(shutil.copy(dataset.file.filename, f"{dataset.file.filename}.copy")) as copy:
        assert_reads(read, copy[dataset.name], device, selections)


def with_filters(file, names, values, chunk=CHUNK):
    settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    settings.set_chunk(chunk)
    for name in names:
        getattr(settings, f"set_{name}")()
    return file.create_dataset("-".join(("a", *names)), data=values, dcpl=settings)


@pytest.mark.parametrize("settings", [USUAL, {"chunks": CHUNK}, {}])
def test_selections(tmp_path, device, settings):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", data=values_of(), **settings)
    with h5py.File(tmp_path / "a.h5") as file:
        assert_reads(read, file["a"], device)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_filters_in_any_order(file, device, count):
    values = values_of("f8", (12, 24, 64))
    for names in itertools.permutations(("shuffle", "deflate", "fletcher32"), count):
        assert_reads_both_ways(with_filters(file, names, values, (6, 8, 32)), device)


@pytest.mark.parametrize("value", [0, 255, 7])
def test_fletcher32_of_sums_that_wrap(file, device, value):
    for size in (1, 4095, 4096, 8193, 131070):
        values = np.full(2 * size, value, "u1")
        dataset = file.create_dataset(f"{size}", data=values, chunks=(size,), fletcher32=True)
        assert_reads(read, dataset, device, [S[...]])


@pytest.mark.parametrize("dtype", NUMBERS)
def test_dtypes_in_either_byte_order(file, device, dtype):
    for order, (name, settings) in itertools.product("<>", {"a": USUAL, "b": {}}.items()):
        values = values_of(np.dtype(dtype).newbyteorder(order))
        assert_reads_both_ways(file.create_dataset(order + name, data=values, **settings), device)


def test_warppacks_filter(file, device):
    for number, (dtype, bound) in enumerate(
        [("f4", 0.5), ("i2", None), ("c8", None), (">f4", 0.5)]
    ):
        settings = {"chunks": CHUNK, **options(abs=bound)}
        file.create_dataset(f"{number}", data=values_of(dtype), **settings)
        assert_reads(read, file[f"{number}"], device, FEW, decodes=dtype != ">f4")


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_filter_masks(file, device, dtype):
    values = values_of(dtype, (20, 50))
    settings = USUAL | {"chunks": (1, 50)}
    dataset = file.create_dataset("a", values.shape, dtype, **settings)
    for row, own in enumerate(values):
        mask = row % 4
        stored = own.tobytes() if mask & 1 else own.view("u1").reshape(-1, 4).T.tobytes()
        dataset.id.write_direct_chunk((row, 0), stored if mask & 2 else zlib.compress(stored), mask)
    assert_same(read(dataset, device=device), values, device)
    assert_same(read(dataset, S[1:4], device=device), values[1:4], device)
    file.flush()
    with h5py.File(shutil.copy(file.filename, f"{file.filename}.copy")) as copy:
        assert_same(read(copy["a"], device=device), values, device)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"fillvalue": np.nan},
        {"fillvalue": 3, "dtype": ">i2"},
        {"fillvalue": 3, "fill_time": "never"},
    ],
)
def test_unallocated_chunks(file, device, settings):
    dataset = file.create_dataset("a", SHAPE, **{"dtype": "f4"} | USUAL | settings)
    assert_reads(read, dataset, device, FEW)
    dataset[4:8, :16, 16:32] = 9
    assert_reads_both_ways(dataset, device)
    unwritten = file.create_dataset("b", SHAPE, **{"dtype": "f4"} | settings)
    assert_reads(read, unwritten, device, FEW, decodes=False)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("unlimited", [(), (0,), (1,), (2,), (0, 2)])
def test_every_kind_of_index(tmp_path, device, libver, unlimited):
    most = [None if axis in unlimited else 2 * own for axis, own in enumerate(SHAPE)]
    with h5py.File(tmp_path / "a.h5", "w", libver=libver) as file:
        file.create_dataset("a", data=values_of(), maxshape=most, **USUAL).resize((9, 40, 30))
        file.create_dataset("single", data=values_of(), **USUAL | {"chunks": SHAPE})
    for mode in ("r", "r+"):
        with h5py.File(tmp_path / "a.h5", mode) as file:
            assert_reads(read, file["a"], device, FEW, decodes=unlimited not in [(1,), (2,)])
            assert_reads(read, file["single"], device, FEW)


@pytest.mark.parametrize(
    "settings",
    [{"userblock_size": 1024}, *({"driver": own} for own in ("core", "stdio", "split")), None],
)
def test_user_blocks_drivers_and_file_objects(tmp_path, device, settings):
    target = io.BytesIO() if settings is None else tmp_path / "a.h5"
    with h5py.File(target, "w", **settings or {}) as file:
        dataset = file.create_dataset("a", SHAPE, "f4", fillvalue=2, **USUAL)
        dataset[:9] = values_of()[:9]
        assert_reads(read, dataset, device, FEW)
        file.create_dataset("b", data=values_of())
    with h5py.File(target, driver=(settings or {}).get("driver")) as file:
        assert_reads(read, file["a"], device, FEW)
        assert_reads(read, file["b"], device, FEW, decodes=file.driver == "sec2")


@pytest.mark.parametrize("settings", [USUAL, {}])
def test_writes_that_are_not_flushed(file, device, settings):
    values = values_of()
    dataset = file.create_dataset("a", data=values, **settings)
    file.flush()
    values[3, 4:9] = dataset[3, 4:9] = -1
    assert_same(read(dataset, device=device), values, device)
    values[5, 5] = dataset[5, 5] = -2
    assert_same(read(dataset, 5, device=device), values[5], device)


def test_a_file_that_was_replaced(tmp_path, file, device):
    file.create_dataset("a", data=values_of(), **USUAL)
    file.close()
    with h5py.File(tmp_path / "a.h5") as opened:
        (tmp_path / "a.h5").unlink()
        (tmp_path / "a.h5").write_bytes(bytes(100_000))
        assert_reads(read, opened["a"], device, FEW)


@pytest.mark.parametrize("piece", [16, 100, 1000, 10_000])
def test_contiguous_datasets_in_pieces(file, device, piece, monkeypatch):
    monkeypatch.setattr(_hdf5_chunks, "PIECE_BYTES", piece)
    assert_reads_both_ways(file.create_dataset("a", data=values_of(">f4")), device, SELECTIONS)


def test_h5py_reads_what_is_foreign(tmp_path, file, device):
    values = values_of("i4")
    layout = h5py.VirtualLayout(SHAPE, "i4")
    layout[...] = h5py.VirtualSource(file.create_dataset("source", data=values))
    narrow = h5py.h5t.STD_I32LE.copy()
    narrow.set_precision(20)
    narrow.set_offset(4)
    h5py.h5d.create(file.id, b"narrow", narrow, h5py.h5s.create_simple(SHAPE))
    file["narrow"][...] = values >> 16
    for dataset in (
        file["narrow"],
        file.create_virtual_dataset("virtual", layout),
        file.create_dataset("lzf", data=values, chunks=CHUNK, compression="lzf"),
        file.create_dataset("scaled", data=values, chunks=CHUNK, scaleoffset=0),
        file.create_dataset("shuffled edges", data=values, chunks=CHUNK, shuffle=True),
        file.create_dataset("outside", data=values, external=tmp_path / "raw"),
        file.create_dataset("text", data=values.astype("S5"), **USUAL),
        file.create_dataset("records", data=values.astype("i2,f4"), **USUAL),
        file.create_dataset("rows", SHAPE, "3i2"),
    ):
        assert_reads(read, dataset, device, FEW, decodes=False)
    assert_reads(read, file["source"], device, [S[[1, 3]], values > 0], decodes=False)
    assert_reads(read, file["records"], device, ["f1"], decodes=False)


def test_scalars_and_nothing(file, device):
    assert_reads(read, file.create_dataset("one", data=2.5), device, [(), S[...]])
    assert_reads(read, file.create_dataset("none", (0, 3), "f4"), device, [(), S[:, 1]])
    assert read(file.create_dataset("null", dtype="f4")) == h5py.Empty("f4")
    assert read(file.create_dataset("words", data=["a", "bc"])).tolist() == [b"a", b"bc"]


@pytest.mark.parametrize("package", ["netCDF4", "h5netcdf.legacyapi"])
def test_netcdf(tmp_path, device, package):
    netcdf = pytest.importorskip(package)
    values, axes = values_of("f8"), ("time", "lat", "lon")
    with netcdf.Dataset(tmp_path / "a.nc", "w") as file:
        for name, size in zip(axes, (None, *SHAPE[1:]), strict=True):
            file.createDimension(name, size)
        file.createVariable("lat", "f4", ("lat",))[:] = np.arange(SHAPE[1])
        for name, checked in {"plain": False, "checked": True}.items():
            settings = {"zlib": True, "shuffle": True, "fletcher32": checked, "fill_value": -999}
            variable = file.createVariable(name, "f8", axes, chunksizes=CHUNK, **settings)
            variable[: SHAPE[0], :16] = values[:, :16]
    values[:, 16:] = -999
    with h5py.File(tmp_path / "a.nc") as file:
        assert_reads(read, file["lat"], device, [S[...]])
        for name in ("plain", "checked"):
            assert_reads(read, file[name], device, FEW)
            assert_same(read(file[name], device=device), values, device)


@pytest.mark.parametrize(
    ("names", "why"), [(("shuffle", "deflate"), "is "), (("fletcher32",), "fails its checksum")]
)
def test_a_damaged_chunk_is_named(file, device, names, why):
    dataset = with_filters(file, names, values_of())
    stored = bytearray(dataset.id.read_direct_chunk((4, 16, 0))[1])
    stored[60] ^= 1
    dataset.id.write_direct_chunk((4, 16, 0), bytes(stored))
    with pytest.raises(warppack.DataError, match=rf'a\.h5: "/a-.*": chunk \(1, 2, 0\) {why}'):
        read(dataset, device=device)
    assert_reads(read, dataset, device, [S[:, :16]])


def test_within_a_visit(file, device):
    """h5py holds its lock meanwhile, so no other thread may call it."""
    file.create_dataset("a", data=values_of(), **USUAL)
    (found,) = file.visititems(lambda _, own: [read(own, device=device)])
    assert_same(found, values_of(), device)


def test_mistakes(file):
    dataset = file.create_dataset("a", data=values_of(), **USUAL)
    with pytest.raises(IndexError):
        read(dataset, 13)
    with pytest.raises(ValueError, match="Step"):
        read(dataset, S[::-1])
    with pytest.raises(warppack.UsageError, match=r"h5py\.Dataset, not File"):
        read(file)
    file.close()
    with pytest.raises(warppack.UsageError, match="closed"):
        read(dataset)


@pytest.mark.parametrize("dtype", ["S7", h5py.string_dtype()])
def test_one_string_stays_a_string(dtype, tmp_path):
    with h5py.File(tmp_path / "words.h5", "w") as file:
        words = file.create_dataset("words", data=[b"hello", b"bb"], dtype=dtype)
        found = warppack.hdf5.read(words, 0)
        assert (found.shape, found.dtype, found[()]) == ((), words.dtype, b"hello")
