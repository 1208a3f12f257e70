import pickle
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import warppack

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "?"]
DTYPES += [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 3), (5000,), (3, 40, 50)])
def test_every_dtype_comes_back_bit_for_bit(dtype, shape):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    x = np.random.default_rng(2).integers(0, 2 if dtype == "?" else 256, size, np.uint8)
    x = x.view(dtype).reshape(shape)
    y = warppack.decompress(bytes(warppack.compress(x)))
    assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.shape, x.tobytes())


def test_any_layout_gives_the_right_values(field):
    unaligned = np.frombuffer(b"\0" + field.tobytes(), np.float32, offset=1)
    layouts = [field.T, field[::-2, 3:, ::3], field.astype(">f4"), unaligned]
    for x in [*layouts, np.broadcast_to(field[0, 0], (4, 90))]:
        assert np.array_equal(warppack.compress(x).decompress(), x)


def test_bounds_hold_and_fills_stay(field):
    field[3, 4:9] = -999
    field[5, 5, 5] = np.nan
    data = np.isfinite(field) & (field != -999)
    exact = field[data].astype(float)
    for options, allowed in [
        ({"abs": 0.01}, 0.01),
        ({"rel": 1e-3, "pipeline": "small"}, 1e-3 * np.ptp(exact)),
        ({"pointwise": 0.05}, 0.05 * np.abs(exact)),
    ]:
        frame = warppack.compress(field, fill=-999, **options)
        y = frame.decompress()
        assert frame.ratio > 4
        assert np.all(np.abs(y[data] - exact) <= allowed)
        assert y[~data].tobytes() == field[~data].tobytes()
    assert warppack.compress(field, abs=0.01).max_error == 0.01


def test_a_frame_pickles_saves_and_prints(field, tmp_path):
    frame = warppack.compress(field, abs=0.01, tile=(4, 32, 32))
    frame.save(tmp_path / "f")
    for copy in (pickle.loads(pickle.dumps(frame)), warppack.Frame.load(tmp_path / "f")):
        assert (bytes(copy), copy.tile, copy.nbytes) == (bytes(frame), (4, 32, 32), frame.nbytes)
    assert "20x70x90 of f32 on cpu" in str(frame)
    assert f"ratio {field.nbytes / len(bytes(frame)):.3f}" in str(frame)
    assert "quantize > lorenzo" in str(frame)


@pytest.mark.parametrize(
    ("pipeline", "route"),
    [
        ("ans", "compiled"),
        ("bitpack", "light"),
        ("auto", "mixed"),
        ("delta > bitshuffle > ans", "interpreted"),
    ],
)
def test_a_frame_shows_its_route(pipeline, route):
    frame = warppack.compress(np.arange(9000, dtype=np.int32), pipeline=pipeline)
    assert frame.route == route
    assert repr(frame).endswith(f", {route} route>")


def test_slices_are_numpys(field):
    frame = warppack.compress(field, tile=(4, 16, 32))
    index = np.s_
    for key in [
        3,
        -1,
        index[2:9, 60:99],
        index[..., 5],
        index[1, 2, 3],
        index[::-3, :, 7:80:9],
        index[5:5],
    ]:
        assert np.array_equal(frame[key], field[key]), key
    for key in [20, (0, 0, 0, 0)]:
        with pytest.raises(IndexError):
            frame[key]


def test_a_slice_reads_only_its_tiles(field):
    data = bytearray(bytes(warppack.compress(field, tile=(4, 70, 90))))
    data[-100] ^= 1
    assert np.array_equal(warppack.Frame(data)[:16], field[:16])
    with pytest.raises(warppack.DataError, match="tile 4"):
        warppack.Frame(data)[15:17]


def test_gather_pads_and_scatter_makes_a_new_frame(field):
    image = field[0]
    frame = warppack.compress(image)
    origins = np.array([[-2, 85], [30, 40]], np.int32)
    for pad, padded in [
        (7, np.pad(image, 8, constant_values=7)),
        ("edge", np.pad(image, 8, "edge")),
    ]:
        expected = [padded[y + 8 : y + 16, x + 8 : x + 16] for y, x in origins]
        assert np.array_equal(frame.gather(origins, (8, 8), pad), expected)
    changed = frame.scatter([[30, 40]], np.ones((1, 2, 3), np.float32))
    assert np.array_equal(frame.decompress(), image)
    image[30:32, 40:43] = 1
    assert np.array_equal(changed.decompress(), image)


def test_out_is_filled_or_refused(field):
    frame = warppack.compress(field)
    out = np.empty_like(field)
    assert warppack.decompress(frame, out=out) is out
    assert np.array_equal(out, field)
    frozen = out.copy()
    frozen.flags.writeable = False
    for bad in (np.asfortranarray(out), out[1:], out.astype("f8"), out.astype(">f4"), frozen):
        with pytest.raises(warppack.UsageError):
            warppack.decompress(frame, out=bad)


def test_mistakes_are_named(field):
    for x, options, message in [
        (field, {"abs": 1, "rel": 1}, "one of"),
        (field, {"abs": 0}, "positive"),
        (field.astype("i4"), {"abs": 1}, "f16"),
        (field, {"pipeline": "zip"}, "zip"),
        (field, {"pipeline": "cusz.toml"}, "TOML is for"),
        (field, {"pipeline": Path("cusz.toml")}, "TOML is for"),
        (field, {"pipeline": "[[stage]]\ntype = 'ANS'"}, "TOML is for"),
        (field.astype(object), {}, "object"),
        (np.ma.masked_less(field, 0), {}, "mask"),
    ]:
        with pytest.raises(warppack.UsageError, match=message):
            warppack.compress(x, **options)
    with pytest.raises(TypeError, match="no option relative"):
        warppack.compress(field, relative=1)
    with pytest.raises(warppack.DataError):
        warppack.decompress(bytes(warppack.compress(field))[:-1])


def test_no_tile_means_the_default(field):
    assert warppack.compress(field, tile=None).tile == warppack.compress(field).tile


def test_threads_share_a_frame(field):
    frame = warppack.compress(field)
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(frame.__getitem__, range(20))), field)


def test_host_arrays_load_no_framework_and_no_driver():
    script = """
import os, sys, warppack
warppack.compress(b"abc" * 999).decompress()
assert not {"torch", "jax", "cupy", "pyarrow", "zarr", "h5py"} & sys.modules.keys()
loaded = open("/proc/self/maps").read() if os.path.exists("/proc/self/maps") else ""
assert not [name for name in ("cuda", "nccl", "mpi", "nvrtc", "nvJit") if f"/lib{name}" in loaded]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_list_keeps_its_values_or_is_refused():
    for kept in ([1, 2.5], [[2**63], [2**63 + 1]], [np.arange(2), np.ones(2)], [1, 2j], []):
        assert warppack.compress(kept).decompress().tolist() == np.array(kept).tolist()
    signs = [np.ones(2, "u8"), np.ones(2, "i8")]
    for rounded in ([2**63 + 1, -1], [[2**60 + 1], (0.5,)], [np.array([2**60 + 1]), [0.5]], signs):
        with pytest.raises(warppack.UsageError, match="would become float64"):
            warppack.compress(rounded)
    masked = np.ma.array([1, 2], mask=[0, 1])
    for holed in ([masked], [(masked,)], [1, np.ma.masked]):
        with pytest.raises(warppack.UsageError, match="mask"):
            warppack.compress(holed)


def test_a_list_of_text_or_times_keeps_its_values_or_is_refused():
    day, far, instant = np.datetime64(9, "D"), np.datetime64("9999-01-01"), np.datetime64(1, "ns")
    never = np.datetime64("NaT", "D")
    for kept in (
        ["a", "bc"],
        [[b"a"], np.array([b"bc"])],
        [day, instant, never],
        [np.array(["a"]), ["bc"]],
    ):
        assert warppack.compress(kept).decompress().tobytes() == np.array(kept).tobytes()
    for changed in ([1, "a"], [b"a", "b"], [far, instant], [np.timedelta64(1, "s"), 2]):
        with pytest.raises(warppack.UsageError, match="would change"):
            warppack.compress(changed)


def test_any_sequence_is_checked_as_a_list_is():
    assert warppack.compress(range(3)).decompress().tolist() == [0, 1, 2]
    for rounded in (deque([2**60 + 1, 1.5]), [deque([2**60 + 1]), [1.5]]):
        with pytest.raises(warppack.UsageError, match="would become float64"):
            warppack.compress(rounded)


def test_integers_are_padded_exactly_or_not_at_all():
    frame = warppack.compress(np.arange(4))
    assert frame.gather([[3]], (2,), pad=-7.0).tolist() == [[3, -7]]
    with pytest.raises(warppack.UsageError, match=r"pad 1\.5"):
        frame.gather([[3]], (2,), pad=1.5)


def test_many_frames_may_be_given_as_bytes():
    frame = warppack.compress(np.arange(9))
    assert np.array_equal(warppack.decompress_many([bytes(frame), frame]), [np.arange(9)] * 2)
