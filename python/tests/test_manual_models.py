import shutil
from pathlib import Path

import numpy as np
import pytest
from manual import run_page, shell

import warppack

GUIDES_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GUIDES_FILES = ["*.json", "model.safetensors"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def torch():
    pytest.importorskip("transformers")
    return pytest.importorskip("torch")


@pytest.fixture
def cached_model(torch, tmp_path):
    """The guide's download then copies from the cache, or offline finds its folder filled."""
    import huggingface_hub as hub

    if not hub.constants.HF_HUB_OFFLINE:
        hub.snapshot_download(GUIDES_MODEL, allow_patterns=GUIDES_FILES)
    elif isinstance(weights := hub.try_to_load_from_cache(GUIDES_MODEL, GUIDES_FILES[1]), str):
        Path("smol").mkdir()
        for pattern in GUIDES_FILES:
            for file in Path(weights).parent.glob(pattern):
                shutil.copy(file, "smol")
    else:
        pytest.skip("the hub is offline, and the model is not cached")
    yield
    shutil.rmtree(tmp_path)  # Over a gigabyte, which pytest would keep.


def test_the_guide_to_models(torch, cached_model):
    scope = run_page("docs/guides/models.md")
    weights, saved = scope["model"].state_dict(), scope["checkpoint"]["optimizer"]["state"]
    assert {own.dtype for own in weights.values()} == {torch.bfloat16}
    assert {own["step"].item() for own in saved.values()} == {2}
    assert round(3 * 2 * scope["model"].num_parameters() / 1e9, 2) == 0.81
    tuned = warppack.torch.load("tuned.wpk", base="smol/model.safetensors")
    assert scope["same_bits"](tuned, weights)


def test_the_page_on_python():
    scope = run_page("docs/python.md")
    assert np.array_equal(scope["patch"], scope["y"][100:164, 200:264])
    assert np.array_equal(scope["rows"], scope["whole"][[499, 3, 3], ::10])
    assert np.array_equal(scope["arrays"]["lat"], scope["x"][:, 0])
    assert np.array_equal(scope["restored"][1], np.arange(9000))


def test_the_page_on_pytorch(torch, tmp_path):
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/ranks", world_size=1, rank=0)
    try:
        scope = run_page("docs/pytorch.md")
    finally:
        torch.distributed.destroy_process_group()
    assert all(own.grad.any() for own in scope["model"].parameters())
    stored = warppack.load("run/distributed.wpk", framework="torch")
    assert torch.equal(stored["model.0.weight"], scope["model"][0].weight)


def test_the_page_on_compressed_weights(torch):
    from transformers import AutoModelForCausalLM, GPT2Config

    config = GPT2Config(n_layer=2, n_embd=192, vocab_size=500, bos_token_id=0, eos_token_id=0)
    AutoModelForCausalLM.from_config(config).save_pretrained("gpt2")
    shell("warppack compress gpt2")
    scope = run_page("docs/compressed-weights.md")
    assert scope["handle"].nbytes < scope["handle"].uncompressed_nbytes
    assert scope["held"].nbytes / scope["held"].uncompressed_nbytes == pytest.approx(0.75, abs=0.03)


def test_the_page_on_differences():
    safetensors = pytest.importorskip("safetensors.numpy")
    first = np.random.default_rng(1).normal(size=(256, 256)).astype("f2")
    safetensors.save_file({"w": first}, "1.safetensors")
    safetensors.save_file({"w": first + np.float16(2e-6)}, "2.safetensors")
    scope = run_page("docs/differences.md")
    assert np.array_equal(scope["replica"], scope["new"])
    with pytest.raises(warppack.DataError):
        warppack.decompress(scope["step"], base=scope["replica"])
    assert 'base: "0.wpk"' in shell("warppack inspect 1.wpk")
    assert Path("again.safetensors").read_bytes() == Path("2.safetensors").read_bytes()
    assert Path("2.safetensors.wpk").stat().st_size < first.nbytes / 20
