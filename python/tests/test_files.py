import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import warppack


def program(*arguments, **keywords):
    subprocess.run([sys.executable, "-m", "warppack", *arguments, "-q"], check=True, **keywords)


def test_arrays_of_several_frames_keep_one_range(tmp_path):
    ramp = np.linspace(0, 1, 9_000_000, dtype="f4").reshape(9000, 1000)
    ramp[-1] = 100
    arrays = {"ramp": ramp, "ids": np.arange(99), "none": np.empty((0, 2)), "é": np.float64(3)}
    warppack.save(tmp_path / "a.wpk", arrays, rel=1e-3, pipeline="fast")
    program("verify", tmp_path / "a.wpk")
    loaded = warppack.load(tmp_path / "a.wpk")
    assert list(loaded) == list(arrays)
    assert 0.05 < np.abs(loaded.pop("ramp") - ramp)[:1000].max() <= 0.1
    for name, array in loaded.items():
        np.testing.assert_array_equal(array, arrays[name], strict=True)


def test_a_failed_save_leaves_the_old_file(tmp_path, field):
    path = tmp_path / "a.wpk"
    path.write_bytes(b"old")
    with pytest.raises(warppack.UsageError):
        warppack.save(path, {"good": field, "bad": field.astype(object)})
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
    with pytest.raises(warppack.DataError):
        warppack.load(path)
    with pytest.raises(OSError, match="missing"):
        warppack.load(tmp_path / "missing")


def on_host(array):
    return warppack.compress(array).to("cpu").decompress()


def test_chosen_arrays_arrive_on_each_device(tmp_path, device):
    arrays = {f"a{i}": np.arange(3000 * i**3, dtype="u4") * 7919 for i in (0, 1, 2, 3, 15)}
    warppack.save(tmp_path / "a.wpk", arrays, pipeline="ans")
    loaded = warppack.load(tmp_path / "a.wpk", device=device)
    assert all(np.array_equal(on_host(loaded[name]), own) for name, own in arrays.items())
    each = list(warppack.load_each(tmp_path / "a.wpk", ["a3", "a1"], device=device))
    assert [name for name, _ in each] == ["a3", "a1"]
    assert all(np.array_equal(on_host(own), arrays[name]) for name, own in each)
    with pytest.raises(warppack.UsageError, match='no array "b"'):
        warppack.load(tmp_path / "a.wpk", "b")


def test_no_damage_or_cut_goes_unnoticed(tmp_path, device):
    path = tmp_path / "a.wpk"
    arrays = {"x": np.arange(300, dtype="f4"), "y": np.arange(99) ** 3}
    warppack.save(path, arrays)
    sound = path.read_bytes()
    for at in range(0, len(sound), 1 if device == "cpu" else 29):
        for damaged in (sound[:at], sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises((warppack.DataError, warppack.UnsupportedError)):
                warppack.load(path, device=device)


def test_what_the_program_made_of_numpys_files(tmp_path, field):
    for x in (field, np.asfortranarray(field), field.astype(">f8")):
        np.save(tmp_path / "x.npy", x)
        program("compress", "-f", tmp_path / "x.npy")
        assert np.array_equal(warppack.load(tmp_path / "x.npy.wpk")["x"], x)
    program("compress", "-", "--dtype", "f4", "-o", tmp_path / "p", input=field.tobytes())
    assert np.array_equal(warppack.load(tmp_path / "p")["data"], field.ravel())


def test_what_the_program_made_of_a_real_checkpoint(tmp_path, real_files):
    source = real_files / "silero_vad_16k.safetensors"
    program("compress", source, "-o", tmp_path / "m.wpk")
    tensors = warppack.load(tmp_path / "m.wpk")
    assert tensors["conv1.weight"].shape == (128, 129, 3)
    assert source.read_bytes().endswith(b"".join(own.tobytes() for own in tensors.values()))


def test_a_whole_array_loads_by_name_from_a_cut_or_padded_file(tmp_path):
    path, x = tmp_path / "a.wpk", np.arange(999)
    warppack.save(path, {"a": x, "b": np.random.default_rng(0).random(999)})
    sound = path.read_bytes()
    for damaged in (sound + bytes(512), sound[:-1], sound[:-2000]):
        path.write_bytes(damaged)
        assert np.array_equal(warppack.load(path, ["a"])["a"], x)
        with pytest.raises(warppack.DataError):
            warppack.load(path)
    for name in ("b", "perhaps later"):
        with pytest.raises(warppack.DataError, match="cut short"):
            warppack.load(path, [name])


@pytest.mark.parametrize("x", [np.array(["one", "two"]), np.ones(9, "i2, f4")])
@pytest.mark.parametrize("has_directory", [True, False])
def test_an_npy_array_never_loads_as_bytes_for_want_of_its_header(tmp_path, x, has_directory):
    path = tmp_path / "x.npy.wpk"
    np.save(tmp_path / "x.npy", x)
    program("compress", tmp_path / "x.npy")
    sound = path.read_bytes()[: None if has_directory else -1]
    assert warppack.load(path, ["x"])["x"].dtype == x.dtype
    for at in range(sound.index(b"ARRY"), sound.index(b"ARRY", 100), 16):
        path.write_bytes(sound[:at] + bytes(16) + sound[at + 16 :])
        if path.read_bytes() != sound:
            with pytest.raises(warppack.DataError, match="header"):
                warppack.load(path, ["x"])


def test_saved_bytes_load_though_the_array_before_them_is_lost(tmp_path):
    path, x = tmp_path / "a.wpk", np.arange(99, dtype="u1")
    warppack.save(path, {"a": x, "b": x})
    path.write_bytes(bytes(128) + path.read_bytes()[128:])
    np.testing.assert_array_equal(warppack.load(path, ["b"])["b"], x, strict=True)


def test_a_name_is_a_str(tmp_path):
    with pytest.raises(warppack.UsageError, match="must be a str, not 1"):
        warppack.save(tmp_path / "a.wpk", {1: np.arange(9)})
    with pytest.raises(warppack.UsageError, match="lone surrogate"):
        warppack.save(tmp_path / "a.wpk", {"\udcff": np.arange(9)})
    warppack.save(tmp_path / "a.wpk", {"1": np.arange(9)})
    with pytest.raises(warppack.UsageError, match="must be a str, not 1"):
        warppack.load(tmp_path / "a.wpk", [1])


def test_no_array_hides_another_of_the_same_name(tmp_path):
    file = Path(__file__).parent / "golden" / "repeated-name.wpk"  # Only C++ can write one.
    for names in (None, ["a"]):
        with pytest.raises(warppack.UsageError, match='several arrays are named "a"'):
            warppack.load(file, names)
    assert warppack.load(file, ["b"])["b"].tolist() == [2] * 4
    program("decompress", file, "-o", tmp_path / "all")
    assert list((tmp_path / "all").read_bytes()) == [1] * 4 + [2] * 4 + [3] * 4


def test_worker_threads_follow_the_per_thread_default_stream(tmp_path, gpu):
    cupy = pytest.importorskip("cupy")
    path = tmp_path / "a.wpk"
    with cupy.cuda.Stream.ptds:
        for seed in range(3):
            x = cupy.random.default_rng(seed).integers(1 << 20, size=7_000_000, dtype="i4")
            warppack.save(path, {"x": x})
            assert np.array_equal(warppack.load(path)["x"], x.get())
            assert (warppack.load(path, device=gpu, framework="cupy")["x"] == x).all()
