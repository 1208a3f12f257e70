"""Checkpoints, gradients and weights of PyTorch models. Importing this imports PyTorch."""

from warppack.torch._gradients import HookState, allreduce_hook
from warppack.torch._loading import load_model, load_state_dict
from warppack.torch._saving import save_state_dict
from warppack.torch._weights import CompressedWeights, compress_weights

__all__ = [
    "CompressedWeights",
    "HookState",
    "allreduce_hook",
    "compress_weights",
    "load_model",
    "load_state_dict",
    "save_state_dict",
]
