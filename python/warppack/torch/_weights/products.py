"""Multiplying by the matrix in a frame, where the order of the sums is free."""

import functools
from collections.abc import Iterator

import torch

from warppack import _core
from warppack.torch._tensors import TORCH
from warppack.torch._weights.coding import PACKED_TILE_ROWS, Coding, coding_from
from warppack.torch._weights.frames import decode_slab, extent_of, snapshot

linear_plainly = torch.nn.functional.linear

NOTHING = (0, 0)
ALIGNED_VALUES = 8
WIDE_TILE_ROWS = 256  # cuBLAS is fastest on multiples of this.


def slabs(coding: Coding, size: int) -> Iterator[tuple[int, int]]:
    """The first row and the number of rows of each."""
    rows, _ = coding.matrix_shape
    most = size * rows // coding.nbytes
    unit = WIDE_TILE_ROWS if most >= WIDE_TILE_ROWS else PACKED_TILE_ROWS
    step = rows if most >= rows else max(most // unit, 1) * unit
    return ((first, min(step, rows - first)) for first in range(0, rows, step))


@functools.cache
def kernel_plan(text: str, device: int, rows: int) -> tuple[_core.Descriptor, int] | None:
    """With the size of the workspace, if the fused kernel is the faster way for so many rows."""
    coding = coding_from(text)
    if not coding.packed_bits or not 0 < rows <= _core.linear_row_limit(coding.described, device):
        return None
    return coding.described, _core.linear_workspace_bytes(coding.described, rows, device)


def linear(
    inputs: torch.Tensor, frame: torch.Tensor, text: str, bias: torch.Tensor | None
) -> torch.Tensor:
    """`inputs @ matrix.T + bias`. A model calls it hundreds of times for a token."""
    coding = coding_from(text)
    features, columns = coding.matrix_shape
    dtype, device, shape = coding.dtype, frame.get_device(), inputs.shape
    fits = (
        inputs.dtype is dtype and inputs.get_device() == device and shape and shape[-1] == columns
    )
    if fits and bias is not None:
        fits = bias.dtype is dtype and bias.get_device() == device and bias.shape == (features,)
    if not fits:  # PyTorch broadcasts, or says what is wrong.
        return linear_plainly(inputs, decode_slab(frame, coding, 0, features), bias)
    plan = kernel_plan(text, device, inputs.numel() // columns) if device >= 0 else None
    if plan is None:
        return linear_in_slabs(inputs, frame, coding, bias)
    described, workspace_bytes = plan
    inputs, frame = inputs.contiguous(), snapshot(frame)
    bias = None if bias is None else bias.contiguous()
    outputs = inputs.new_empty((*shape[:-1], features))
    workspace = frame.new_empty(workspace_bytes) if workspace_bytes else None
    _core.queue_linear(
        described,
        (frame.data_ptr(), frame.nbytes),
        (inputs.data_ptr(), inputs.nbytes),
        NOTHING if bias is None else extent_of(bias),
        (outputs.data_ptr(), outputs.nbytes),
        NOTHING if workspace is None else extent_of(workspace),
        (device, TORCH.stream(device)),
    )
    return outputs


def linear_in_slabs(
    inputs: torch.Tensor, frame: torch.Tensor, coding: Coding, bias: torch.Tensor | None
) -> torch.Tensor:
    features, columns = coding.matrix_shape
    inputs = inputs.contiguous()
    if not 0 < coding.slab_bytes < coding.nbytes:
        return linear_plainly(inputs, decode_slab(frame, coding, 0, features), bias)
    outputs = inputs.new_empty((*inputs.shape[:-1], features))
    # For `out=` with unaligned rows or a bias, cuBLAS has other kernels, which are less exact.
    writes_in_place = bias is None and features % ALIGNED_VALUES == 0
    for first, rows in slabs(coding, coding.slab_bytes):
        part, slab = slice(first, first + rows), decode_slab(frame, coding, first, rows)
        if writes_in_place:
            torch.mm(inputs.view(-1, columns), slab.t(), out=outputs.view(-1, features)[:, part])
        else:
            outputs[..., part] = linear_plainly(inputs, slab, None if bias is None else bias[part])
        del slab
    return outputs


def times_matrix(inputs: torch.Tensor, frame: torch.Tensor, coding: Coding) -> torch.Tensor:
    """`inputs @ matrix`, as in the backward pass. Slabs split its sums, which stay wide."""
    features, columns = coding.matrix_shape
    if coding.nbytes <= coding.slab_bytes:
        return torch.mm(inputs, decode_slab(frame, coding, 0, features))
    wide = torch.promote_types(coding.dtype, torch.float32)
    widens_results = frame.is_cuda and wide != coding.dtype
    total = inputs.new_zeros((len(inputs), columns), dtype=wide)
    # Otherwise a slab is there twice, once at double its size.
    for first, rows in slabs(coding, coding.slab_bytes // (1 if widens_results else 3)):
        part, slab = inputs[:, first : first + rows], decode_slab(frame, coding, first, rows)
        if widens_results:
            total += torch.mm(part, slab, out_dtype=wide)
        else:
            total.addmm_(part.to(wide), slab.to(wide))
        del slab
    return total.to(coding.dtype)
