"""Saving, loading and copying a model whose weights are compressed."""

import copy
import io
import pickle

import pytest
from torch_weights import (
    assert_same_weights,
    both_ways,
    compress_weights,
    is_compressed,
    language,
    layers,
    nn,
    torch,
    with_plain_twin,
)

import warppack


def through_torch_save(value, **options):
    file = io.BytesIO()
    torch.save(value, file)
    file.seek(0)
    return torch.load(file, **options)


def assert_plain_and_tied(state, plain):
    assert {type(own) for own in state.values()} == {torch.Tensor}
    assert state["head.weight"].data_ptr() == state["words.weight"].data_ptr()
    torch.testing.assert_close(dict(state), dict(plain.state_dict()), rtol=0, atol=0)


@both_ways
def test_the_state_is_saved_as_plain_tensors_with_its_ties(device, fused, tmp_path):
    model, _ = language(device)
    plain = with_plain_twin(model, fused=fused)
    state = model.state_dict()
    for save in (warppack.torch.save, lambda own, path: warppack.torch.save_state_dict(path, own)):
        save(state, tmp_path / "state.wpk")
        assert_plain_and_tied(warppack.torch.load(tmp_path / "state.wpk", device=device), plain)
    assert "values" not in vars(state["head.weight"].plain_copy)
    assert_plain_and_tied(through_torch_save(state, weights_only=True), plain)
    assert_plain_and_tied(through_torch_save(copy.deepcopy(state), weights_only=True), plain)


def test_the_state_follows_its_model():
    model = layers()
    compress_weights(model)
    state = model.state_dict()
    assert through_torch_save(state)["0.weight"].any()
    nn.init.zeros_(model[0].weight)
    assert not through_torch_save(state)["0.weight"].any()


def test_parameters_are_saved_as_plain_ones(tmp_path):
    model = layers()
    plain = with_plain_twin(model)
    warppack.torch.save(list(model.parameters()), tmp_path / "list.wpk")
    first, *_ = warppack.torch.load(tmp_path / "list.wpk")
    assert (type(first), vars(first), first.requires_grad) == (nn.Parameter, {}, True)
    assert torch.equal(first, plain[0].weight)


@both_ways
def test_a_checkpoint_loads_into_compressed_weights(device, fused, tmp_path):
    (model, _), other = language(device), language(device)[0]
    compress_weights(model, fused=fused)
    for own in other.parameters():
        nn.init.normal_(own)
    warppack.torch.save_state_dict(tmp_path / "tied.wpk", other.state_dict())
    warppack.torch.load_model(tmp_path / "tied.wpk", model)
    assert_same_weights(model, other)
    untied = other.state_dict() | {"head.weight": -other.head.weight.detach()}
    warppack.torch.save_state_dict(tmp_path / "untied.wpk", untied)
    with pytest.raises(warppack.UsageError, match="untie"):
        warppack.torch.load_model(tmp_path / "untied.wpk", model)
    assert_same_weights(model, other)


def test_a_difference_loads_onto_compressed_weights(tmp_path):
    model = layers()
    other = with_plain_twin(model)
    other[0].weight.data[0] = 1
    warppack.torch.save(other.state_dict(), tmp_path / "step.wpk", base=model)
    warppack.torch.load_model(tmp_path / "step.wpk", model, base=model)
    assert_same_weights(model, other)


@both_ways
def test_transformers_saves_a_compressed_model(device, fused, tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(
        n_layer=1, n_embd=512, n_head=4, vocab_size=600, n_positions=99
    )
    model = transformers.GPT2LMHeadModel(config).to(device, torch.bfloat16)
    plain = with_plain_twin(model, fused=fused)
    model.save_pretrained(tmp_path)
    assert_same_weights(type(model).from_pretrained(tmp_path).to(device), plain)


@both_ways
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_copy_is_compressed_tied_and_apart(device, fused, clone):
    model, tokens = language(device)
    plain = with_plain_twin(model, fused=fused)
    other = clone(model)
    assert other.head.weight is other.words.weight
    assert is_compressed(other.head.weight) and other.head.weight.requires_grad
    assert torch.equal(other(tokens), model(tokens))
    assert_plain_and_tied(through_torch_save(other.state_dict()), plain)
    nn.init.zeros_(other.head.weight)
    assert_same_weights(model, plain)


@pytest.mark.parametrize("place", [9, 40, 100_000, -20])
def test_a_damaged_frame_is_refused_when_it_is_unpickled(place):
    model = layers()
    compress_weights(model)
    model[0].weight.frame[place] ^= 1
    with pytest.raises(warppack.Error):
        through_torch_save(model, weights_only=False)
