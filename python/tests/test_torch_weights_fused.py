"""Multiplying straight from compressed weights."""

import pytest
from torch_weights import (
    assert_agree,
    assert_same_weights,
    compress_weights,
    is_compressed,
    is_packed,
    layers,
    nn,
    torch,
    with_plain_twin,
)


def error_of(values, exact):
    return float((values.detach().double() - exact.detach()).norm())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("rows", [1, 13, 300])
@pytest.mark.parametrize("shape", [(1100, 1020), (1136, 1024)], ids=["odd", "aligned"])
def test_products_in_slabs_are_as_exact_as_plain_ones(device, dtype, bias, rows, shape):
    torch.manual_seed(1)
    features, columns = shape
    layer = nn.Linear(columns, features, bias).requires_grad_(False)
    nn.init.normal_(layer.weight, std=0.03)
    plain = with_plain_twin(layer.to(device, dtype), fused=True)
    assert is_packed(layer.weight) == (dtype != torch.float32)
    assert_same_weights(layer, plain)
    x = torch.randn(rows, columns, device=device, dtype=dtype, requires_grad=True)
    weights = torch.randn(rows, features, device=device, dtype=dtype)
    exact = nn.functional.linear(x.double(), *(own.double() for own in plain.parameters()))
    exact_gradient = weights.double() @ plain.weight.double()
    most = 3 if dtype == torch.float32 else 1.1
    for mode in (torch.no_grad, torch.enable_grad):
        with mode():
            assert error_of(layer(x), exact) <= most * error_of(plain(x), exact)
    ours, theirs = (torch.autograd.grad(own(x), x, weights)[0] for own in (layer, plain))
    assert error_of(ours, exact_gradient) <= most * error_of(theirs, exact_gradient)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_inputs_may_have_any_rank_and_layout(device, mode):
    model = layers(device, 1).requires_grad_(False)
    plain = with_plain_twin(model, fused=True)
    x = torch.randn(2, 3, 2, 1025, device=device, dtype=torch.bfloat16)
    odd, spread = x.flatten()[1:513], x[..., 1::2]
    with mode():
        for own in (odd, spread, spread[0].transpose(0, 1), spread[:, 0, -1:], spread[0, 0]):
            assert_agree(model(own), plain(own), fused=True)
        assert model(spread[:0]).shape == (0, 3, 2, 512)
        assert_agree(torch.vmap(model)(spread), plain(spread), fused=True)
        with torch.autocast(device, torch.bfloat16):
            assert_agree(model(odd.float()), plain(odd.float()), fused=True)
        for wrong in (x, odd.float()):
            with pytest.raises(RuntimeError):
                model(wrong)


def test_a_large_matrix_needs_only_a_slab():
    layer = nn.Linear(1024, 8192).bfloat16()
    held = compress_weights(layer, fused=True)
    x = torch.ones(2, 1024, dtype=torch.bfloat16, requires_grad=True)
    layer.requires_grad_(False)
    with torch.profiler.profile(profile_memory=True) as run:
        layer(x).sum().backward()
    slab = held.nbytes - layer.weight.frame.nbytes
    assert slab / 2 < max(event.self_cpu_memory_usage for event in run.events()) <= slab
    assert held.nbytes < held.uncompressed_nbytes


def test_a_matrix_that_does_not_suit_takes_the_default_codec(device):
    model = layers(device)
    model[0].weight.data *= 2.0 ** torch.randint(-20, 20, (512, 512), device=device)
    plain = with_plain_twin(model, fused=True)
    assert [is_packed(own.weight) for own in model] == [False, True]
    assert is_compressed(model[0].weight)
    x = torch.randn(3, 512, device=device, dtype=torch.bfloat16)
    assert_agree(model(x), plain(x), fused=True)


def test_only_a_tied_embedding_is_packed(device):
    model = nn.ModuleList([nn.Embedding(512, 512), nn.Embedding(512, 512), nn.Linear(512, 512)])
    model[2].weight = model[1].weight
    plain = with_plain_twin(model.to(device, torch.bfloat16), fused=True)
    assert [is_packed(own.weight) for own in model] == [False, True, True]
    tokens = torch.tensor([[511, 0, 17]], device=device)
    assert torch.equal(model[1](tokens), plain[1](tokens))


def test_a_model_changes_between_the_two_ways(device):
    model, x = layers(device), torch.randn(3, 512, device=device, dtype=torch.bfloat16)
    plain = with_plain_twin(model)
    for fused in (True, False):
        compress_weights(model, fused=fused)
        # A GPU unpacks so small a matrix by default too.
        assert is_packed(model[0].weight) == (fused or device != "cpu")
        assert_agree(model(x), plain(x), fused=fused)


def test_a_layer_follows_a_weight_that_is_swapped(device):
    model, x = layers(device, 3), torch.randn(3, 512, device=device, dtype=torch.bfloat16)
    plain = with_plain_twin(model, fused=True)
    with torch.no_grad():
        for own in (model, plain):
            torch.utils.swap_tensors(own[0].weight, own[1].weight)
            torch.utils.swap_tensors(own[2].weight, nn.Parameter(-own[2].weight))
        assert_agree(model(x), plain(x), fused=True)
