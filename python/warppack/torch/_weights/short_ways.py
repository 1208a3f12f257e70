"""The classes that a fused model's layers have. They change only the speed of inference.

The host would otherwise dispatch two operators through Python for each layer, and compiled code
would unwrap its inputs before each run. For a token, either costs more than packing saves.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.autograd import forward_ad

from warppack.torch._weights import operators, writing
from warppack.torch._weights.tensor import CompressedTensor


class Parameters(dict[str, Any]):
    """A layer's parameters. However its weight is replaced, `shortcut` has that one's attributes.

    Compiled code that read the weight itself would check it in Python before each run. Plain dicts
    cost it almost nothing, since it checks only whether they have changed.
    """

    def __init__(self, named: dict[str, Any], shortcut: dict[str, Any]) -> None:
        super().__init__(named)
        self._shortcut = shortcut
        self._follow()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def _follow(self) -> None:
        weight = self.get("weight")
        self._shortcut["weight"] = vars(weight) if isinstance(weight, CompressedTensor) else {}


def following(change: Callable[..., Any]) -> Callable[..., Any]:
    def method(parameters: Parameters, *given: object, **named: object) -> object:
        result = change(parameters, *given, **named)
        parameters._follow()
        return result

    return method


for name in (
    "__setitem__",
    "__delitem__",
    "__ior__",
    "clear",
    "pop",
    "popitem",
    "setdefault",
    "update",
):
    setattr(Parameters, name, following(getattr(dict, name)))


def short_way(module: nn.Module, inputs: torch.Tensor) -> tuple[torch.Tensor, str] | None:
    """The frame and its coding, unless PyTorch needs to see the layer as its own operator."""
    if torch.is_grad_enabled() or type(inputs) is not torch.Tensor:
        return None
    weight = module._shortcut["weight"] if type(module._parameters) is Parameters else {}
    if not weight.get("is_stored_matrix") or needs_pytorch(inputs):
        return None
    if not torch.compiler.is_compiling():
        writing.note_capture(weight["frame"])
    return weight["frame"], weight["coding"]


def needs_pytorch(inputs: torch.Tensor) -> bool:
    return bool(
        inputs.is_nested
        or inputs.layout != torch.strided
        or forward_ad._current_level >= 0
        or torch._C._is_any_autocast_enabled()
        or torch._C._are_functorch_transforms_active()
        or torch.compiler._is_exporting_flag  # PyTorch 2.11 compiles is_exporting() as True.
    )


class FusedLayer(nn.Module):  # type: ignore[misc]
    _parameters: dict[str, Any]

    def make_shortcut(self) -> None:
        # The layer holds it too, since PyTorch 2.11 does not check the attributes of a dict.
        self._shortcut: dict[str, Any] = {}
        self._parameters = Parameters(self._parameters, self._shortcut)

    def __getstate__(self) -> dict[str, Any]:
        return {name: own for name, own in super().__getstate__().items() if name != "_shortcut"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.make_shortcut()


class FusedLinear(FusedLayer, nn.Linear):  # type: ignore[misc]
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        bias, found = self.bias, short_way(self, input)
        if found is None or isinstance(bias, CompressedTensor):
            return nn.functional.linear(input, self.weight, bias)
        return operators.linear(input, *found, bias)


class FusedEmbedding(FusedLayer, nn.Embedding):  # type: ignore[misc]
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        found = short_way(self, input)
        if found is None or self.max_norm is not None:
            return super().forward(input)
        return operators.embedding(*found, input)


def set_class(module: nn.Module, *, fused: bool) -> None:
    is_short = fused and isinstance(module._parameters.get("weight"), CompressedTensor)
    for plain, short in ((nn.Linear, FusedLinear), (nn.Embedding, FusedEmbedding)):
        if type(module) is short or (type(module) is plain and is_short):
            module.__class__ = short if is_short else plain
            module._parameters = dict(module._parameters)
            vars(module).pop("_shortcut", None)
            if is_short:
                module.make_shortcut()
