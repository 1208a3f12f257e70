"""What checkpoints and compressed weights share."""

from collections.abc import Hashable

import torch

from warppack._frameworks import framework_named

TORCH = framework_named("torch")


def pipeline_for(tensor: torch.Tensor) -> str:
    """Trained weights have random mantissas, and no neighbour that predicts them."""
    return "float_split > ans" if tensor.is_floating_point() and tensor.itemsize > 1 else "auto"


def identity(tensor: torch.Tensor) -> Hashable:
    """Equal for tied tensors."""
    if tensor.layout != torch.strided or tensor.data_ptr() == 0:
        return id(tensor)
    return tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
