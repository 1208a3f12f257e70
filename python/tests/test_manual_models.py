from pathlib import Path

import numpy as np
import pytest
from manual import run_page, shell, snippets


def test_the_python_guide(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    scope = run_page("docs/python.md")
    assert np.array_equal(scope["patch"], scope["y"][100:164, 200:264])
    assert scope["prices"].column_names == ["price"]


def test_the_guide_to_pytorch(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/ranks", world_size=1, rank=0)
    try:
        scope = run_page("docs/pytorch.md")
    finally:
        torch.distributed.destroy_process_group()
    assert torch.equal(scope["y"], scope["model"](scope["x"]))
    assert len(list(tmp_path.glob("model.*-of-*.wpk"))) > 1


def test_the_guide_to_differences(tmp_path, monkeypatch):
    safetensors = pytest.importorskip("safetensors.numpy")
    monkeypatch.chdir(tmp_path)
    scope = run_page("docs/differences.md")
    assert scope["step"].ratio > 50
    assert np.array_equal(scope["old"], scope["new"])
    assert np.array_equal(scope["arrays"]["w"], scope["steps"][2])
    assert 'base: "0.wpk"' in shell("warppack inspect 1.wpk")
    safetensors.save_file({"w": scope["new"]}, "1.safetensors")
    safetensors.save_file({"w": scope["new"] + np.float16(2e-6)}, "2.safetensors")
    shell(*snippets("docs/differences.md", "sh"))
    assert Path("again.safetensors").read_bytes() == Path("2.safetensors").read_bytes()
