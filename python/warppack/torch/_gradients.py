"""A communication hook for DistributedDataParallel. The process group carries its messages."""

import functools

import torch
import torch.distributed as dist

from warppack import _core
from warppack._calls import Request
from warppack._views import HOST, View
from warppack.errors import UsageError
from warppack.torch._tensors import TORCH

Messages = list[tuple[tuple[int, int], int]]

TAG = int.from_bytes(b"WPK", "big")  # Far from the default, 0, and from tags that count up from it.


def start_transfers(
    group: dist.ProcessGroup, device: int, sends: Messages, receives: Messages
) -> list[dist.Work]:
    transfers = []
    for operation, messages in ((dist.irecv, receives), (dist.isend, sends)):
        for (address, size), peer in messages:
            memory = torch.from_dlpack(_core.to_dlpack(address, "u8", [size], device, group))
            rank = dist.get_global_rank(group, peer)
            transfers.append(dist.P2POp(operation, memory, rank, group, TAG))
    return dist.batch_isend_irecv(transfers) if transfers else []


def require_agreement(group: dist.ProcessGroup, own: str) -> None:
    """Every rank gets the same verdict."""
    settings = [own] * group.size()
    dist.all_gather_object(settings, own, group)
    for rank, other in enumerate(settings):
        if other != settings[0]:
            raise UsageError(
                f"ranks 0 and {rank} disagree on the format of gradients: {settings[0]} and {other}"
            )


class Residuals:
    """What rounding lost of each bucket. On a GPU, none of this waits."""

    def __init__(self, device: torch.device) -> None:
        self._kept: dict[int, tuple[list[int], torch.Tensor]] = {}
        self._latest_bucket = 0
        self._overflowed = torch.zeros((), dtype=torch.bool, device=device)

    def of(self, bucket: dist.GradBucket) -> torch.Tensor:
        if bucket.index() <= self._latest_bucket:
            self._begin_step()
        self._latest_bucket = bucket.index()
        # Buckets are dealt anew after the first step.
        layout = [id(parameter) for parameter in bucket.parameters()]
        kept = self._kept.get(bucket.index())
        if kept is None or kept[0] != layout:
            dtype = torch.promote_types(bucket.buffer().dtype, torch.float32)
            kept = layout, torch.zeros_like(bucket.buffer(), dtype=dtype)
            self._kept[bucket.index()] = kept
        return kept[1]

    def watch(self, averages: torch.Tensor) -> None:
        """All ranks have the same averages, so all notice an overflow on any."""
        if averages.numel():
            self._overflowed |= ~torch.stack(averages.aminmax()).isfinite().all()

    def _begin_step(self) -> None:
        # A step that overflowed is skipped, and what it lost is at a loss scale that was too high.
        for _, residual in self._kept.values():
            residual.masked_fill_(self._overflowed, 0)
        self._overflowed.zero_()


class HookState:
    """The settings and state of `allreduce_hook` for one model.

    All ranks must use the same settings. A copied or unpickled `HookState` keeps the settings and
    starts with no error feedback. A process group cannot be pickled, so set `group` again after
    unpickling, unless the group had all ranks.

    Args:
        wire: The format in which gradients are sent. The lossy fixed-rate formats are `"f16"`,
            `"bf16"`, `"mxfp8"`, `"mxint8"` and `"mxfp4"`, and `"none"` sends them as they are. A
            preset or a pipeline of codecs is lossless unless `abs` is given.
        abs: The absolute error bound for a preset or a pipeline.
        error_feedback: Whether to add a fixed-rate format's rounding errors to the next step's
            gradients. This keeps a `float32` for each element of the parameters.
        group: The process group that carries the messages and sets their timeout: gloo for a CPU,
            or NCCL for a GPU. The default is the group of all ranks.
    """

    def __init__(
        self,
        wire: str = "bf16",
        *,
        abs: float | None = None,
        error_feedback: bool = False,
        group: dist.ProcessGroup | None = None,
    ) -> None:
        self.group = group
        self._wire = wire
        self._abs = None if abs is None else float(abs)
        self._error_feedback = bool(error_feedback)
        self._pickled_group_size: int | None = None
        self._averager: _core.Averager | None = None
        self._stream: torch.cuda.Stream | None = None
        self._residuals: Residuals | None = None

    def __repr__(self) -> str:
        return f"HookState({self._wire!r}, abs={self._abs}, error_feedback={self._error_feedback})"

    def __getstate__(self) -> dict[str, object]:
        size = self.group.size() if self.group else self._pickled_group_size
        unset = dict.fromkeys(["group", "_averager", "_stream", "_residuals"])
        return vars(self) | unset | {"_pickled_group_size": size}

    def __copy__(self) -> "HookState":
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__(), group=self.group)
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> "HookState":
        return self.__copy__()

    def _connect(self, values: View) -> _core.Averager:
        group = self.group or dist.group.WORLD
        if self.group is None and self._pickled_group_size not in (None, group.size()):
            raise UsageError("this HookState lost its process group in a pickle; set its `group`")
        if values.device != HOST and dist.get_backend(group) == "gloo":
            raise UsageError("gloo sends no GPU memory between two ranks; use NCCL")
        # First, so that no rank refuses its own settings while the others wait for it.
        require_agreement(group, f"{values.dtype} with {self!r}")
        start = functools.partial(start_transfers, group, values.device)
        frames = Request.of({"pipeline": self._wire, "abs": self._abs}).core_options()
        return _core.Averager(start, group.rank(), group.size(), self._wire, frames, values.place())

    def _average(self, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
        gradients = bucket.buffer()
        values = TORCH.view(gradients)
        self._averager = self._averager or self._connect(values)
        if self._error_feedback:
            self._residuals = self._residuals or Residuals(gradients.device)
            residual = self._residuals.of(bucket)
            self._averager.average(values.extent, values.dtype, residual.data_ptr())
            self._residuals.watch(gradients)
        else:
            self._averager.average(values.extent, values.dtype, 0)
        done: torch.futures.Future[torch.Tensor] = torch.futures.Future(
            devices=[gradients.device] if gradients.is_cuda else None
        )
        done.set_result(gradients)
        return done


def allreduce_hook(state: HookState, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """A `DistributedDataParallel` communication hook that sends gradients compressed.

    Register it with `model.register_comm_hook(HookState(...), allreduce_hook)`.

    Args:
        state: The format and the process group.
        bucket: The gradients to average, which PyTorch supplies.

    Returns:
        A future of the gradients averaged over all ranks. Every rank gets the same bits.

    Raises:
        UsageError: The ranks differ in their settings or in the dtype of their gradients.
    """
    device = bucket.buffer().device
    if device.type != "cuda":
        return state._average(bucket)
    # On a stream of its own, so that the backward pass goes on beside it.
    state._stream = state._stream or torch.cuda.Stream(device)
    state._stream.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(state._stream):
        return state._average(bucket)
