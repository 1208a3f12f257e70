"""Running a model whose weights stay compressed.

From the bottom up: `coding` says how a frame holds a weight, and `frames` and `products` work on
one. `operators` offers that work to PyTorch. `framed`, `dispatch` and `tensor` make a tensor of a
frame, `parameters` puts one in a parameter's place, and `model` chooses where to do so. `hooks`
and `short_ways` do for a module what a tensor cannot do alone.
"""

from warppack.torch._weights.framed import attributes_of
from warppack.torch._weights.model import CompressedWeights, compress_weights
from warppack.torch._weights.parameters import compress_parameter
from warppack.torch._weights.tensor import CompressedTensor

__all__ = [
    "CompressedTensor",
    "CompressedWeights",
    "attributes_of",
    "compress_parameter",
    "compress_weights",
]
