"""What checkpoints and compressed weights share."""

from collections.abc import Hashable, Mapping, Sequence

import torch

from warppack._frameworks import framework_named

TORCH = framework_named("torch")
address_of = TORCH.address_of


def identity(tensor: torch.Tensor) -> Hashable:
    """Equal for tied tensors. It means nothing once a tensor is freed: addresses are reused."""
    if tensor.layout != torch.strided or tensor.is_nested or address_of(tensor) == 0:
        return id(tensor)
    memory = tensor.device, address_of(tensor), tensor.dtype, tensor.shape, tensor.stride()
    return memory, tensor.is_neg(), tensor.is_conj()


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether it is just an array, in the memory of the CPU or a GPU."""
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        return False
    return (tensor.is_cpu or tensor.is_cuda) and (address_of(tensor) != 0 or not tensor.numel())


def is_permuted(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether some order of the axes is contiguous, as with a transpose or channels_last."""
    expected = 1
    for stride, extent in sorted(zip(strides, shape, strict=True)):
        if extent != 1 and stride != expected:
            return False
        expected *= extent
    return True


def with_strides(tensor: torch.Tensor, strides: Sequence[int]) -> torch.Tensor:
    """A copy, made of integers since PyTorch has few operators for its newer types."""
    words = tensor.view(getattr(torch, f"int{8 * tensor.itemsize}", tensor.dtype))
    return words.new_empty_strided(words.shape, strides).copy_(words).view(tensor.dtype)


def have_same_bits(first: torch.Tensor, second: torch.Tensor) -> bool:
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    one, other = (TORCH.view(own).owner.detach().reshape(-1) for own in (first, second))
    return not one.numel() or bool(torch.equal(one.view(torch.uint8), other.view(torch.uint8)))


def grouped(sizes: Mapping[str, int], limit: int) -> list[list[str]]:
    """Runs of names, each with `limit` bytes at most or with one name."""
    groups: list[list[str]] = []
    used = 0
    for name, size in sizes.items():
        if not groups or used + size > limit:
            groups.append([])
            used = 0
        groups[-1].append(name)
        used += size
    return groups
