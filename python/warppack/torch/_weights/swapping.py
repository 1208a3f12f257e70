"""Changing what a tensor holds, and even its class, while it stays the same object."""

from typing import NoReturn

import torch

from warppack.errors import UsageError
from warppack.torch._weights import writing
from warppack.torch._weights.framed import FramedTensor, attributes_of


def refuse_stale_gradient(_gradients: object) -> NoReturn:
    raise UsageError("a weight was compressed or restored after this forward pass; run it again")


def become(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """As `tensor.data = values`, between plain and compressed ones.

    `torch.utils.swap_tensors` refuses a tensor that was compiled, or that a view or a graph holds.
    """
    is_parameter = isinstance(tensor, torch.nn.Parameter)
    with torch.inference_mode(False):
        other = values.clone() if values.is_inference() else values.detach()
        if is_parameter:
            other = torch.nn.Parameter(other, tensor.requires_grad)
        gradient = tensor.grad if tensor.is_leaf else None
        if tensor.is_leaf and tensor.requires_grad and not tensor.is_inference():
            accumulator = torch.autograd.graph.get_gradient_edge(tensor).node
            accumulator.register_prehook(refuse_stale_gradient)
            del accumulator
    keeps_frame = getattr(other, "frame", None) is getattr(tensor, "frame", None)
    if is_parameter and isinstance(tensor, FramedTensor) and not keeps_frame:
        writing.retire(tensor.frame)
    vars(other).update(attributes_of(tensor))
    torch._C._swap_tensor_impl(tensor, other)
    tensor.__class__, other.__class__ = other.__class__, tensor.__class__
    # In place, since a fused layer holds its weight's dict.
    ours, theirs = dict(vars(tensor)), dict(vars(other))
    for own, attributes in ((tensor, theirs), (other, ours)):
        vars(own).clear()
        vars(own).update(attributes)
    if gradient is not None:
        gradient.data = gradient.to(tensor.device, tensor.dtype)
        tensor.grad = gradient if gradient.shape == tensor.shape else None
    # The Python object keeps its hooks, and assigning them tells autograd.
    for name in ("_backward_hooks", "_post_accumulate_grad_hooks"):
        if (hooks := getattr(tensor, name)) is not None:
            setattr(tensor, name, hooks)
