"""`from_pretrained` of a compressed folder, against transformers' own of the plain one."""

import json
import shutil
import weakref
from pathlib import Path

import pytest
from folders import contents, flip_a_bit, run

import warppack

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

import safetensors.torch  # noqa: E402

from warppack.torch import _pending, from_pretrained  # noqa: E402

CAUSAL = transformers.AutoModelForCausalLM
SMALL = {
    "vocab_size": 200,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 12,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def llama(**settings):
    model = CAUSAL.from_config(transformers.LlamaConfig(**SMALL, **settings))
    model.generation_config.update(do_sample=True, temperature=0.25)
    return model


def compress(plain="plain"):
    run("compress", plain, "-o", "packed")


def edit_json(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def tensors_of(model):
    parameters = model.named_parameters(remove_duplicate=False)
    return dict([*parameters, *model.named_buffers(remove_duplicate=False)])


def description(model, folder):
    """All but the values."""
    tensors, first_names = tensors_of(model), {}
    return {
        "class": type(model).__name__,
        "tensors": {
            name: (own.dtype, own.shape, own.device, own.requires_grad)
            for name, own in tensors.items()
        },
        "ties": {name: first_names.setdefault(id(own), name) for name, own in tensors.items()},
        "training": [own.training for own in model.modules()],
        "paths": [getattr(own, "name_or_path", "") == folder for own in model.modules()],
        "config": str(model.config.to_dict()).replace(repr(folder), "FOLDER"),
        "attention": model.config._attn_implementation,
        "generation": vars(getattr(model, "generation_config", object)),
    }


def assert_loads_alike(cls, plain="plain", device="cpu", **options):
    options["output_loading_info"] = True
    torch.manual_seed(0)
    theirs, their_info = cls.from_pretrained(plain, **options)
    random_state = torch.get_rng_state()
    torch.manual_seed(0)
    ours, our_info = from_pretrained(cls, "packed", device=device, **options)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert our_info == their_info
    assert description(ours, "packed") == description(theirs.to(device), plain)
    expected = tensors_of(theirs)
    for name, tensor in tensors_of(ours).items():
        assert torch.equal(*(own.reshape(-1).view(torch.uint8) for own in (tensor, expected[name])))
    return ours, our_info


@pytest.mark.parametrize(
    ("name", "cls"),
    [
        ("HuggingFaceTB/SmolLM2-135M-Instruct", CAUSAL),
        ("distilbert/distilgpt2", CAUSAL),
        ("openai/whisper-tiny", transformers.AutoModelForSpeechSeq2Seq),
    ],
)
def test_published_models(name, cls):
    from huggingface_hub import snapshot_download

    try:
        plain = snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    except OSError as cause:
        pytest.skip(f"cannot download {name}: {cause}")
    compress(plain)
    assert Path("packed/model.safetensors.wpk").exists()
    assert_loads_alike(cls, plain)
    assert_loads_alike(transformers.AutoModel, plain, dtype=torch.float16)
    run("decompress", "packed", "-o", "back")
    assert contents("back") == {
        file: Path(plain, file).read_bytes() if Path(plain, file).is_file() else None
        for file in contents(plain)
    }


@pytest.mark.parametrize("dtype", [None, "auto", torch.bfloat16, "float64"])
def test_shards_and_ties(dtype, device):
    llama(tie_word_embeddings=True).save_pretrained("plain", max_shard_size="100KB")
    compress()
    assert len(list(Path("packed").glob("*.safetensors.wpk"))) > 2
    model, _ = assert_loads_alike(CAUSAL, device=device, dtype=dtype)
    assert model.lm_head.weight is model.model.embed_tokens.weight
    assert model.generation_config.temperature == 0.25


@pytest.mark.parametrize("is_threaded", [True, False])
def test_experts_are_fused(is_threaded, device, monkeypatch):
    monkeypatch.setenv("HF_DEACTIVATE_ASYNC_LOAD", str(int(not is_threaded)))
    config = transformers.MixtralConfig(**SMALL | {"num_hidden_layers": 2}, num_local_experts=12)
    CAUSAL.from_config(config).save_pretrained("plain")
    compress()
    model, _ = assert_loads_alike(CAUSAL, device=device)
    assert warppack.load("packed/model.safetensors.wpk").keys() != model.state_dict().keys()


def test_a_device_map(device):
    pytest.importorskip("accelerate")
    llama().save_pretrained("plain")
    compress()
    placed = {"model": device, "lm_head": "cpu"}
    ours = from_pretrained(CAUSAL, "packed", device_map=placed)
    theirs = CAUSAL.from_pretrained("plain", device_map=placed)
    assert description(ours, "packed") == description(theirs, "plain")
    assert torch.equal(*(own(torch.tensor([[1, 2, 3]])).logits for own in (ours, theirs)))


def test_modules_that_stay_in_float32():
    config = transformers.T5Config(vocab_size=99, d_model=16, d_kv=4, d_ff=32, num_layers=1)
    transformers.T5ForConditionalGeneration(config).save_pretrained("plain")
    compress()
    model, _ = assert_loads_alike(transformers.T5ForConditionalGeneration, dtype=torch.float16)
    assert {own.dtype for own in model.parameters()} == {torch.float16, torch.float32}


@pytest.mark.parametrize("in_index", [{}, {"dtype": "float64"}])
def test_the_dtype_that_no_configuration_gives(in_index):
    model = llama()
    model.lm_head.half()
    model.save_pretrained("plain", max_shard_size="300KB")
    edit_json("plain/config.json", dtype=None)
    edit_json("plain/model.safetensors.index.json", metadata=in_index)
    compress()
    assert_loads_alike(CAUSAL)


def test_missing_and_unexpected_weights(device):
    llama().save_pretrained("plain")
    compress()
    cls = transformers.AutoModelForSequenceClassification
    _, info = assert_loads_alike(cls, device=device, num_labels=3)
    assert (info["missing_keys"], info["unexpected_keys"]) == ({"score.weight"}, {"lm_head.weight"})


@pytest.mark.parametrize("cls", [CAUSAL, transformers.LlamaForCausalLM])
def test_options(cls):
    llama().save_pretrained("plain/text")
    llama().save_pretrained("other", variant="new", max_shard_size="300KB")
    shutil.copytree("other", "plain/text", dirs_exist_ok=True)
    compress()
    for options in (
        {"variant": "new", "local_files_only": True},
        {"attn_implementation": "eager", "use_cache": False, "torch_dtype": torch.float16},
        {"config": transformers.LlamaConfig(**SMALL, rms_norm_eps=0.5)},
        {"generation_config": transformers.GenerationConfig(max_length=7)},
        {"vocab_size": 300, "ignore_mismatched_sizes": True},
    ):
        assert_loads_alike(cls, subfolder="text", **options)


@pytest.mark.parametrize("cls", [CAUSAL, transformers.AutoModelForImageTextToText])
def test_a_model_of_several_parts(cls):
    config = transformers.Qwen3_5Config(
        text_config=SMALL | {"num_hidden_layers": 4, "head_dim": 8},
        vision_config={"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2},
    )
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained("plain")
    compress()
    assert_loads_alike(cls)


def test_pickled_weights():
    model = llama(tie_word_embeddings=True)
    model.config.save_pretrained("plain")
    torch.save(model.state_dict(), "plain/pytorch_model.bin")
    compress()
    assert_loads_alike(CAUSAL)


def test_a_shard_that_was_copied(device):
    llama().save_pretrained("plain", max_shard_size="300KB")
    Path(f"{min(Path('plain').glob('*.safetensors'))}.wpk").write_text("other weights")
    compress()
    assert_loads_alike(CAUSAL, device=device)


def test_a_folders_own_code(tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    llama().save_pretrained("plain")
    Path("plain/own.py").write_text(
        "from transformers import LlamaForCausalLM\nclass Own(LlamaForCausalLM): pass\n"
    )
    edit_json("plain/config.json", auto_map={"AutoModelForCausalLM": "own.Own"})
    compress()
    assert type(from_pretrained(CAUSAL, "packed")) is transformers.LlamaForCausalLM
    monkeypatch.setattr(CAUSAL, "register", lambda *_, **__: None)  # It would outlast the test.
    assert type(assert_loads_alike(CAUSAL, trust_remote_code=True)[0]).__name__ == "Own"


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_there_is_no_second_copy(dtype, device, monkeypatch):
    llama().save_pretrained("plain")
    compress()
    decode, storages, alive = _pending.decoded, [], []

    def watched(*arguments):
        tensors = decode(*arguments)
        storages.extend(weakref.ref(own.untyped_storage()) for own in tensors.values())
        alive.append(sum(own.nbytes() for ref in storages if (own := ref()) is not None))
        return tensors

    monkeypatch.setattr(_pending, "decoded", watched)
    parameters = list(from_pretrained(CAUSAL, "packed", device=device, dtype=dtype).parameters())
    assert len(alive) < len(parameters) / 3
    if dtype == torch.float32:
        decoded = {own.data_ptr() for ref in storages if (own := ref()) is not None}
        assert decoded == {own.data_ptr() for own in parameters}
    else:
        assert max(alive) < Path("plain/model.safetensors").stat().st_size / 3
        assert not any(ref() for ref in storages)


def test_progress():
    llama().save_pretrained("plain")
    compress()
    calls = []
    from_pretrained(CAUSAL, "packed", progress=lambda *told: calls.append(told))
    size = sum(
        own.nbytes for own in safetensors.torch.load_file("plain/model.safetensors").values()
    )
    assert (calls[0], calls[-1]) == ((0, size), (size, size))
    assert len(calls) > 2
    assert calls == sorted(calls)


def test_faults():
    llama().save_pretrained("plain", max_shard_size="300KB")
    compress()
    shard = max(Path("packed").glob("*.wpk"), key=lambda own: own.stat().st_size)
    with pytest.raises(FileNotFoundError, match="No such folder"):
        from_pretrained(CAUSAL, "someone/model")
    with pytest.raises(FileNotFoundError, match=r"model\.fp16\.safetensors"):
        from_pretrained(CAUSAL, "packed", variant="fp16")
    with pytest.raises(warppack.UsageError, match="gguf_file"):
        from_pretrained(CAUSAL, "packed", gguf_file="model.gguf")
    flip_a_bit(shard)
    with pytest.raises(warppack.DataError, match=shard.name):
        from_pretrained(CAUSAL, "packed")
    shard.unlink()
    with pytest.raises(FileNotFoundError, match=shard.name):
        from_pretrained(CAUSAL, "packed")
    for names in ({"w": "../plain/w.safetensors"}, []):
        edit_json("packed/model.safetensors.index.json", weight_map=names)
        with pytest.raises(warppack.DataError, match="packed"):
            from_pretrained(CAUSAL, "packed")
