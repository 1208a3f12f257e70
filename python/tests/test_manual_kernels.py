import shutil
from pathlib import Path

import numpy as np
import pytest
from manual import run_page, snippets

import warppack


def test_the_page_on_generated_code(tmp_path, monkeypatch):
    pytest.importorskip("warppack.codegen", exc_type=ImportError)
    monkeypatch.chdir(tmp_path)
    assert run_page("docs/kernels.md")["cubin"].startswith(b"\x7fELF")


def test_the_cuda_guide_saves_its_weights(real_files, tmp_path, monkeypatch):
    pytest.importorskip("safetensors")
    monkeypatch.chdir(tmp_path)
    model = Path(shutil.copy(real_files / "silero_vad_16k.safetensors", "."))
    weights = run_page("docs/guides/cuda.md")["weights"]
    # tests/docs/reader.hpp gives the guide's programs these bytes.
    assert Path("weights.f32").read_bytes() == model.read_bytes()[710_848:][:262_144]

    # Those programs need a GPU, but most of what they print can be found without one.
    shown = "".join(snippets("docs/guides/cuda.md", "output"))
    chunks = warppack.batch.compress(list(weights.reshape(8, -1)), "ans")
    assert f"-> {len(bytes(warppack.compress(weights)))} bytes" in shown
    assert f"8 chunks: {sum(chunk.nbytes for chunk in chunks)} bytes" in shown
    assert f"norm: {np.linalg.norm(weights):.4f}\n" in shown
    assert f"largest weight: {np.abs(weights).max():.4f}," in shown
