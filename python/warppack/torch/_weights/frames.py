"""Making, checking and decoding the frame of a weight, which is a tensor of bytes.

On a GPU decoding only queues its work, so that a graph can capture it, and reports no damage.
"""

import torch

from warppack import _calls, _core
from warppack._bases import NO_BASE
from warppack._views import HOST
from warppack.errors import DataError
from warppack.torch._tensors import TORCH
from warppack.torch._weights.coding import PACKED_TILE_ROWS, Coding

VERIFIED_AT_ONCE = 32 << 20


def extent_of(tensor: torch.Tensor) -> tuple[int, int]:
    return tensor.data_ptr(), tensor.nbytes


def snapshot(frame: torch.Tensor) -> torch.Tensor:
    """Its present bytes, which stay alive if another thread writes to the weight."""
    return frame.data


def place_of(frame: torch.Tensor) -> tuple[int, int]:
    device = frame.get_device()
    return (HOST, torch.get_num_threads()) if device == HOST else (device, TORCH.stream(device))


def is_traced(frame: torch.Tensor) -> bool:
    """Whether a compiler has put one of its own tensors in the frame's place."""
    return type(frame) not in (torch.Tensor, torch.nn.Parameter)


def as_frame(data: torch.Tensor) -> torch.Tensor:
    with torch.inference_mode(False):
        frame = data.clone() if data.is_inference() else data
    # As `mark_static_address`, whose import takes seconds. A CUDA graph copies any other input.
    frame._dynamo_static_input_type = "unguarded"
    return frame


def encode(values: torch.Tensor, coding: Coding) -> torch.Tensor:
    stored = values.detach().t() if coding.is_transposed else values.detach()
    room = _calls.encode(coding.described, TORCH.view(stored), 0)
    with torch.inference_mode(False):
        return as_frame(room.owner[: room.shape[0]].clone())


def verify(frame: torch.Tensor, coding: Coding) -> None:
    """Waits, and raises if the frame is damaged."""
    described, place, frame = coding.described, place_of(frame), snapshot(frame)
    found, _ = _core.Descriptor.read(extent_of(frame), place)
    if (found.dtype, found.shape, found.tile) != (described.dtype, described.shape, described.tile):
        raise DataError("the frame holds another array than this weight")
    length, *others = described.shape
    step = max(VERIFIED_AT_ONCE * length // coding.nbytes, PACKED_TILE_ROWS)
    for first in range(0, length, step):
        shape = [min(step, length - first), *others]
        origin = origin_at(frame, coding, first)
        values = frame.new_empty(shape, dtype=coding.dtype)
        chosen = _core.Windows.at(extent_of(origin), shape, b"")
        described.gather(extent_of(frame), chosen, extent_of(values), place)


def origin_at(frame: torch.Tensor, coding: Coding, first: int) -> torch.Tensor:
    """Made on the device, since a graph cannot capture a copy from the host."""
    origin = frame.new_full((1, 1), first, dtype=torch.int64)
    return torch.nn.functional.pad(origin, (0, 1)) if coding.packed_bits else origin


def gather(
    frame: torch.Tensor, coding: Coding, origins: torch.Tensor, window: list[int]
) -> torch.Tensor:
    batch = frame.new_empty((len(origins), *window), dtype=coding.dtype)
    if not batch.numel():
        return batch
    described, place, frame = coding.described, place_of(frame), snapshot(frame)
    chosen = _core.Windows.at(extent_of(origins), window, b"")
    if frame.is_cpu:
        described.gather(extent_of(frame), chosen, extent_of(batch), place)
        return batch
    # Full speed could take more memory than a small model saves. This holds the kernel's lists.
    enough = (1 << 20) + coding.nbytes // 64 + batch.nbytes // 4 + 512 * len(origins)
    workspace = frame.new_empty(min(_core.queued_gather_bytes(described, chosen, place[0]), enough))
    _core.queue_gather(
        described, extent_of(frame), chosen, extent_of(batch), extent_of(workspace), place
    )
    return batch


def decode_stored(frame: torch.Tensor, coding: Coding) -> torch.Tensor:
    """All values, flat and in the frame's order."""
    described, place, frame = coding.described, place_of(frame), snapshot(frame)
    values = frame.new_empty(coding.count, dtype=coding.dtype)
    if frame.is_cpu:
        workspace = frame.new_empty(described.workspace_bytes(False, HOST))
        described.decompress(
            extent_of(frame), NO_BASE, extent_of(values), extent_of(workspace), place
        )
    elif coding.packed_bits:
        _core.queue_unpack(described, extent_of(frame), 0, extent_of(values), place)
    else:
        workspace = frame.new_empty(_core.queued_decompress_bytes(described, place[0]))
        _core.queue_decompress(
            described, extent_of(frame), extent_of(values), extent_of(workspace), place
        )
    return values


def decode_slab(frame: torch.Tensor, coding: Coding, first: int, rows: int) -> torch.Tensor:
    """Rows of the frame's matrix. Those of a packed one begin with a tile."""
    all_rows, columns = coding.matrix_shape
    if rows == all_rows:
        return decode_stored(frame, coding).view(rows, columns)
    if not coding.packed_bits:
        return decode_run(frame, coding, first * columns, rows * columns).view(rows, columns)
    if frame.is_cpu:
        return gather(frame, coding, origin_at(frame, coding, first), [rows, columns])[0]
    frame, values = snapshot(frame), frame.new_empty((rows, columns), dtype=coding.dtype)
    _core.queue_unpack(
        coding.described, extent_of(frame), first, extent_of(values), place_of(frame)
    )
    return values


def decode_run(frame: torch.Tensor, coding: Coding, first: int, count: int) -> torch.Tensor:
    """Successive elements of the weight, in memory that starts with them."""
    if coding.is_transposed:
        run = decode_stored(frame, coding).view(coding.matrix_shape).t().reshape(-1)
        return run if count == coding.count else run[first : first + count].clone()
    if count == coding.count:
        return decode_stored(frame, coding)
    if not (coding.packed_bits and count):
        return gather(frame, coding, origin_at(frame, coding, first), [count]).view(-1)
    columns = coding.matrix_shape[1]
    top = first // columns // PACKED_TILE_ROWS * PACKED_TILE_ROWS
    slab = decode_slab(frame, coding, top, -(-(first + count) // columns) - top)
    return slab.view(-1)[first - top * columns :][:count].clone()


def decode_rows(frame: torch.Tensor, coding: Coding, indices: torch.Tensor) -> torch.Tensor:
    """The rows of the frame's matrix that an embedding looks up."""
    rows, columns = coding.matrix_shape
    step = 1 if coding.packed_bits else columns
    # Looking the origins up checks the indices as PyTorch does, on a GPU without waiting.
    starts = torch.arange(0, rows * step, step, device=frame.device).view(rows, 1)
    origins = torch.embedding(starts, indices).view(-1, 1)
    if coding.packed_bits:
        found = gather(frame, coding, torch.nn.functional.pad(origins, (0, 1)), [1, columns])
    else:
        found = gather(frame, coding, origins, [columns])
    return found.view(*indices.shape, columns)
