"""What `save` takes besides arrays, and appending."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import warppack

X = np.random.default_rng(0).normal(size=(40, 500)).astype("f4")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def program(*words):
    command = [sys.executable, "-m", "warppack", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_an_arrays_options_take_the_place_of_the_common_ones():
    options = {"exact": {"abs": None}, "relative": {"rel": 1e-4}, "tiled": {"tile": (1, 500)}}
    arrays = dict.fromkeys(["common", *options], X)
    warppack.save("run.wpk", arrays, options=options, abs=0.1, fill=-999)
    errors = {name: np.abs(own - X).max() for name, own in warppack.load("run.wpk").items()}
    assert errors["exact"] == 0
    assert 0 < errors["relative"] <= 1e-4 * np.ptp(X)
    assert 0.05 < errors["common"] <= 0.1
    assert 0.05 < errors["tiled"] <= 0.1
    assert "40 tiles of 1x500" in program("inspect", "run.wpk").stdout
    with pytest.raises(warppack.UsageError, match=r'"typo".*no array'):
        warppack.save("other.wpk", arrays, options={"typo": {"abs": None}}, abs=0.1)


def test_metadata_comes_back_and_later_keys_win():
    first = {"step": 1, "note": "på 日本", "nested": {"rates": [0.1, None, True, 2**70]}}
    warppack.save("run.wpk", {"x": X}, metadata=first)
    warppack.save("run.wpk", {}, metadata={"step": np.int64(2)}, append=True)
    assert warppack.open("run.wpk").metadata == first | {"step": 2}
    assert list(warppack.load("run.wpk")) == ["x"]
    assert program("inspect", "run.wpk").returncode == 0


@pytest.mark.parametrize(
    "metadata", [{1: 2}, {"a": (1,)}, {"a": np.nan}, {"a": b""}, {"a": "\udc80"}, {"a": X}, []]
)
def test_metadata_that_would_change_is_refused(metadata):
    with pytest.raises(warppack.UsageError, match="metadata"):
        warppack.save("run.wpk", {"x": X}, metadata=metadata)
    assert not list(Path().iterdir())


def test_a_compressed_safetensors_file_shows_its_metadata_and_takes_no_append():
    safetensors.numpy.save_file({"x": X}, "m.safetensors", {"format": "np"})
    program("m.safetensors")
    assert warppack.open("m.safetensors.wpk").metadata == {"format": "np"}
    with pytest.raises(warppack.UsageError, match="no longer come back"):
        warppack.save("m.safetensors.wpk", {"y": X}, append=True)


def test_an_append_that_fails_leaves_the_file_as_it_was():
    warppack.save("run.wpk", {"x": X})
    before = Path("run.wpk").read_bytes()
    with pytest.raises(warppack.UsageError, match='has "x" already'):
        warppack.save("run.wpk", {"y": X, "x": X}, append=True)
    assert Path("run.wpk").read_bytes() == before


def test_a_first_append_makes_an_ordinary_file_or_none():
    with pytest.raises(warppack.UsageError):
        warppack.save("run.wpk", {"x": X}, pipeline="unknown", append=True)
    assert not list(Path().iterdir())
    warppack.save("run.wpk", {"x": X}, append=True)
    warppack.save("plain.wpk", {"x": X})
    assert Path("run.wpk").read_bytes() == Path("plain.wpk").read_bytes()


def test_appends_take_turns():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: warppack.save("run.wpk", {str(n): X + n}, append=True), range(12)))
    loaded = warppack.load("run.wpk")
    assert all((loaded[str(n)] == X + n).all() for n in range(12))
    assert program("verify", "run.wpk").returncode == 0


def test_an_append_that_is_killed_leaves_the_earlier_arrays():
    warppack.save("run.wpk", {"x": X})
    script = """
import collections, os, numpy, warppack
class Fatal(collections.UserDict):
    def __getitem__(self, name):
        return os.kill(os.getpid(), 9) if name == "z" else numpy.arange(9999)
warppack.save("run.wpk", Fatal(y=0, z=0), append=True)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert list(warppack.load("run.wpk")) == ["x"]
    verified = program("verify", "run.wpk")
    assert (verified.returncode, "unfinished" in verified.stderr) == (1, True)
    warppack.save("run.wpk", {"y": X}, append=True)
    assert list(warppack.open("run.wpk")) == ["x", "y"]
    assert program("verify", "run.wpk").returncode == 0
