"""What modules with compressed parameters need for `state_dict`, loading, `to` and TorchScript."""

import weakref
from collections.abc import Callable, Container
from typing import Any, NoReturn, TypeAlias

import torch
from torch import nn

from warppack.errors import UsageError
from warppack.torch._tensors import is_dense
from warppack.torch._weights.coding import coding_from, flat_coding, packed_codings
from warppack.torch._weights.framed import NO_TORCHSCRIPT
from warppack.torch._weights.parameters import has_default_strides
from warppack.torch._weights.swapping import become
from warppack.torch._weights.tensor import CompressedTensor, compressed
from warppack.torch._weights.writing import require_writable

Change: TypeAlias = Callable[[torch.Tensor], torch.Tensor]

# What `jit.script` and `jit.trace` call on each module.
TORCHSCRIPT_ENTRIES = ("__prepare_scriptable__", "_slow_forward")


def compressed_parameters(module: nn.Module) -> dict[str, CompressedTensor]:
    named = module._parameters.items()
    return {name: own for name, own in named if isinstance(own, CompressedTensor)}


def give_memory_to_state(module: nn.Module, state: dict[str, Any], prefix: str, _: object) -> None:
    for name in compressed_parameters(module):
        value = state.get(prefix + name)
        if isinstance(value, CompressedTensor) and not value._is_param:
            value.give_plain_copy()


def refuse_partial_load(
    module: nn.Module, state: Container[str], prefix: str, metadata: dict[str, Any], *_: object
) -> None:
    """A weight that cannot be written says so before anything else has been loaded."""
    if metadata.get("assign_to_params_buffers"):
        return
    for name, own in module.named_parameters(prefix.removesuffix("."), remove_duplicate=False):
        if isinstance(own, CompressedTensor) and name in state:
            require_writable(own.frame)


def guard_loading(model: nn.Module) -> None:
    """Adds or removes that hook, in each module that has a compressed parameter at any depth."""
    for module in model.modules():
        hooks = module._load_state_dict_pre_hooks
        for key in [key for key, hook in hooks.items() if is_loading_guard(hook)]:
            del hooks[key]
        if any(isinstance(own, CompressedTensor) for own in module.parameters()):
            module.register_load_state_dict_pre_hook(refuse_partial_load)


def is_loading_guard(hook: object) -> bool:
    return getattr(hook, "hook", None) is refuse_partial_load


def convert(weight: CompressedTensor, change: Change, *, is_looked_up: bool) -> None:
    """Compresses the changed values in the same way, or as nearly as their dtype allows."""
    with torch.no_grad():
        values = change(weight)
    if values is weight:
        return
    if is_dense(values) and has_default_strides(values) and not values.is_complex():
        earlier = coding_from(weight.coding)
        packed = packed_codings(values, is_transposed=earlier.is_transposed)
        flat = flat_coding(values, is_looked_up=is_looked_up)
        codings = [*(packed if earlier.packed_bits else ()), flat]
        made = compressed(values, [own.with_slabs_of(earlier.slab_bytes) for own in codings])
        values = values if made is None else made
    become(weight, values)


class Converter:
    """Stands in for one module's `_apply`, which is behind `to`, `cuda`, `half` and their like.

    PyTorch's own would leave a weight plain. Where nothing changes it would swap the weight with
    itself, which drops its hooks, and fails half way if it was compiled or a graph holds it.
    """

    def __init__(self, module: nn.Module) -> None:
        self._module = weakref.ref(module)  # A cycle would keep a deleted model's memory.

    def __reduce__(self) -> tuple[Any, ...]:
        return Converter, (self._module(),)

    def __call__(self, change: Change, *rest: object, **named: object) -> object:
        module: Any = self._module()
        weights = compressed_parameters(module)
        for weight in weights.values():
            convert(weight, change, is_looked_up=isinstance(module, nn.Embedding))
        module._parameters.update(dict.fromkeys(weights))
        try:
            return type(module)._apply(module, change, *rest, **named)
        finally:
            module._parameters.update(weights)


def refuse_torchscript(*_: object, **__: object) -> NoReturn:
    raise UsageError(NO_TORCHSCRIPT)


def set_hooks(module: nn.Module) -> None:
    """Adds or removes them, by whether the module has a compressed parameter."""
    hooks = module._state_dict_hooks
    if isinstance(vars(module).get("_apply"), Converter):
        for name in ("_apply", *TORCHSCRIPT_ENTRIES):
            delattr(module, name)
    for key in [key for key, hook in hooks.items() if hook is give_memory_to_state]:
        del hooks[key]
    if compressed_parameters(module):
        module._apply = Converter(module)
        vars(module).update(dict.fromkeys(TORCHSCRIPT_ENTRIES, refuse_torchscript))
        # Before the user's hooks, which may rename the weights.
        hooks.move_to_end(module.register_state_dict_post_hook(give_memory_to_state).id, last=False)
