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
