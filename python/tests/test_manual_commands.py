import os
from pathlib import Path

import numpy as np
import pytest
from manual import assert_holds_within_a_thousandth, run_page

import warppack


def test_the_page_on_the_command_line(tmp_path, monkeypatch):
    pytest.importorskip("safetensors")
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    # tar looks the command up itself.
    monkeypatch.setenv("PATH", str(Path(warppack._core.__file__).parent / "bin"), os.pathsep)
    run_page("docs/cli.md")
    original = np.fromfile("t.f32", "f4").reshape(17, 96, 192)
    assert_holds_within_a_thousandth("t.f32.wpk", original)
    (restored,) = warppack.load("t.f32.wpk").values()
    assert np.array_equal(np.load("region.npy"), restored[:4, 32:64])
    salvaged = np.fromfile("salvaged.f32", "f4").reshape(original.shape)
    assert 0 < np.count_nonzero(salvaged == 0) <= 10_880
    assert np.array_equal(salvaged[salvaged != 0], restored[salvaged != 0])
