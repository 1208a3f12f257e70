"""The ways to hold a model's weights that weights.py compares."""

import torch

import warppack.torch

VARIANTS = ("plain", "default", "fused")


def hold_as(variant: str, model: torch.nn.Module) -> int:
    """Returns the bytes that this saves."""
    if variant == "plain":
        return 0
    held = warppack.torch.compress_weights(model, fused=variant == "fused")
    return held.uncompressed_nbytes - held.nbytes
