"""Tensors of a model that share memory, as a weight does with its transpose or a slice of it."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import torch

from warppack.torch._tensors import address_of, have_same_bits

Tensors: TypeAlias = Mapping[str, torch.Tensor]

ALIGNMENT = 16  # Of the widest element.


def addresses_of(tensor: torch.Tensor) -> range:
    """From its first byte to its last."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    return range(address_of(tensor), address_of(tensor) + (last + 1) * tensor.itemsize)


def may_overlap_itself(tensor: torch.Tensor) -> bool:
    reach = 0
    for step, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1 and step <= reach:
            return True
        reach += (size - 1) * step
    return False


def overlapping(tensors: Tensors) -> list[dict[str, torch.Tensor]]:
    """The groups within which two elements may share a byte. The tensors lie on one device."""
    places = {
        name: addresses_of(own)
        for name, own in tensors.items()
        if own.layout == torch.strided and own.numel() and address_of(own)
    }
    groups: list[dict[str, torch.Tensor]] = []
    end = 0
    for name in sorted(places, key=lambda name: places[name].start):
        if places[name].start >= end:
            groups.append({})
        groups[-1][name] = tensors[name]
        end = max(end, places[name].stop)
    return [own for own in groups if len(own) > 1 or may_overlap_itself(*own.values())]


def assign(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """As `copy_`, which refuses a tensor that was expanded."""
    if tensor.layout == torch.strided and 0 in tensor.stride():
        once = tuple(slice(None if step else 1) for step in tensor.stride())
        tensor, values = tensor[once], values[once]
    tensor.copy_(values)


def in_conflict(
    group: Tensors, read: Callable[[], Iterable[tuple[str, torch.Tensor]]]
) -> list[str]:
    """A tensor that would not keep what `read` gives for it, and those that reach into it.

    It loads the whole group into a stand-in for its memory, on the host, and reads each back.
    """
    places = {name: addresses_of(tensor) for name, tensor in group.items()}
    start = min(own.start for own in places.values()) // ALIGNMENT * ALIGNMENT
    memory = bytearray(max(own.stop for own in places.values()) - start)

    def stand_in(name: str) -> torch.Tensor:
        tensor, place = group[name], places[name]
        own = memoryview(memory)[place.start - start : place.stop - start]
        return torch.frombuffer(own, dtype=tensor.dtype).as_strided(tensor.shape, tensor.stride())

    def as_in_memory(name: str, values: torch.Tensor) -> torch.Tensor:
        values = values.to(group[name].dtype)
        values = values.conj_physical() if group[name].is_conj() else values
        return values.neg() if group[name].is_neg() else values

    for name, values in read():
        assign(stand_in(name), as_in_memory(name, values))
    for name, values in read():
        if not have_same_bits(stand_in(name), as_in_memory(name, values)):
            lost = places[name]
            return [
                n for n, own in places.items() if own.start < lost.stop and lost.start < own.stop
            ]
    return []
