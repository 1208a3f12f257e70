import os
from pathlib import Path

import numpy as np
import pytest

import warppack


@pytest.fixture
def field():
    z, y, x = np.mgrid[:20, :70, :90]
    noise = np.random.default_rng(1).normal(0, 0.01, x.shape)
    return (np.sin(x / 9 + y / 13) * np.cos(z / 5) + noise).astype(np.float32)


@pytest.fixture
def temperature(tmp_path, monkeypatch):
    """The field that the manual's commands name, in the working folder."""
    monkeypatch.chdir(tmp_path)
    z, y, x = np.mgrid[:17, :96, :192]
    values = (280 + 20 * np.sin(x / 9 + y / 13) * np.cos(z / 5)).astype(np.float32)
    values.tofile("t.f32")
    values.tofile("temperature.f32")
    return values


@pytest.fixture
def real_files():
    folder = Path(os.environ.get("WARPPACK_TEST_DATA", "/nonexistent")) / "formats"
    if not folder.is_dir():
        pytest.skip("no real data")
    return folder


@pytest.fixture
def gpu():
    if why_not := warppack.why_no_gpu():
        pytest.skip(f"no GPU: {why_not}")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")
