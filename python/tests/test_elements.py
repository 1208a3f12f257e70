"""A value comes back as what it was, or is refused by name before anything is written."""

import json
import os
import pickle
import struct
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import warppack
from warppack import _calls, _core, _frameworks

NESTED = np.dtype([("at", ">M8[s]"), ("xy", [("x", "<f4"), ("y", ">i2", (2, 3))]), ("名", ">U2")])
SPARSE = np.dtype(
    {"names": ["b", "a"], "formats": ["c8", "S3"], "offsets": [9, 1], "titles": ["Bee", None]}
)
WIDE = np.dtype([(f"column number {number}", "<u2") for number in range(400)])
RECORDS = [NESTED, SPARSE, WIDE, np.dtype("u1,f8", align=True), np.dtype([("only", "?")])]
NUMPYS = ["c8", "c16", "M8[ns]", "M8[25h]", "m8[D]", "S1", "S7", "U1", "U3", "V5", *RECORDS]
OTHERS = [ml_dtypes.float8_e8m0fnu, ml_dtypes.float8_e4m3fnuz, ml_dtypes.float4_e2m1fn]
OTHERS += [ml_dtypes.int4, np.dtype([("w", ml_dtypes.bfloat16), ("s", ml_dtypes.float8_e5m2)])]


def short(dtype):
    return str(np.dtype(dtype))[:24]


def sample(dtype, shape=(9, 14)):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    data = np.random.default_rng(3).integers(0, 2, size, np.uint8)
    return np.ndarray(shape, dtype, data)


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.names is None:
        assert found.tobytes() == expected.tobytes()
    for name in expected.dtype.names or ():
        assert_same(found[name], expected[name])


def program(*arguments):
    command = [sys.executable, "-m", "warppack", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("dtype", NUMPYS + OTHERS, ids=short)
def test_frames_and_files_keep_the_type(dtype, tmp_path):
    arrays = {str(shape): sample(dtype, shape) for shape in [(), (0, 3), (700,), (3, 4, 5)]}
    arrays["strided"] = sample(dtype).T[::2]
    frames = [warppack.compress(x) for x in arrays.values()]
    for frame, x in zip(frames, arrays.values(), strict=True):
        assert (frame.dtype, frame.shape, len(frame.tile)) == (x.dtype, x.shape, x.ndim)
        assert_same(warppack.decompress(bytes(frame)), x)
        assert_same(pickle.loads(pickle.dumps(frame)).decompress(), x)
        frame.save(tmp_path / "f")
        assert_same(warppack.Frame.load(tmp_path / "f").decompress(np.empty(x.shape, dtype)), x)
    warppack.save(tmp_path / "a.wpk", arrays)
    loaded = warppack.load(tmp_path / "a.wpk").values()
    for y, z, x in zip(warppack.decompress_many(frames), loaded, arrays.values(), strict=True):
        assert_same(y, x)
        assert_same(z, x)


@pytest.mark.parametrize("dtype", ["c8", "M8[D]", "U3", NESTED, WIDE], ids=short)
def test_windows_count_whole_elements(dtype, device):
    x = sample(dtype)
    frame = warppack.compress(x, tile=(4, 8)).to(device)

    def on_host(array):
        return warppack.compress(array).to("cpu").decompress()

    assert frame.tile == (4, 8)
    assert_same(on_host(frame[2:7, 5]), x[2:7, 5])
    for pad, outside in [(0, np.zeros((), dtype)), (x[3, 3], x[3, 3]), ("edge", x[0, -1])]:
        expected = np.full((1, 2, 2), outside, dtype)
        expected[0, 1, 0] = x[0, -1]
        assert_same(on_host(frame.gather([[-1, 13]], (2, 2), pad)), expected)
    changed = frame.scatter([[3, 6]], x[None, :2, :3])
    x[3:5, 6:9] = x[:2, :3].copy()
    assert_same(warppack.decompress(bytes(changed)), x)


def test_raw_chunks_of_any_width():
    chunks = [sample("S7", (count,)) for count in (5, 100, 3)]
    restored = warppack.batch.decompress(warppack.batch.compress(chunks), dtype="S7")
    for y, x in zip(restored, chunks, strict=True):
        assert_same(y, x)


def test_the_byte_order_of_what_is_no_record_becomes_native():
    for x in (np.array([1 + 2j], ">c8"), np.array(["2031"], ">M8[D]"), np.array(["é"], ">U2")):
        assert_same(warppack.compress(x).decompress(), x.astype(x.dtype.newbyteorder("=")))


def test_renaming_a_results_fields_changes_no_other():
    frame = warppack.compress(sample("i2,f4"))
    frame.decompress().dtype.names = ("a", "b")
    assert frame.decompress().dtype.names == ("f0", "f1")


def test_out_must_have_the_same_type():
    frame = warppack.compress(sample("M8[s]"))
    for dtype in ("i8", "M8[ms]", "m8[s]"):
        with pytest.raises(warppack.UsageError, match="datetime64"):
            frame.decompress(out=np.empty(frame.shape, dtype))


def test_a_bound_limits_the_distance_of_complex_numbers(field, tmp_path):
    z = field + 1j * field[::-1]
    z[0, 0, 0] = -999 + 77.7j
    frame = warppack.compress(z, abs=0.01, fill=z[0, 0, 0])
    dates = sample("M8[s]")
    warppack.save(tmp_path / "a.wpk", {"z": z, "dates": dates}, abs=0.01, fill=z[0, 0, 0])
    loaded = warppack.load(tmp_path / "a.wpk")
    for y in (frame.decompress(), loaded["z"]):
        assert 0.009 < np.abs(y.astype("c16") - z).max() <= frame.max_error <= 0.01
        assert y[0, 0, 0] == z[0, 0, 0]
    assert_same(loaded["dates"], dates)
    y = warppack.compress(z, pointwise=0.05).decompress()
    assert 0.02 < (np.abs(y - z) / np.abs(z)).max() <= 0.05
    fast = {"abs": 0.01, "pipeline": "fast"}
    assert warppack.compress(z + 50j, **fast).ratio > 0.8 * warppack.compress(field, **fast).ratio
    with pytest.raises(warppack.UsageError, match="datetime64"):
        warppack.compress(dates, abs=1)


@pytest.mark.parametrize(
    ("x", "name"),
    [
        (np.array([1, None]), "object"),
        (np.zeros(2, [("a", "i4"), ("b", "O")]), "'O'"),
        (np.array(["a"], np.dtypes.StringDType()), "StringDType"),
        (np.zeros(2, []), r"\[\]"),
        (np.zeros(2, [((7, "a"), "i4")]), "title"),
        (np.zeros((1,) * 8, "c8"), "complex64"),
    ],
)
def test_the_rest_is_refused_before_a_byte_is_written(x, name):
    with pytest.raises(warppack.UsageError, match=name):
        warppack.compress(x)
    source, sink = os.pipe()
    with pytest.raises(warppack.UsageError, match=f'"bad".*{name}'):
        warppack.save(f"/dev/fd/{sink}", {"good": np.arange(9), "bad": x})
    os.close(sink)
    with os.fdopen(source, "rb") as written:
        assert written.read() == b""


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("float7_e9", warppack.UnsupportedError),
        ('{"fields":[["a","|O8",0]],"size":8}', warppack.UnsupportedError),
        ("complex64", warppack.DataError),
        ("S7", warppack.DataError),
    ],
)
def test_a_strange_element_type_costs_only_its_array(name, kind, tmp_path):
    values = _frameworks.view_of(np.arange(8, dtype="u1"))
    described = _core.Descriptor("u8", [8], _calls.DEFAULTS.core_options(), name)
    frame = _calls.encode(described, values, 1)
    with pytest.raises(kind):
        warppack.Frame(frame.on_host())
    writer, options = (
        _core.Writer(tmp_path / "a.wpk", _core.WriteMode.REPLACE),
        _calls.DEFAULTS.core_options(),
    )
    for own in (name, ""):
        writer.add_arrays([(own or "plain", "u8", [8], own, values.extent, options, None)], (-1, 1))
    writer.finish()
    assert warppack.load(tmp_path / "a.wpk", "plain")["plain"].tolist() == list(range(8))
    with pytest.raises(kind):
        warppack.load(tmp_path / "a.wpk")


@pytest.mark.parametrize("dtype", ["u1", WIDE], ids=short)
def test_bytes_after_a_frame_are_an_error(dtype, device):
    data = bytes(warppack.compress(sample(dtype)))
    for extra in (b"\0", data):
        with pytest.raises(warppack.DataError, match=f"{len(extra)} bytes follow"):
            warppack.decompress(warppack.compress(data + extra).to(device).decompress())
    with pytest.raises(warppack.DataError):
        warppack.decompress(data[:-16])


@pytest.mark.parametrize("dtype", [*NUMPYS, ">c16", ">m8[s]", ">U3", ">f4", "u1", "g"], ids=short)
@pytest.mark.filterwarnings("ignore:Stored array in format")
def test_a_compressed_npy_loads_as_numpy_loads_it(dtype, tmp_path):
    if dtype is SPARSE:
        dtype = np.dtype([(("Bee", "b"), "c8"), ("a", "S3")])  # NumPy saves only fields in order.
    shapes = [(), (0, 2), (2, 1, 3, 1, 1, 1, 1, 1, 2)]
    for x in [np.asfortranarray(sample(dtype)), *(sample(dtype, shape) for shape in shapes)]:
        np.save(tmp_path / "x.npy", x)
        program("compress", "-f", tmp_path / "x.npy")
        y = warppack.load(tmp_path / "x.npy.wpk")["x"]
        expected = np.load(tmp_path / "x.npy", max_header_size=1 << 20)
        assert_same(y, expected)
        assert (y.flags.f_contiguous, y.flags.writeable) == (expected.flags.f_contiguous, True)


def test_the_programs_bound_limits_the_distance_of_complex_numbers(field, tmp_path):
    z = field + 1j * field[::-1]
    np.save(tmp_path / "z.npy", z)
    program("compress", tmp_path / "z.npy", "--abs", "0.01")
    assert (
        0.009 < np.abs(warppack.load(tmp_path / "z.npy.wpk")["z"] - z.astype("c16")).max() <= 0.01
    )


def test_a_pickled_npy_is_refused_by_name(tmp_path):
    np.save(tmp_path / "x.npy", np.array([1, None]))
    program("compress", tmp_path / "x.npy")
    with pytest.raises(warppack.UsageError, match="object"):
        warppack.load(tmp_path / "x.npy.wpk")


TENSORS = {  # By safetensors' name: its shape there, its bytes, and its dtype and shape here.
    "C64": ([2, 3], 48, "complex64", (2, 3)),
    "F8_E8M0": ([2, 3], 6, "float8_e8m0fnu", (2, 3)),
    "F8_E4M3FNUZ": ([], 1, "float8_e4m3fnuz", ()),
    "F8_E5M2FNUZ": ([6], 6, "float8_e5m2fnuz", (6,)),
    "F4": ([3, 4], 6, [("float4_e2m1fn_x2", "u1")], (3, 2)),
    "F6_E2M3": ([2, 8], 12, [("float6_e2m3fn_x4", "u1", 3)], (2, 2)),
    "F6_E3M2": ([2, 2], 3, [("float6_e3m2fn_x4", "u1", 3)], (1,)),
    "I16": ([1] * 8 + [2], 4, "i2", (1,) * 8 + (2,)),
    "U8": ([5], 5, "u1", (5,)),
    "UNKNOWN": ([2, 2], 4, "u1", (4,)),
}


def safetensors_file():
    header, end = {"__metadata__": {"format": "pt"}}, 0
    for name, (shape, size, _, _) in TENSORS.items():
        header[name] = {"dtype": name, "shape": shape, "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(range(end))


def check_tensors(loaded):
    found = {name: (own.dtype, own.shape) for name, own in loaded.items()}
    assert found == {name: (np.dtype(own[2]), own[3]) for name, own in TENSORS.items()}
    data = b"".join(own.tobytes() for own in loaded.values())
    assert data == bytes(range(sum(own[1] for own in TENSORS.values())))


def test_every_type_of_safetensors(tmp_path):
    (tmp_path / "m").write_bytes(safetensors_file())
    program("compress", tmp_path / "m")
    check_tensors(warppack.load(tmp_path / "m.wpk"))
    assert "2x3x2 of f32 as complex64" in program("inspect", tmp_path / "m.wpk")
    with pytest.raises(warppack.UsageError, match="float6_e2m3fn_x4"):
        warppack.load(tmp_path / "m.wpk", "F6_E2M3", framework="torch")


@pytest.mark.parametrize("fault", [warppack.DataError, warppack.UnsupportedError])
def test_an_unreadable_header_costs_only_the_arrays_that_need_it(tmp_path, fault):
    (tmp_path / "m").write_bytes(safetensors_file())
    program("compress", tmp_path / "m")
    data = bytearray((tmp_path / "m.wpk").read_bytes())
    frame = data.index(b"WPKF")
    version, values = frame + 5, data.index(b"ARRY", frame) - 40
    data[values if fault is warppack.DataError else version] ^= 1
    (tmp_path / "m.wpk").write_bytes(data)
    scales = warppack.load(tmp_path / "m.wpk", "F8_E5M2FNUZ")["F8_E5M2FNUZ"]
    assert scales.dtype == ml_dtypes.float8_e5m2fnuz
    with pytest.raises(fault, match="header"):
        warppack.load(tmp_path / "m.wpk", "U8")


GOLDEN = Path(__file__).parent / "golden"


def counted(dtype):
    """Of 0s and 1s, and the same in every release of NumPy."""
    size = 6 * np.dtype(dtype).itemsize
    return np.ndarray((2, 3), dtype, (np.arange(size) ** 2 % 7 % 2).astype("u1"))


def test_stored_element_types_keep_their_meaning():
    loaded = warppack.load(GOLDEN / "elements.wpk")
    for y, dtype in zip(loaded.values(), NUMPYS + OTHERS, strict=True):
        assert_same(y, counted(dtype))
    for name, dtype in [("nested", NESTED), ("wide", WIDE)]:
        assert_same(warppack.Frame.load(GOLDEN / f"{name}.frame").decompress(), counted(dtype))
    check_tensors(warppack.load(GOLDEN / "elements.safetensors.wpk"))


def test_what_was_stored_without_element_types_loads_by_its_header():
    check_tensors(warppack.load(GOLDEN / "1.safetensors.wpk"))
    for name, dtype in [("complex", ">c8"), ("dates", "M8[25h]"), ("records", NESTED)]:
        y = warppack.load(GOLDEN / f"1.{name}.npy.wpk")["x"]
        assert_same(y, counted(dtype).T)
        assert y.flags.f_contiguous
