"""A communication hook for DistributedDataParallel. The process group carries its messages."""

import functools

import torch
import torch.distributed as dist

from warppack import _core
from warppack._calls import Request
from warppack._frameworks import HOST, View
from warppack.errors import UsageError
from warppack.torch._tensors import TORCH

Messages = list[tuple[tuple[int, int], int]]


def start_transfers(
    group: dist.ProcessGroup, device: int, sends: Messages, receives: Messages
) -> list[dist.Work]:
    transfers = []
    for operation, messages in ((dist.irecv, receives), (dist.isend, sends)):
        for (address, size), peer in messages:
            memory = torch.from_dlpack(_core.to_dlpack(address, "u8", [size], device, group))
            rank = dist.get_global_rank(group, peer)
            transfers.append(dist.P2POp(operation, memory, rank, group))
    return dist.batch_isend_irecv(transfers) if transfers else []


class HookState:
    """How `allreduce_hook` codes the gradients of one model. All ranks must give the same.

    `wire` is "f16", "bf16", "mxfp8", "mxint8", "mxfp4" or "none"; or else a preset or a line, which
    is lossless or keeps within `abs`. `error_feedback` adds what a fixed-rate format rounded away
    to the next step's gradients, and takes a float32 for each parameter.
    """

    def __init__(
        self,
        wire: str = "bf16",
        *,
        abs: float | None = None,
        error_feedback: bool = False,
        group: dist.ProcessGroup | None = None,
    ) -> None:
        self._arguments = (wire, Request.of({"pipeline": wire, "abs": abs}).core_options())
        self._error_feedback = error_feedback
        self._group = group
        self._averager: _core.Averager | None = None
        self._stream: torch.cuda.Stream | None = None
        self._residuals: dict[int, tuple[list[int], torch.Tensor]] = {}

    def _connect(self, values: View) -> _core.Averager:
        group = self._group or dist.group.WORLD
        if values.device != HOST and dist.get_backend(group) == "gloo":
            raise UsageError("gloo sends no GPU memory between two ranks; use NCCL")
        start = functools.partial(start_transfers, group, values.device)
        return _core.Averager(start, group.rank(), group.size(), *self._arguments, values.place())

    def _residual(self, bucket: dist.GradBucket) -> int:
        if not self._error_feedback:
            return 0
        # Buckets are dealt anew after the first step.
        layout = [id(parameter) for parameter in bucket.parameters()]
        kept = self._residuals.get(bucket.index())
        if kept is None or kept[0] != layout:
            dtype = torch.promote_types(bucket.buffer().dtype, torch.float32)
            kept = layout, torch.zeros_like(bucket.buffer(), dtype=dtype)
            self._residuals[bucket.index()] = kept
        return int(kept[1].data_ptr())

    def _average(self, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
        gradients = bucket.buffer()
        values = TORCH.view(gradients)
        self._averager = self._averager or self._connect(values)
        self._averager.average(values.extent, values.dtype, self._residual(bucket))
        done: torch.futures.Future[torch.Tensor] = torch.futures.Future(
            devices=[gradients.device] if gradients.is_cuda else None
        )
        done.set_result(gradients)
        return done


def allreduce_hook(state: HookState, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """Averages a bucket over the ranks, which all get the same bits."""
    device = bucket.buffer().device
    if device.type != "cuda":
        return state._average(bucket)
    # On a stream of its own, so that the backward pass goes on beside it.
    state._stream = state._stream or torch.cuda.Stream(device)
    state._stream.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(state._stream):
        return state._average(bucket)
