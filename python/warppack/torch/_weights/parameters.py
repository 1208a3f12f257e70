"""Compressing and restoring one parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import nn

from warppack.torch._tensors import is_dense
from warppack.torch._weights.coding import Coding, coding_from, flat_coding, packed_codings
from warppack.torch._weights.swapping import become
from warppack.torch._weights.tensor import CompressedTensor, compressed

MIN_BYTES = 64 << 10
# Entropy decoding takes a GPU 20 us for any matrix up to this size, and unpacking a fifth of that.
SMALL_MATRIX_BYTES = 8 << 20
SLAB_BYTES = 128 << 20  # Smaller ones slow a GPU down.


def is_transposed_linear(module: nn.Module) -> bool:
    """Whether it is the layer of transformers' GPT-2, which holds [in_features, out_features]."""
    return type(module).__name__ == "Conv1D" and hasattr(module, "nf")


def is_rewritten(module: nn.Module) -> bool:
    """Recurrent modules move their weights, and `max_norm` writes to one in each call."""
    return isinstance(module, nn.RNNBase) or getattr(module, "max_norm", None) is not None


@dataclass(eq=False)
class Weight:
    """A parameter, and the modules that hold it with its name in each."""

    parameter: torch.Tensor
    owners: list[tuple[nn.Module, str]] = field(default_factory=list)
    group_bytes: int = 0  # Of all that one operator reads with it, if there are others.

    @property
    def coding(self) -> Coding | None:
        is_compressed = isinstance(self.parameter, CompressedTensor)
        return coding_from(self.parameter.coding) if is_compressed else None

    @property
    def nbytes(self) -> int:
        return int((self.parameter.frame if self.coding else self.parameter).nbytes)

    def can_be_compressed(self, min_bytes: int) -> bool:
        own = self.parameter
        if self.coding:
            return bool(own.is_whole())
        if type(own) is not nn.Parameter or not is_dense(own) or own.is_complex() or not own.ndim:
            return False
        is_free = not any(is_rewritten(module) for module, _ in self.owners)
        return bool(is_free and own.nbytes >= max(min_bytes, 1) and has_default_strides(own))

    def is_only_looked_up(self) -> bool:
        return all(isinstance(own, nn.Embedding) and name == "weight" for own, name in self.owners)

    def multiplying_modules(self) -> Sequence[nn.Module]:
        """The linear layers whose matrix it is."""
        named = (own for own, name in self.owners if name == "weight" and self.parameter.ndim == 2)
        return [own for own in named if isinstance(own, nn.Linear) or is_transposed_linear(own)]

    def codings(self, *, fused: bool, device: torch.device | None = None) -> list[Coding]:
        """From the best."""
        weight, layers = self.parameter, self.multiplying_modules()
        flat = flat_coding(weight, is_looked_up=self.is_only_looked_up())
        if layers and fused:
            packed = packed_codings(weight, is_transposed=is_transposed_linear(layers[0]))
            return [own.with_slabs_of(SLAB_BYTES) for own in (*packed, flat)]
        is_on_gpu = (device or weight.device).type == "cuda"
        if layers and is_on_gpu and weight.nbytes <= SMALL_MATRIX_BYTES:
            return [*packed_codings(weight, is_transposed=False)[:1], flat]
        return [flat]

    def compress(self, *, fused: bool, device: torch.device | None = None) -> None:
        """It stays plain if no frame is smaller."""
        own, codings = self.parameter, self.codings(fused=fused, device=device)
        present = self.coding
        asked_for = present and present.with_slabs_of(SLAB_BYTES if present.slab_bytes else 0)
        if asked_for and asked_for in codings and asked_for.suits(self.nbytes):
            return
        values = own.decoded() if self.coding else own.detach()
        made = compressed(values.to(device), codings)
        if made is not None:
            become(own, made)
        elif self.coding:
            become(own, values)

    def restore(self) -> None:
        if self.coding:
            with torch.inference_mode(False):
                become(self.parameter, self.parameter.decoded())


def has_default_strides(tensor: torch.Tensor) -> bool:
    """Not `is_contiguous`: a 1x1 kernel's strides still tell a convolution of channels_last."""
    return bool(tensor.stride() == torch.empty(tensor.shape, device="meta").stride())


def compress_parameter(
    module: nn.Module, name: str, *, fused: bool = False, min_bytes: int = MIN_BYTES
) -> None:
    """For a loader, which calls `compress_weights` once the model is whole."""
    weight = Weight(module._parameters[name], [(module, name)])
    if weight.can_be_compressed(min_bytes):
        weight.compress(fused=fused)
