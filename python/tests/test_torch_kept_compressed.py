"""`from_pretrained(keep_compressed=True)`, against loading first and compressing afterwards."""

import gc
import os
import threading
import weakref
from pathlib import Path

import pytest
from folders import flip_a_bit, run

import warppack

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from warppack.torch import _arriving, _pending, compress_weights, from_pretrained  # noqa: E402
from warppack.torch._weights import CompressedTensor, frames  # noqa: E402

CAUSAL = transformers.AutoModelForCausalLM
SIZES = {
    "vocab_size": 300,
    "hidden_size": 512,
    "intermediate_size": 512,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
TOKENS = torch.tensor([[1, 5, 7, 299]])


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(config=None, folder="plain", **settings):
    config = config or transformers.LlamaConfig(**SIZES | settings)
    model = CAUSAL.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder, max_shard_size=3_000_000)
    return model


def compress(plain="plain", *options):
    run("compress", plain, "-o", "packed", *options)


def compressed_names(model):
    return {name for name, own in model.named_parameters() if isinstance(own, CompressedTensor)}


def ties_of(model):
    first_names = {}
    named = model.named_parameters(remove_duplicate=False)
    return {name: first_names.setdefault(id(own), name) for name, own in named}


@torch.no_grad()
def logits_of(model):
    tokens = TOKENS.to(model.device)
    if model.main_input_name == "input_ids":
        return model(tokens).logits
    sound = torch.linspace(-1, 1, 80 * 3000, device=model.device).view(1, 80, 3000)
    return model(sound, decoder_input_ids=tokens).logits


def assert_loads_alike(cls=CAUSAL, plain="plain", *, device="cpu", fused=False, base=None, **rest):
    torch.manual_seed(0)
    theirs = cls.from_pretrained(plain, **rest).to(device)
    torch.manual_seed(0)
    ours = from_pretrained(
        cls, "packed", device=device, base=base, keep_compressed=True, fused=fused, **rest
    )
    assert ties_of(ours) == ties_of(theirs)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    expected = logits_of(theirs)
    their_held = compress_weights(theirs, fused=fused)
    assert torch.equal(logits_of(ours), logits_of(theirs) if fused else expected)
    assert compressed_names(ours) == compressed_names(theirs) != set()
    assert compress_weights(ours, fused=fused).nbytes == their_held.nbytes
    return ours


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
    held = compress_weights(assert_loads_alike(cls, plain))
    assert held.nbytes < held.uncompressed_nbytes


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("dtype", [None, torch.float16, torch.float32])
def test_shards_ties_and_dtypes(dtype, is_tied, fused, device):
    save(tie_word_embeddings=is_tied)
    compress()
    assert_loads_alike(device=device, dtype=dtype, fused=fused)


def test_experts_that_the_loader_merges(device):
    sizes = SIZES | {"intermediate_size": 128, "num_key_value_heads": 2}
    save(transformers.MixtralConfig(**sizes, num_local_experts=4))
    compress()
    assert any("experts" in name for name in compressed_names(assert_loads_alike(device=device)))


def test_weights_that_are_missing_or_of_another_size(device):
    save()
    compress()
    cls = transformers.AutoModelForTokenClassification
    assert_loads_alike(cls, device=device, num_labels=200)
    assert_loads_alike(device=device, vocab_size=400, ignore_mismatched_sizes=True)


def test_pickled_weights_with_both_ends_of_a_tie():
    model = save(folder="unused", tie_word_embeddings=True)
    model.config.save_pretrained("plain")
    torch.save(model.state_dict(), "plain/pytorch_model.bin")
    compress()
    assert_loads_alike()


def test_a_shard_that_was_copied(device):
    save()
    Path(f"{min(Path('plain').glob('*.safetensors'))}.wpk").write_text("other weights")
    compress()
    assert_loads_alike(device=device)


def test_a_difference_from_a_base(device):
    model = save(folder="old")
    model.lm_head.weight.data[::7] *= 2
    model.save_pretrained("plain", max_shard_size=3_000_000)
    compress("plain", "--base", "old")
    assert_loads_alike(device=device, base="old")


def test_the_model_can_be_restored():
    original = save()
    compress()
    model, _ = from_pretrained(CAUSAL, "packed", keep_compressed=True, output_loading_info=True)
    compress_weights(model).restore()
    assert not compressed_names(model)
    torch.testing.assert_close(model.state_dict(), original.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("fused", [False, True])
def test_few_weights_are_plain_at_once(fused, device, monkeypatch):
    size = 2 * save(num_hidden_layers=8).num_parameters()
    compress()
    decode, storages, alive = _pending.decoded, [], []

    def watched(*arguments):
        tensors = decode(*arguments)
        storages.extend(weakref.ref(own.untyped_storage()) for own in tensors.values())
        alive.append(sum(own.nbytes() for ref in storages if (own := ref()) is not None))
        return tensors

    monkeypatch.setattr(_pending, "decoded", watched)
    from_pretrained(CAUSAL, "packed", device=device, keep_compressed=True, fused=fused)
    assert max(alive) < size / 10


@pytest.mark.parametrize("fused", [False, True])
def test_a_tied_embedding_is_compressed_once(fused, monkeypatch):
    save(tie_word_embeddings=True, vocab_size=320)
    compress()
    encode, tried = frames.encode, []

    def watched(values, coding):
        tried.append((values.shape, bool(coding.packed_bits)))
        return encode(values, coding)

    monkeypatch.setattr(frames, "encode", watched)
    model = from_pretrained(CAUSAL, "packed", keep_compressed=True, fused=fused)
    assert [packs for shape, packs in tried if shape == model.lm_head.weight.shape] == [fused]


def test_the_gpu_never_gives_out_the_plain_size(gpu):
    with torch.device(gpu):
        model = save(hidden_size=2048, intermediate_size=4096, num_hidden_layers=12)
    size = 2 * model.num_parameters()
    compress()
    del model
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_reserved()
    from_pretrained(CAUSAL, "packed", device_map=gpu, keep_compressed=True)
    assert torch.cuda.max_memory_reserved() - before < 0.9 * size


def test_a_device_map_of_one_device(device):
    save()
    compress()
    for placed in (device, torch.device(device), {"model": device, "lm_head": device}):
        model = from_pretrained(CAUSAL, "packed", device_map=placed, keep_compressed=True)
        assert {own.device.type for own in model.parameters()} == {torch.device(device).type}
        assert compressed_names(model)


def test_what_cannot_work_is_refused():
    model = save()
    compress()
    with pytest.raises(warppack.UsageError, match="keep_compressed=True"):
        from_pretrained(CAUSAL, "packed", fused=True)
    for placed in ("auto", {"model": 0, "lm_head": "cpu"}, {"": "disk"}, {}):
        with pytest.raises(warppack.UsageError, match="one CPU or GPU"):
            from_pretrained(CAUSAL, "packed", device_map=placed, keep_compressed=True)
    quantization = {"quant_method": "fp8"}
    model.config.quantization_config = quantization
    for options in ({"quantization_config": quantization}, {"config": model.config}):
        with pytest.raises(warppack.UsageError, match="quantization_config"):
            from_pretrained(CAUSAL, "packed", keep_compressed=True, **options)


def loaded_layer():
    """As transformers' loader leaves it."""
    layer, weight = torch.nn.Linear(256, 256), torch.nn.Parameter(torch.randn(256, 256))
    weight._is_hf_initialized = True
    layer.weight = weight
    return layer


def test_another_threads_modules_stay_plain():
    layers = []
    with _arriving.compressing_on_arrival(10**6, None, fused=False):
        layers.append(loaded_layer())
        other = threading.Thread(target=lambda: layers.append(loaded_layer()))
        other.start()
        other.join()
    assert [compressed_names(own) for own in layers] == [{"weight"}, set()]


@pytest.mark.parametrize("setting", [None, "0"])
def test_damage_raises_and_leaves_the_process_as_it_was(setting, monkeypatch):
    monkeypatch.delenv(_arriving.READS_IN_TURN, raising=False)
    if setting is not None:
        monkeypatch.setenv(_arriving.READS_IN_TURN, setting)
    save()
    compress()
    shard = max(Path("packed").glob("*.wpk"))
    flip_a_bit(shard)
    with pytest.raises(warppack.DataError, match=shard.name):
        from_pretrained(CAUSAL, "packed", keep_compressed=True)
    assert os.environ.get(_arriving.READS_IN_TURN) == setting
    assert not compressed_names(loaded_layer())
