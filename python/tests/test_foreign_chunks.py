"""Batches of what other libraries wrote."""

import gzip
import struct
import zlib

import numpy as np
import pytest
from parquet_pages import pages_of

import warppack
from warppack import batch

pa = pytest.importorskip("pyarrow")
numcodecs = pytest.importorskip("numcodecs")

MOST = 16 << 20
ZSTD = b"\x28\xb5\x2f\xfd"
SKIPPABLE = b"\x5e\x2a\x4d\x18\x03\0\0\0abc"
TEXT = b"".join(b"line %d of %d\n" % (n * n % 977, n // 9) for n in range(20_000))


def samples():
    random = np.random.default_rng(5)
    walk = random.integers(-9, 9, 70_000).cumsum()
    noise = random.bytes(70_001)
    return [b"a", TEXT[:200], TEXT, bytes(300_000), noise, walk.tobytes(), noise + TEXT + noise]


def deflated(data, window, level=6, strategy=zlib.Z_DEFAULT_STRATEGY):
    coder = zlib.compressobj(level, wbits=window, strategy=strategy)
    return coder.compress(data) + coder.flush()


def streamed_zstd(data):
    """A frame that does not state its size."""
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        stream.write(data)
    return sink.getvalue().to_pybytes()


def raw_block(data):
    return (len(data) << 3 | 1).to_bytes(3, "little") + data


WRITERS = {
    "snappy": ("snappy", lambda data: pa.compress(data, "snappy", asbytes=True)),
    "zstd": ("zstd", numcodecs.Zstd(3, checksum=True).encode),
    "streamed zstd": ("zstd", streamed_zstd),
    "deflate": ("deflate", lambda data: deflated(data, -15)),
    "zlib": ("zlib", zlib.compress),
    "gzip": ("gzip", gzip.compress),
    "blosc": ("blosc", numcodecs.Blosc().encode),
}
each_writer = pytest.mark.parametrize(("codec", "write"), WRITERS.values(), ids=WRITERS)


def decoded(chunks, codec, device, **options):
    if device != "cpu":
        chunks = [warppack.compress(bytes(own)).to(device).decompress() for own in chunks]
    return [
        None if own is None else bytes(warppack.compress(own).to("cpu").decompress())
        for own in batch.decompress(chunks, codec, **options)
    ]


def assert_decodes(chunks, codec, device, expected):
    for sizes in (None, [len(own) for own in expected], [len(own) + 77 for own in expected]):
        assert decoded(chunks, codec, device, sizes=sizes) == expected


def assert_refused(chunk, codec, device, reason, sizes=None):
    with pytest.raises(warppack.DataError, match=f"chunk 0 .*{reason}"):
        decoded([chunk], codec, device, sizes=sizes)


@each_writer
def test_each_format_decodes(codec, write, device):
    plain = [*samples(), b""]
    assert_decodes([write(own) for own in plain], codec, device, plain)


@pytest.mark.parametrize("level", [-5, 1, 9, 19])
def test_zstd_at_any_level(level, device):
    chunks = [pa.Codec("zstd", level).compress(own) for own in samples()]
    assert_decodes(chunks, "zstd", device, samples())


@pytest.mark.parametrize(("codec", "window"), [("deflate", -15), ("zlib", 9), ("gzip", 31)])
def test_deflate_at_any_level_and_strategy(codec, window, device):
    strategies = (zlib.Z_FILTERED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE, zlib.Z_FIXED)
    for setting in [(0,), (1,), (9,), *((6, own) for own in strategies)]:
        chunks = [deflated(own, window, *setting) for own in samples()]
        assert decoded(chunks, codec, device) == samples()


@pytest.mark.parametrize("inner", ["blosclz", "lz4", "lz4hc", "zlib", "zstd"])
def test_blosc_with_any_codec_and_shuffle(inner, device):
    arrays = [(np.arange(50_003) // 7).astype(dtype) for dtype in ("u1", "i2", "f4", "S3", "c16")]
    chunks = [
        numcodecs.Blosc(inner, level, shuffle, block).encode(array)
        for level, block in [(0, 0), (1, 0), (5, 4096)]
        for shuffle in range(3)
        for array in arrays
    ]
    assert_decodes(chunks, "blosc", device, [array.tobytes() for array in arrays] * 9)


def test_frames_and_members_follow_each_other(device):
    stated = numcodecs.Zstd().encode(TEXT)
    chunks = [stated * 2, SKIPPABLE + stated + SKIPPABLE + streamed_zstd(TEXT), SKIPPABLE]
    assert_decodes(chunks, "zstd", device, [TEXT * 2, TEXT * 2, b""])
    members = b"".join(map(gzip.compress, (TEXT, b"", b"end")))
    assert_decodes([members], "gzip", device, [TEXT + b"end"])
    assert_refused(zlib.compress(TEXT) * 2, "zlib", device, "malformed")


def test_zstd_takes_any_window_but_no_legacy_frame(device):
    chunks = [ZSTD + bytes([0, window]) + raw_block(b"hi") for window in (0, 0xA8, 0xFF)]
    assert_decodes([*chunks, b"".join(chunks)], "zstd", device, [b"hi"] * 3 + [b"hihihi"])
    assert_refused(b"\x27\xb5\x2f\xfd\x20\x02\x40\0\x02hi\xc0\0\0", "zstd", device, "malformed")


@each_writer
def test_cuts_tails_and_small_sizes_are_refused(codec, write, device):
    text = TEXT[:600]
    good = bytes(write(text))
    cuts = [good[:size] for size in range(len(good))]
    found = decoded([*cuts, good, good + b"\0"], codec, device, strict=False)
    assert found == [None] * len(cuts) + [text, text if codec == "blosc" else None]
    for size in (0, 599):
        assert_refused(good, codec, device, "does not fit", [size])


@pytest.mark.parametrize(("name", "at"), [("zstd", -1), ("zlib", -1), ("gzip", -5), ("gzip", -4)])
def test_checksums_are_verified(name, at, device):
    codec, write = WRITERS[name]
    chunk = bytearray(write(TEXT))
    chunk[at] ^= 1
    assert_refused(chunk, codec, device, "malformed")


def test_a_gzip_header_may_have_every_field(device):
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\x04\0ab\0\0name\0comment\0"
    check, rest = zlib.crc32(header) & 0xFFFF, gzip.compress(TEXT)[10:]
    chunks = [header + struct.pack("<H", own) + rest for own in (check, check ^ 1)]
    assert decoded(chunks, "gzip", device, strict=False) == [TEXT, None]


def test_dictionaries_are_named(device):
    coder = zlib.compressobj(zdict=b"line of")
    assert_refused(coder.compress(TEXT) + coder.flush(), "zlib", device, "dictionary")
    assert_refused(ZSTD + b"\x21\x07\x02" + raw_block(b"hi"), "zstd", device, "dictionary")
    assert decoded([ZSTD + b"\x21\0\x02" + raw_block(b"hi")], "zstd", device) == [b"hi"]


@each_writer
def test_16_mib_is_the_most(codec, write, device):
    assert decoded([write(bytes(MOST))], codec, device) == [bytes(MOST)]
    chunk = write(bytes(MOST + 1))
    for sizes in (None, [100], [MOST + 1]):
        assert_refused(chunk, codec, device, "maximum", sizes)


def test_blosc_of_another_version_is_refused(device):
    chunk = numcodecs.Blosc().encode(TEXT)
    assert_refused(b"\x05" + chunk[1:], "blosc", device, "malformed")


def test_blosc_blocks_cannot_multiply_the_work_by_sharing_a_stream():
    def chunk_of(blocks):
        stream = ZSTD + bytes(2) + bytes(3 << 18) + raw_block(b"x")
        body = struct.pack("<I", 16 + 4 * blocks) * blocks + struct.pack("<I", len(stream)) + stream
        return struct.pack("<4B3I", 2, 1, 0x90, 1, blocks, 1, 16 + len(body)) + body

    assert decoded([chunk_of(2), chunk_of(1 << 20)], "blosc", "cpu", strict=False) == [b"xx", None]


def test_public_zstd_files(real_files, device):
    # zeroSeq_2B is valid too, but Debian 12's libzstd refuses it.
    names = ("block-128k", "empty-block", "rle-first-block")
    chunks = [(real_files / "zstd" / f"{name}.zst").read_bytes() for name in names]
    plain = [pa.CompressedInputStream(pa.BufferReader(own), "zstd").read() for own in chunks]
    assert_decodes(chunks, "zstd", device, plain)


def test_public_blosc_files(real_files, device):
    chunks = [path.read_bytes() for path in (real_files / "blosc").glob("*.cdata")]
    assert chunks
    assert_decodes(chunks, "blosc", device, [numcodecs.Blosc().decode(own) for own in chunks])


def assert_pages_decode(path, codec, device):
    pages, sizes = zip(*pages_of(path), strict=True)
    plain = [
        pa.decompress(page, size, codec, asbytes=True)
        for page, size in zip(pages, sizes, strict=True)
    ]
    assert_decodes(pages, codec, device, plain)


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip"])
def test_parquet_pages(codec, device, tmp_path):
    random = np.random.default_rng(2)
    rows = 200_000
    columns = {
        "time": random.integers(0, 50, rows).cumsum(),
        "price": pa.array(random.gamma(2, 9, rows).round(2), mask=random.random(rows) < 0.1),
        "city": random.choice(["Oslo", "Lima", "Ulaanbaatar"], rows),
    }
    path = tmp_path / "table.parquet"
    parquet = pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pa.table(columns), path, compression=codec, data_page_version="1.0")
    assert_pages_decode(path, codec, device)


@pytest.mark.parametrize("name", ["nested_lists", "nested_maps", "nulls"])
def test_public_parquet_pages(name, real_files, device):
    assert_pages_decode(real_files / "parquet" / f"{name}.snappy.parquet", "snappy", device)


@pytest.mark.parametrize("size", [2**40, 2**63 - 1, 2**64 - 1, 2**90])
def test_any_stated_size_is_safe(size, device):
    expected = [b"A" * 100, b"B" * 100]
    chunks = [zlib.compress(own) for own in expected]
    assert decoded(chunks, "zlib", device, sizes=[size, size]) == expected


def test_mistakes_are_named():
    chunk = zlib.compress(bytes(100))
    for chunks, options, reason in [
        (chunk, {}, "brackets"),
        ([chunk, None], {}, "chunk 1 is NoneType"),
        (["text"], {}, "chunk 0 is str"),
        ([chunk], {"sizes": 100}, "sizes needs"),
        ([chunk], {"sizes": [None]}, "sizes needs"),
        ([chunk], {"dtype": ">f4"}, "little-endian"),
    ]:
        with pytest.raises(warppack.UsageError, match=reason):
            batch.decompress(chunks, "zlib", **options)
    with pytest.raises(warppack.DataError, match="100 bytes, which is not a whole number of f64"):
        batch.decompress([chunk], "zlib", dtype="f8")
    with pytest.raises(warppack.DataError, match="its size is 100 bytes"):
        batch.decompress([chunk], "zlib", sizes=[99])
