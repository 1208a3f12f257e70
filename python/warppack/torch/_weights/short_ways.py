"""The classes that a fused model's layers have. They change only the speed of inference.

The host would otherwise dispatch two operators through Python for each layer, and compiled code
would unwrap its inputs before each run. For a token, either costs more than packing saves.
"""

import torch
from torch import nn
from torch.autograd import forward_ad

from warppack.torch._weights import operators, writing
from warppack.torch._weights.tensor import CompressedTensor


def takes_short_way(inputs: torch.Tensor, weight: torch.Tensor) -> bool:
    """Whether no part of PyTorch needs to see the layer as one of its own operators."""
    if torch.is_grad_enabled() or type(inputs) is not torch.Tensor:
        return False
    if not (isinstance(weight, CompressedTensor) and weight.is_stored_matrix):
        return False
    if not torch.compiler.is_compiling():
        writing.note_capture(weight.frame)
    return not (
        inputs.is_nested
        or inputs.layout != torch.strided
        or forward_ad._current_level >= 0
        or torch._C._is_any_autocast_enabled()
        or torch._C._are_functorch_transforms_active()
        or torch.jit.is_tracing()
        or torch.compiler.is_exporting()
    )


class FusedLinear(nn.Linear):  # type: ignore[misc]
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        weight, bias = self.weight, self.bias
        if not isinstance(bias, CompressedTensor) and takes_short_way(input, weight):
            return operators.linear(input, weight.frame, weight.coding, bias)
        return nn.functional.linear(input, weight, bias)


class FusedEmbedding(nn.Embedding):  # type: ignore[misc]
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        weight = self.weight
        if self.max_norm is None and takes_short_way(input, weight):
            return operators.embedding(weight.frame, weight.coding, input)
        return super().forward(input)


def set_class(module: nn.Module, *, fused: bool) -> None:
    has_frame = isinstance(module._parameters.get("weight"), CompressedTensor)
    for plain, short in ((nn.Linear, FusedLinear), (nn.Embedding, FusedEmbedding)):
        if type(module) in (plain, short):
            module.__class__ = short if fused and has_frame else plain
