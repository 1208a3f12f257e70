"""PyTorch and GGUF files through the program, and any file of tensors out as .safetensors."""

import os
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from torch_models import assert_same, make_model, nn, torch

import warppack
import warppack.torch as wt

gguf = pytest.importorskip("gguf")
safetensors = pytest.importorskip("safetensors")
load_file = pytest.importorskip("safetensors.torch").load_file

FORMATS = [
    pytest.param({}, id="zip"),
    pytest.param({"pickle_protocol": 5}, id="protocol 5"),
    pytest.param({"_use_new_zipfile_serialization": False}, id="legacy"),
]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


def run(line, status=0, given=None, stdin=None):
    program = Path(warppack.__file__).with_name("bin") / "warppack"
    command = [program, *line.split(), "--device", "cpu"]
    done = subprocess.run(command, input=given, stdin=stdin, capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr.decode()


def packed(name):
    """Compresses a file, and checks that it comes back."""
    run(f"compress -f {name}")
    run(f"decompress -f {name}.wpk -o back")
    assert Path("back").read_bytes() == Path(name).read_bytes()
    return f"{name}.wpk"


def as_safetensors(path, options=""):
    run(f"decompress -f {path} -o out.safetensors {options}")
    return {name: own.clone() for name, own in load_file("out.safetensors").items()}


def bits(tensors):
    def flat(own):
        return torch.empty(own.shape, dtype=own.dtype).copy_(own.detach()).reshape(-1)

    return {
        name: (own.dtype, own.shape, flat(own).view(torch.uint8).numpy().tobytes())
        for name, own in tensors.items()
    }


def views():
    flat, grid = torch.randn(5000), torch.randn(60, 70)
    waves = torch.randn(6, 8, dtype=torch.complex64)
    return {
        "rows": grid[20:31],
        "grid": grid,
        "tied": grid,
        "turned": grid.T,
        "column": grid[:, 3],
        "diagonal": grid.diagonal(),
        "wrapping": grid.view(-1)[35:3035].view(30, 100),
        "first": flat[7:1007].view(10, 100),
        "second": flat[2000::3],
        "one": flat[4999],
        "none": flat[:0],
        "fortran": torch.randn(3, 4, 5).permute(2, 1, 0),
        "channels": torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last),
        "expanded": torch.arange(9).expand(4, 9),
        "axes": torch.randn([2] * 10),
        "waves": waves.T,
        "some waves": waves[1:, ::2],
    }


@pytest.mark.parametrize("how", FORMATS)
def test_a_state_dict_loads_with_its_ties(how):
    model, other = make_model(), make_model()
    torch.save(model.state_dict(), "m.bin", **how)
    state = wt.load_state_dict(packed("m.bin"))
    assert_same(state, model.state_dict())
    assert state["3.weight"] is state["0.weight"]
    assert state._metadata == model.state_dict()._metadata
    assert wt.load_model("m.bin.wpk", other) == ([], [])
    assert_same(other.state_dict(), model.state_dict())
    assert bits(as_safetensors("m.bin.wpk")) == bits(state)


@pytest.mark.parametrize("how", FORMATS)
def test_views_keep_their_strides_and_share_memory(how):
    state = views()
    torch.save(state, "v.pt", **how)
    loaded = wt.load_state_dict(packed("v.pt"))
    assert_same(loaded, state)
    assert [own.stride() for own in loaded.values()] == [own.stride() for own in state.values()]
    loaded["grid"][25, 3] = 77
    assert loaded["rows"][5, 3] == loaded["turned"][3, 25] == loaded["column"][25] == 77
    assert bits(as_safetensors("v.pt.wpk")) == bits(state)

    arrays = {name: own.numpy() for name, own in state.items()}
    np.testing.assert_equal(warppack.load("v.pt.wpk"), arrays)
    np.testing.assert_equal(dict(warppack.load_each("v.pt.wpk")), arrays)
    with warppack.open("v.pt.wpk") as file:
        np.testing.assert_equal({name: file[name][...] for name in file}, arrays)
    assert bits(as_safetensors("v.pt.wpk", "--name column")) == bits({"column": state["column"]})


def test_views_are_copied_for_a_framework_without_strides():
    pytest.importorskip("jax")
    state = views()
    torch.save(state, "v.pt")
    loaded = warppack.load(packed("v.pt"), ["grid", "column", "channels"], framework="jax")
    for name, own in loaded.items():
        np.testing.assert_array_equal(own, state[name].numpy())


def test_a_model_is_filled_from_one_flat_storage():
    model, flat = nn.Linear(30, 20), torch.randn(700)
    state = {"weight": flat[3:603].view(20, 30), "bias": flat[650:670]}
    torch.save(state, "m.pt")
    wt.load_model(packed("m.pt"), model)
    assert_same(model.state_dict(), state)


def test_a_small_view_reads_little_of_its_storage():
    flat = torch.randn(1 << 21)
    torch.save({"a": flat[:100], "b": flat[100:]}, "m.pt")
    with warppack.open(packed("m.pt")) as file:
        np.testing.assert_array_equal(file["a"][:], flat[:100])
        assert file.bytes_read < flat.nbytes / 20


def test_views_larger_than_the_programs_buffers_are_written_in_order():
    flat = torch.arange(18_000_001, dtype=torch.int32)
    state = {"turned": flat[1:].view(4000, 4500).T, "wide": flat[1:].view(1, 2, -1)}
    torch.save(state, "m.pt")
    run("compress m.pt --fast")
    run("decompress m.pt.wpk -o m.safetensors")
    for name, own in load_file("m.safetensors").items():
        assert torch.equal(own, state[name])


def test_every_dtype_loads():
    names = "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 half bfloat16 float double"
    names += " complex64 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e8m0fnu"
    state = {name: torch.arange(1, 4).to(getattr(torch, name)) for name in names.split()}
    shared = torch.arange(64, dtype=torch.uint8)
    state |= {"narrow": shared.view(torch.uint16)[3:9], "wide": shared.view(torch.uint32)[5::2]}
    torch.save(state, "m.pt")
    assert bits(wt.load_state_dict(packed("m.pt"))) == bits(state)
    assert bits(as_safetensors("m.pt.wpk")) == bits(state)


def training_state():
    model = nn.Linear(8, 4)
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.randn(8)).sum().backward()
    optimizer.step()
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": 7}


def test_nested_keys_are_joined_and_no_tensor_is_lost():
    state = training_state()
    state |= {"list": [1.5, (torch.ones(2), "text")], "model.bias": nn.Parameter(torch.ones(3))}
    state["itself"] = state
    torch.save(state, "t.pt")
    loaded = warppack.load(packed("t.pt"), framework="torch")
    moments = [f"{i}.{own}" for i in "01" for own in ("step", "exp_avg", "exp_avg_sq")]
    assert list(loaded) == [
        *("model.weight", "model.bias"),
        *(f"optimizer.state.{own}" for own in moments),
        *("list.1.0", "model.bias#2"),
    ]
    assert torch.equal(
        loaded["optimizer.state.1.exp_avg"], state["optimizer"]["state"][1]["exp_avg"]
    )


@pytest.mark.parametrize("how", [FORMATS[0], FORMATS[2]])
def test_the_whole_state_loads_as_torch_gives_it(how):
    state = training_state() | {"views": views(), "large": torch.randn(900, 700).bfloat16()}
    torch.save(state, "t.pt", **how)
    loaded = warppack.torch.load(packed("t.pt"))
    assert loaded["optimizer"].pop("param_groups") == state["optimizer"].pop("param_groups")
    torch.testing.assert_close(loaded, state, rtol=0, atol=0)


@pytest.mark.parametrize("how", [FORMATS[0], FORMATS[2]])
def test_damage_costs_only_its_own_tensor(how):
    state = {"a": torch.randn(300), "large": torch.randn(900, 700), "z": torch.randn(300)}
    torch.save(state, "m.pt", **how)
    with Path(packed("m.pt")).open("r+b") as file:
        file.seek(1 << 20)
        file.write(bytes(100))
    assert list(warppack.load("m.pt.wpk", ["a", "z"])) == ["a", "z"]
    with pytest.raises(warppack.DataError, match="large"):
        wt.load_state_dict("m.pt.wpk")
    with pytest.raises(warppack.DataError, match="large"):
        warppack.torch.load("m.pt.wpk")
    assert "nothing was written" in run("decompress m.pt.wpk -o m.safetensors", 1)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


def test_no_code_from_the_file_runs():
    torch.save({"w": torch.ones(3), "trap": MakesAFolder()}, "m.pt")
    assert list(warppack.load(packed("m.pt"))) == ["w"]
    with pytest.raises(warppack.UsageError, match="weights_only"):
        warppack.torch.load("m.pt.wpk")
    assert not Path("made").exists()


@pytest.mark.parametrize("how", FORMATS)
def test_a_pickled_module_gives_its_state_dict(how):
    model = make_model().append(nn.LSTM(3, 4))
    model.register_buffer("cache", torch.ones(4), persistent=False)
    torch.save(model, "m.pt", **how)
    assert_same(wt.load_state_dict(packed("m.pt")), model.state_dict())


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torchscript_gives_its_weights():
    model = torch.jit.script(nn.Sequential(nn.Linear(30, 40), nn.Linear(40, 5))).eval()
    model.save("m.pt")
    assert_same(wt.load_state_dict(packed("m.pt")), model.state_dict())
    torch.jit.freeze(model).save("m.pt")
    constants = warppack.load(packed("m.pt"))
    assert sorted(own.size for own in constants.values()) == [5, 40, 200, 1200]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: torch.eye(3).to_sparse(), "is sparse"),
        (lambda: torch.ones(3, dtype=torch.complex64).conj(), "conjugated"),
        (lambda: torch.ones(3, device="meta"), "meta_tensor"),
    ],
)
def test_a_tensor_that_is_no_plain_array_is_an_error(make, why):
    torch.save({"w": torch.ones(3), "odd": make()}, "m.pt")
    for load in (warppack.load, wt.load_state_dict):
        with pytest.raises(warppack.UsageError, match=f'"odd".*{why}'):
            load(packed("m.pt"))
    assert warppack.load("m.pt.wpk", "w")["w"].tolist() == [1, 1, 1]
    assert why in run("decompress m.pt.wpk -o m.safetensors", 2)


def repack(name, compression):
    with zipfile.ZipFile(name) as source:
        members = {own: source.read(own) for own in reversed(source.namelist())}
    with zipfile.ZipFile(name, "w", compression) as target:
        target.comment = b"packed anew"
        for own, contents in members.items():
            target.writestr(own, contents)


def test_zip64_in_any_order_is_read(monkeypatch):
    state = views()
    torch.save(state, "m.pt")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    repack("m.pt", zipfile.ZIP_STORED)
    assert_same(wt.load_state_dict(packed("m.pt")), state)


def test_a_deflated_archive_comes_back_but_gives_no_byte_tensor():
    torch.save(views(), "m.pt")
    repack("m.pt", zipfile.ZIP_DEFLATED)
    assert "plain bytes, since its members are compressed" in run("compress m.pt")
    for load in (warppack.load, warppack.open, wt.load_state_dict):
        with pytest.raises(warppack.DataError, match="members are compressed"):
            load(packed("m.pt"))
    assert "members are compressed" in run("decompress m.pt.wpk -o m.safetensors", 1)


def test_another_zip_stays_plain_bytes():
    np.savez("a.npz", x=np.ones(9))
    assert warppack.load(packed("a.npz"))["a"].tobytes() == Path("a.npz").read_bytes()


def test_a_model_that_was_taken_as_bytes_is_no_state_dict():
    torch.save(views(), "m.bin")
    run("compress m.bin --dtype u8")
    with pytest.raises(warppack.UsageError, match="compress it again"):
        wt.load_state_dict("m.bin.wpk")
    assert "compress it again" in run("decompress m.bin.wpk -o m.safetensors", 2)
    assert warppack.load("m.bin.wpk")["m"].tobytes() == Path("m.bin").read_bytes()


@pytest.mark.parametrize("kept", [None, -500])
def test_a_pipe_gives_what_a_file_does(kept):
    torch.save(views(), "m.pt")
    contents = Path("m.pt").read_bytes()[:kept]
    Path("m.pt").write_bytes(contents)
    run("compress - -o piped.wpk", given=contents)
    assert Path("piped.wpk").read_bytes() == Path(packed("m.pt")).read_bytes()
    assert sorted(map(str, Path().iterdir())) == ["back", "m.pt", "m.pt.wpk", "piped.wpk"]


def test_a_bound_applies_to_the_floats():
    state = {"w": torch.randn(200, 200), "i": torch.arange(900)}
    torch.save(state, "m.pt")
    run("compress m.pt --abs 0.01")
    run("decompress m.pt.wpk -o back.pt")
    back = torch.load("back.pt")
    assert 0 < (back["w"] - state["w"]).abs().max() <= 0.01
    assert torch.equal(back["i"], state["i"])


def write_gguf(tensors, quantized=None):
    writer = gguf.GGUFWriter("m.gguf", "llama")
    writer.add_custom_alignment(256)
    writer.add_token_list([f"token {i}" for i in range(50_000)])
    writer.add_array("nested", [[1, 2], [3]])
    for name, own in tensors.items():
        writer.add_tensor(name, own, raw_dtype=(quantized or {}).get(name))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_gguf_gives_its_tensors():
    values = np.random.default_rng(0).normal(size=(3, 5, 7)) * 9
    tensors = {code: values.astype(code) for code in ("i1", "f2", "f4", "f8", "i2", "i4", "i8")}
    write_gguf(tensors)
    state = {name: torch.from_numpy(own) for name, own in tensors.items()}
    assert_same(wt.load_state_dict(packed("m.gguf")), state)
    assert bits(as_safetensors("m.gguf.wpk")) == bits(state)


def test_quantised_gguf_tensors_are_bytes_and_no_safetensors():
    sizes = {kind: own for kind, own in gguf.GGML_QUANT_SIZES.items() if own[0] > 1}
    random = np.random.default_rng(0)
    tensors = {
        kind.name: random.integers(0, 256, (3, 2 * own[1]), "u1") for kind, own in sizes.items()
    }
    write_gguf(tensors, {kind.name: kind for kind in sizes})
    loaded = warppack.load(packed("m.gguf"))
    assert list(loaded) == list(tensors)
    for name, own in tensors.items():
        if loaded[name].ndim == 1:  # A type that the program does not know keeps its padding.
            loaded[name] = loaded[name][: own.size].reshape(own.shape)
    np.testing.assert_equal(loaded, tensors)
    assert warppack.load("m.gguf.wpk", "Q4_K")["Q4_K"].shape == (3, 288)
    assert "is quantised as Q4_0" in run("decompress m.gguf.wpk -o m.safetensors", 2)
    assert "Q4_K" in run("decompress m.gguf.wpk -o m.safetensors --name Q4_K", 2)


@pytest.mark.parametrize("dtype", [">f4", "<c8", ">c8", ">i2"])
@pytest.mark.parametrize("order", "CF")
def test_an_npy_file_of_any_order_becomes_safetensors(dtype, order):
    values = np.arange(2 * 30 * 7).reshape(2, 30, 7).astype(dtype, order=order)
    np.save("x.npy", values)
    np.testing.assert_array_equal(as_safetensors(packed("x.npy"))["x"], values)


def test_saved_arrays_become_aligned_safetensors_with_their_metadata():
    arrays = {"odd": np.ones(3, "u1"), "wide": np.ones(2, "f8")}
    warppack.save("a.wpk", arrays, metadata={"units": "K", "step": 3})
    with Path("a.wpk").open("rb") as redirected:
        run("decompress - -o a.safetensors", stdin=redirected)
    with safetensors.safe_open("a.safetensors", "pt") as file:
        assert file.metadata() == {"format": "pt", "units": "K", "step": "3"}
        assert file.get_tensor("wide").data_ptr() % 8 == 0
    np.testing.assert_equal({n: own.numpy() for n, own in as_safetensors("a.wpk").items()}, arrays)


def test_a_sharded_checkpoint_becomes_one_safetensors_file():
    state = make_model().state_dict()
    wt.save_state_dict("m.wpk", state, max_shard_bytes=2000)
    assert bits(as_safetensors("m.wpk")) == bits(state)
    assert list(as_safetensors("m.wpk", "--name 3.weight")) == ["3.weight"]
    assert "not removed" in run("decompress m.wpk -o kept.safetensors --rm", 1)

    shard = min(Path().glob("m.*-of-*.wpk"))
    warppack.save(shard, {name: own + 1 for name, own in warppack.load(shard).items()})
    assert "not the one that was saved" in run("decompress m.wpk -o m.safetensors", 1)
    shard.unlink()
    assert "is missing" in run("decompress m.wpk -o m.safetensors", 1)
    assert not Path("m.safetensors").exists()


def test_transformers_loads_a_converted_bin():
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(n_layer=1, n_embd=16, n_head=2, vocab_size=50, n_positions=8)
    model = transformers.GPT2LMHeadModel(config)
    config.save_pretrained("model")
    torch.save(model.state_dict(), "m.bin")
    run(f"decompress {packed('m.bin')} -o model/model.safetensors")
    loaded = transformers.GPT2LMHeadModel.from_pretrained("model")
    assert_same(loaded.state_dict(), model.state_dict())
