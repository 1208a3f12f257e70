"""Checkpoints, compressed weights and compressed gradients for PyTorch models.

Importing this module imports PyTorch.
"""

from warppack.torch._filling import load_model
from warppack.torch._gradients import HookState, allreduce_hook
from warppack.torch._loading import load, load_state_dict
from warppack.torch._pretrained import from_pretrained
from warppack.torch._saving import save, save_state_dict
from warppack.torch._weights import CompressedWeights, compress_weights

__all__ = [
    "CompressedWeights",
    "HookState",
    "allreduce_hook",
    "compress_weights",
    "from_pretrained",
    "load",
    "load_model",
    "load_state_dict",
    "save",
    "save_state_dict",
]
