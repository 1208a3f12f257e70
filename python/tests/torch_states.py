"""Nested states, and a comparison that misses no difference between two."""

import struct
from collections import Counter, OrderedDict

import pytest

torch = pytest.importorskip("torch")


def bits_of(tensor):
    plain = tensor.detach().cpu().resolve_conj().resolve_neg()
    return plain.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)


def assert_identical_tensors(ours, theirs):
    for field in ("dtype", "device", "layout", "requires_grad", "is_nested"):
        assert getattr(ours, field) == getattr(theirs, field)
    if theirs.is_nested:
        return assert_identical(ours.unbind(), theirs.unbind())
    assert ours.shape == theirs.shape
    if theirs.layout != torch.strided:
        assert not theirs.is_sparse or ours.is_coalesced() == theirs.is_coalesced()
        assert torch.equal(ours.to_dense(), theirs.to_dense())
    elif theirs.is_quantized:
        assert ours.qscheme() == theirs.qscheme()
        assert torch.equal(ours.dequantize(), theirs.dequantize())
    elif not theirs.is_meta:
        assert ours.stride() == theirs.stride()
        assert torch.equal(bits_of(ours), bits_of(theirs))
    return None


def assert_identical(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, torch.Tensor):
        assert_identical_tensors(ours, theirs)
    elif isinstance(theirs, dict):
        assert_identical(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_identical(*pair)
    elif isinstance(theirs, float | complex):
        assert len({struct.pack("dd", own.real, own.imag) for own in (ours, theirs)}) == 1
    else:
        assert ours == theirs
    if hasattr(theirs, "__dict__"):
        assert_identical(vars(ours), vars(theirs))


def golden_state():
    """It has each kind of object that describes state. golden/state.wpk holds it, so never edit."""
    counts = (torch.arange(24 * 40).reshape(24, 40) ** 2 // 997).short()
    grid = torch.arange(12.0).reshape(3, 4)
    model = OrderedDict(counts=counts, tied=counts, weight=torch.nn.Parameter(grid.clone().T))
    model._metadata = OrderedDict({"": {"version": 2}})
    scales, zero_points = torch.tensor([0.5, 0.25, 1.0]).double(), torch.tensor([0, 1, 2])
    return {
        "model": model,
        "again": model,
        "optimizer": {0: {"step": torch.tensor(9.0)}, (1, "b"): Counter({30: 2})},
        "values": [None, True, -3, 2**70, 0.1, -0.0, float("-inf"), 1 - 2j, "Tromsø", "\ud800"],
        "bytes": (b"\0\xff", bytearray(b"ab"), b"long" * 2000, {4}),
        "torch": [torch.Size([2]), torch.bfloat16, torch.device("cuda:1"), torch.strided],
        "tensors": [
            grid.to_sparse(),
            grid.to_sparse_csr(),
            torch.quantize_per_tensor(grid, 0.5, 3, torch.quint8),
            torch.quantize_per_channel(grid, scales, zero_points, 0, torch.qint8),
            torch.nested.nested_tensor([grid[0], grid[1, :2]]),
            torch.empty(2, 3, device="meta"),
            grid.reshape(3, *[1] * 8, 4),
        ],
        torch.per_tensor_affine: (),
    }
