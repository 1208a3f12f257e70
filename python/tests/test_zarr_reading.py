import asyncio
import os
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from store_checks import CHUNK, NUMBERS, SELECTIONS, SHAPE, S, assert_reads, assert_same, values_of

import warppack
from warppack import _chunk_grid, _store_reading

zarr = pytest.importorskip("zarr")
import numcodecs  # noqa: E402
from zarr import codecs  # noqa: E402
from zarr.core.buffer.cpu import Buffer  # noqa: E402
from zarr.core.sync import sync  # noqa: E402
from zarr.storage import LocalStore, MemoryStore, WrapperStore, ZipStore  # noqa: E402

from warppack.numcodecs import Warppack  # noqa: E402
from warppack.zarr import WarppackCodec, read  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*(specification|Combining a|Duplicate name)")

FEW = [S[...], S[1:12:3, 5:, 2::5]]
SHARD = (8, 16, 32)


def made(store, values=None, **settings):
    values = values_of() if values is None else values
    settings = {"chunks": CHUNK, "shape": values.shape, "dtype": values.dtype} | settings
    array = zarr.create_array(store, **settings)
    array[...] = values
    return array


def wrapped(name, **settings):
    return {"name": f"numcodecs.{name}", "configuration": settings}


def sharded(inner=None, **settings):
    inner = inner or [codecs.BytesCodec(), codecs.ZstdCodec()]
    codec = codecs.ShardingCodec(chunk_shape=CHUNK, codecs=inner, **settings)
    return {"chunks": SHARD, "serializer": codec, "compressors": None}


@pytest.fixture(params=["local", "memory"])
def store(request, tmp_path):
    return LocalStore(tmp_path) if request.param == "local" else MemoryStore()


def rewrite(array, key, change):
    path = array.store_path / key
    old = sync(path.get()).to_bytes()
    sync(path.set(Buffer.from_bytes(change(old))))


def flipped(at):
    def change(old):
        new = bytearray(old)
        new[at] ^= 0x10
        return bytes(new)

    return change


@pytest.mark.parametrize("settings", [{}, {"shards": SHARD}, {"zarr_format": 2, "order": "F"}])
def test_selections(store, device, settings):
    assert_reads(read, made(store, **settings), device)


THREE = {
    "none": {"compressors": None},
    "gzip": {"compressors": codecs.GzipCodec()},
    "zstd with checksum": {"compressors": codecs.ZstdCodec(level=9, checksum=True)},
    "blosc": {"compressors": codecs.BloscCodec(cname="lz4", shuffle="shuffle")},
    "blosc bits": {"compressors": codecs.BloscCodec(cname="zstd", shuffle="bitshuffle")},
    "crc32c": {"compressors": codecs.Crc32cCodec()},
    "crc32c last": {"compressors": [codecs.ZstdCodec(), codecs.Crc32cCodec()]},
    "crc32c first": {"compressors": [codecs.Crc32cCodec(), codecs.GzipCodec()]},
    "twice": {"compressors": [codecs.ZstdCodec(), codecs.GzipCodec()]},
    "lz4": {"compressors": wrapped("lz4")},
    "shuffle and zlib": {"compressors": [wrapped("shuffle", elementsize=4), wrapped("zlib")]},
    "big-endian": {"serializer": codecs.BytesCodec(endian="big")},
    "transposed": {"filters": codecs.TransposeCodec(order=(2, 0, 1))},
    "transposed twice": {
        "filters": [codecs.TransposeCodec(order=o) for o in [(1, 2, 0), (1, 0, 2)]]
    },
    "dots": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "old keys": {"chunk_key_encoding": {"name": "v2", "separator": "/"}},
    "in a group": {"name": "deep/down"},
    "warppack": {"serializer": WarppackCodec(), "compressors": None},
    "warppack bounded": {"serializer": WarppackCodec(abs=0.5), "compressors": None},
    "warppack and zstd": {"serializer": WarppackCodec()},
    "warppack transposed in shards": {
        "serializer": WarppackCodec("small"),
        "filters": codecs.TransposeCodec(order=(2, 0, 1)),
        "shards": SHARD,
    },
    "index at the start": sharded(index_location="start"),
    "bare big-endian index": sharded(index_codecs=[codecs.BytesCodec(endian="big")]),
}
TWO = {
    "none": {"compressors": None},
    **{own.codec_id: {"compressors": own()} for own in (numcodecs.Zlib, numcodecs.GZip)},
    **{own.codec_id: {"compressors": own()} for own in (numcodecs.LZ4, numcodecs.Blosc)},
    **{f"shuffle {n}": {"filters": numcodecs.Shuffle(n)} for n in (0, 2, 4, 8, 32)},
    "fletcher32": {"filters": numcodecs.Fletcher32()},
    "slashes": {"chunk_key_encoding": {"name": "v2", "separator": "/"}},
    "warppack": {"compressors": Warppack()},
    "warppack F": {"compressors": Warppack(abs=0.5), "order": "F"},
    "warppack big-endian": {"compressors": Warppack(), "dtype": ">f4"},
}


@pytest.mark.parametrize("name", THREE)
def test_format_3(tmp_path, device, name):
    assert_reads(read, made(tmp_path, **THREE[name]), device, FEW)


@pytest.mark.parametrize("name", TWO)
def test_format_2(tmp_path, device, name):
    assert_reads(read, made(tmp_path, zarr_format=2, **TWO[name]), device, FEW)


@pytest.mark.parametrize("dtype", [*NUMBERS, "M8[s]", "S3", "U5"])
def test_dtypes_in_either_byte_order(device, dtype):
    values = values_of(dtype)
    for settings in (
        {"serializer": codecs.BytesCodec(endian="big")},
        {"serializer": WarppackCodec(), "compressors": None},
        {"zarr_format": 2, "order": "F", "dtype": values.dtype.newbyteorder(">")},
        {"zarr_format": 2, "filters": numcodecs.Shuffle(values.itemsize)},
    ):
        assert_reads(read, made(MemoryStore(), values, **settings), device, FEW)


@pytest.mark.parametrize(
    "settings",
    [
        {"fill_value": np.nan},
        {"fill_value": -2.5, "shards": SHARD},
        {"fill_value": 1 - 2j, "dtype": "c16"},
        {"fill_value": 258, "dtype": ">i2", "zarr_format": 2},
        {"fill_value": None, "zarr_format": 2},
        {"fill_value": None, "zarr_format": 2, "dtype": "M8[s]"},
    ],
)
def test_what_is_missing_is_the_fill(store, device, settings):
    array = zarr.create_array(store, shape=SHAPE, chunks=CHUNK, **{"dtype": "f4"} | settings)
    assert_reads(read, array, device, FEW)
    array[5:7, :9, 20:] = values_of(array.dtype)[5:7, :9, 20:]
    assert_reads(read, array, device, FEW)


def test_zarr_may_refuse_missing_chunks(device):
    if not hasattr(zarr.errors, "ChunkNotFoundError"):
        pytest.skip("this Zarr always fills")
    config = {"read_missing_chunks": False}
    array = zarr.create_array(MemoryStore(), shape=(9,), dtype="f4", config=config)
    with pytest.raises(zarr.errors.ChunkNotFoundError):
        read(array, device=device)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_ranks(store, device, zarr_format):
    for rank in (0, 1, 8, 9):
        for dtype in ("i2", "c16"):
            values = values_of(dtype, (3,) * rank)
            settings = {"chunks": (2,) * rank, "zarr_format": zarr_format, "overwrite": True}
            array = zarr.create_array(store, shape=values.shape, dtype=dtype, **settings)
            array[(slice(1, 3),) * min(rank, 6)] = values[(slice(1, 3),) * min(rank, 6)]
            decodes = rank + (dtype == "c16") <= 8
            assert_reads(read, array, device, [S[...]], decodes)
    empty = zarr.create_array(store, shape=(0, 3), chunks=(1, 3), dtype="f4", overwrite=True)
    assert_reads(read, empty, device, [S[...], S[:, 1]])


@pytest.mark.parametrize("shards", [None, SHARD])
def test_zip_and_wrapped_stores(tmp_path, device, shards):
    with ZipStore(tmp_path / "a.zip", mode="w") as store:
        made(store, shards=shards)
    with ZipStore(tmp_path / "a.zip") as store:
        assert_reads(read, zarr.open_array(store, mode="r"), device, FEW)
    assert_reads(read, made(WrapperStore(LocalStore(tmp_path / "b")), shards=shards), device, FEW)


@pytest.mark.parametrize("shards", [None, SHARD])
def test_many_runs(store, device, shards, monkeypatch):
    monkeypatch.setattr(_chunk_grid, "MOST_RUN_CHUNKS", 3)
    assert_reads(read, made(store, shards=shards), device, FEW)


@pytest.mark.parametrize("shards", [None, (1200, 1000)])
def test_many_batches_of_chunks_that_straddle_reads(tmp_path, device, shards):
    values = np.random.default_rng(1).integers(0, 1 << 20, (2500, 1900), "i4")
    compressors = [codecs.ZstdCodec(level=1), codecs.Crc32cCodec()]
    array = made(tmp_path, values, chunks=(600, 500), shards=shards, compressors=compressors)
    assert_reads(read, array, device, [S[...], S[7::3, 499:]])


def test_more_chunks_than_a_gpu_batch_holds(tmp_path, device):
    values = values_of("i2", (9000 * 4,))
    assert_reads(read, made(tmp_path, values, chunks=(4,), shards=(12000,)), device, [S[1:]])


FOREIGN = {
    "bz2": {"compressors": wrapped("bz2")},
    "delta": {"zarr_format": 2, "filters": numcodecs.Delta("i4")},
    "checksum in front": {"zarr_format": 2, "filters": numcodecs.CRC32C(location="start")},
    "shards in shards": sharded([codecs.ShardingCodec(chunk_shape=(2, 4, 8))]),
    "compressed shards": sharded() | {"compressors": codecs.GzipCodec()},
    "records": {"zarr_format": 2, "dtype": [("a", "i2"), ("b", "f4")]},
}


@pytest.mark.parametrize("name", FOREIGN)
def test_zarr_reads_what_is_foreign(device, name, monkeypatch):
    values = values_of("i4").astype(FOREIGN[name].get("dtype", "i4"))
    array = made(MemoryStore(), values, **FOREIGN[name])
    assert_reads(read, array, device, FEW, decodes=False)
    monkeypatch.setattr(_store_reading, "BOX_BYTES", 5000 if name == "bz2" else 100)
    assert_reads(read, array, device, SELECTIONS if name == "bz2" else FEW, decodes=False)


def test_zarr_reads_large_chunks_and_fancy_selections(device):
    large = made(MemoryStore(), values_of("u1", (17 << 20,)), chunks=(17 << 20,))
    assert_reads(read, large, device, [S[5::1000]], decodes=False)
    fancy = [S[[3, 1]], S[:, [0, 9], 3], S[[1, 2], [3, 4], [5, 6]], values_of() > 0]
    assert_reads(read, made(MemoryStore()), device, fancy, decodes=False)


@pytest.mark.parametrize("compressor", [codecs.ZstdCodec(), wrapped("bz2")])
def test_python_holds_a_bounded_part(device, compressor, monkeypatch):
    monkeypatch.setattr(_store_reading, "BOX_BYTES", 1 << 18)
    monkeypatch.setattr(_chunk_grid, "MOST_RUN_BYTES", 1 << 18)
    values = values_of("f8", (8, 1 << 17))
    array = made(MemoryStore(), values, chunks=(8, 1 << 11), compressors=compressor)
    tracemalloc.start()
    try:
        found = read(array, device=device)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < values.nbytes * (0.75 + (device == "cpu"))
    assert_same(found, values, device)


def test_strings_stay_with_numpy(device):
    array = zarr.create_array(MemoryStore(), shape=(2,), dtype=str)
    array[:] = ["a", "bc"]
    assert read(array).tolist() == ["a", "bc"]
    if device != "cpu":
        with pytest.raises(warppack.UsageError, match="pointers"):
            read(array, device=device)


@pytest.mark.parametrize("framework", ["torch", "cupy", "jax"])
def test_frameworks(device, framework):
    pytest.importorskip(framework)
    if (framework, device) == ("jax", "cuda"):
        pytest.skip("JAX may have been installed without CUDA")
    array = made(MemoryStore())
    for selection in (S[2:, 5], S[[3, 1]]):
        found = read(array, selection, device=device, framework=framework)
        if (framework, device) != ("cupy", "cpu"):
            assert type(found).__module__.startswith(framework)
        assert_same(found, array[selection], device)


DAMAGE = {
    "cut": ({}, lambda old: old[:-9], "is "),
    "empty": ({}, lambda _: b"", "is empty"),
    "huge": ({}, lambda _: bytes(1 << 20), "too many"),
    "short": ({}, lambda _: numcodecs.Zstd().encode(bytes(100)), "holds 100 bytes, not 2048"),
    "long": ({}, lambda _: numcodecs.Zstd().encode(bytes(5000)), "holds more bytes"),
    "raw": (THREE["none"], lambda old: old[:-4], "holds 2044 bytes"),
    "gzip": (THREE["gzip"], flipped(-6), "is "),
    "crc32c": (THREE["crc32c"], flipped(70), "fails its checksum"),
    "no crc32c": (THREE["crc32c"], lambda old: old[:3], "is cut short"),
    "lz4's size": (THREE["lz4"], flipped(0), "states a wrong size"),
    "frame's header": (THREE["warppack"], flipped(50), "checksum"),
    "frame's tile": (THREE["warppack"], flipped(-40), "checksum"),
    "frame's start": (THREE["warppack"], lambda old: old[:5], "cannot be decoded"),
    "frame's end": (THREE["warppack"], lambda old: old + bytes(16), "after its frame"),
    "other frame": (
        THREE["warppack"],
        lambda _: bytes(warppack.compress(np.zeros(CHUNK, "u4"))),
        "dtype and chunk shape",
    ),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_chunk_is_named(store, device, name):
    settings, change, why = DAMAGE[name]
    array = made(store, **settings)
    rewrite(array, "c/1/2/0", change)
    with pytest.raises(warppack.DataError, match=rf"chunk \(1, 2, 0\) .*{why}"):
        read(array, device=device)
    assert_reads(read, array, device, [S[:, :16]])


@pytest.mark.parametrize(
    ("settings", "change", "why"),
    [
        (sharded(), flipped(-30), '"c/0/0/0" fails its checksum'),
        (sharded(), lambda old: old[:50], '"c/0/0/0" is cut short'),
        (sharded(index_location="start"), lambda old: old[:-1], r"chunk \(1, 1, 1\) is cut short"),
        (THREE["bare big-endian index"], flipped(-8), r"entry for chunk \(1, 1, 1\)"),
        (THREE["bare big-endian index"], flipped(-12), r"chunk \(1, 1, 1\) is cut short"),
    ],
)
def test_a_damaged_shard_is_named(store, device, settings, change, why):
    array = made(store, **settings)
    rewrite(array, "c/0/0/0", change)
    with pytest.raises(warppack.DataError, match=why):
        read(array, device=device)


def test_mistakes():
    array = made(MemoryStore())
    for selection in (S[13], S[:, -23], S[0, 0, 0, 0], S[..., ...], S[::-1]):
        with pytest.raises(IndexError):
            read(array, selection)
    with pytest.raises(warppack.UsageError, match=r"zarr\.Array, not str"):
        read("a.zarr")
    with pytest.raises(warppack.UsageError, match="no device"):
        read(array, device="tpu")


def test_ctrl_c_stops_a_read_that_waits_for_its_store(device):
    released = threading.Event()

    class Stuck(WrapperStore):
        async def get(self, key, prototype, byte_range=None):
            if key == "c/0/0/0":
                os.kill(os.getpid(), signal.SIGINT)
                assert await asyncio.to_thread(released.wait, 60), "the read went on waiting"
            return await super().get(key, prototype, byte_range)

    array = zarr.open_array(Stuck(made(MemoryStore()).store))
    # A shell starts background jobs with the signal ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            read(array, device=device)
    finally:
        signal.signal(signal.SIGINT, inherited)
        released.set()
