import shutil
import subprocess
import sys

import pytest

import warppack

torch = pytest.importorskip("torch")
pytest.importorskip("warppack.torch")
nn = torch.nn


def make_model(device="cpu", *, tied=True):
    model = nn.Sequential(
        nn.Embedding(500, 64), nn.BatchNorm1d(64), nn.Conv2d(4, 8, 3), nn.Linear(64, 500)
    )
    model.register_buffer("none", torch.empty(0, 3))
    model.register_buffer("mask", torch.rand(40, 40) > 0.5)
    model.to(device, torch.bfloat16, memory_format=torch.channels_last)
    if tied:
        model[3].weight = model[0].weight
    return model


def assert_same(ours, theirs):
    assert list(ours) == list(theirs)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


@pytest.mark.parametrize("max_shard_bytes", [None, 2000])
def test_a_state_dict_comes_back_tied(tmp_path, device, max_shard_bytes):
    state = make_model(device).state_dict()
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=max_shard_bytes)
    files = list(tmp_path.iterdir())
    assert (len(files) > 3) == bool(max_shard_bytes)
    assert sum(file.stat().st_size for file in files) < state["0.weight"].nbytes
    loaded = warppack.torch.load_state_dict(tmp_path / "m.wpk", device=device)
    assert_same(loaded, state)
    assert loaded["0.weight"] is loaded["3.weight"]


@pytest.mark.parametrize("tied", [True, False])
def test_a_model_is_filled_in_place(tmp_path, device, tied):
    state = make_model(device).state_dict()
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=2000)
    model = make_model(device, tied=tied)
    model[1].float()
    address = model[0].weight.data_ptr()
    assert warppack.torch.load_model(tmp_path / "m.wpk", model) == ([], [])
    assert model[0].weight.data_ptr() == address
    assert_same(model.bfloat16().state_dict(), state)


def test_a_model_that_does_not_fit_is_left_alone(tmp_path):
    path, model = tmp_path / "m.wpk", make_model()
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    state = make_model().state_dict()
    for change, message in [({"3.bias": torch.ones(3)}, "3.bias"), ({"x": torch.ones(1)}, "'x'")]:
        warppack.torch.save_state_dict(path, state | change)
        with pytest.raises(warppack.UsageError, match=message):
            warppack.torch.load_model(path, model)
        assert_same(model.state_dict(), before)
    del state["3.weight"], state["mask"]
    warppack.torch.save_state_dict(path, state)
    assert warppack.torch.load_model(path, model, strict=False) == (["mask"], [])
    assert torch.equal(model[3].weight, state["0.weight"])


def test_saving_again_replaces_shards_only_when_it_succeeds(tmp_path):
    path, state = tmp_path / "m.wpk", make_model().state_dict()
    warppack.torch.save_state_dict(path, state, max_shard_bytes=2000)
    files = set(tmp_path.iterdir())
    for bad in (torch.ones(3, dtype=torch.complex64), torch.ones(3, device="meta"), 5):
        with pytest.raises(warppack.UsageError):
            warppack.torch.save_state_dict(path, state | {"bad": bad}, max_shard_bytes=2000)
    assert set(tmp_path.iterdir()) == files
    shutil.copy(path, tmp_path / "copy.wpk")
    warppack.torch.save_state_dict(tmp_path / "copy.wpk", {})
    assert_same(warppack.torch.load_state_dict(path), state)
    warppack.torch.save_state_dict(path, state)
    assert {file.name for file in tmp_path.iterdir()} == {"m.wpk", "copy.wpk"}


def test_a_lost_shard_is_named(tmp_path):
    state = make_model().state_dict()
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=2000)
    next(tmp_path.glob("*.2-of-*")).unlink()
    with pytest.raises(warppack.FileError, match="2-of-"):
        warppack.torch.load_state_dict(tmp_path / "m.wpk")


def test_what_the_program_made_of_safetensors(tmp_path, device):
    safetensors = pytest.importorskip("safetensors.torch")
    source, model = (nn.Linear(90, 70, device=device) for _ in range(2))
    safetensors.save_model(source, tmp_path / "m")
    subprocess.run([sys.executable, "-m", "warppack", "compress", "-q", tmp_path / "m"], check=True)
    warppack.torch.load_model(tmp_path / "m.wpk", model)
    assert_same(model.state_dict(), source.state_dict())
