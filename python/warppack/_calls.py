"""Compressing and restoring one array."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from typing_extensions import Unpack

from warppack import _core
from warppack._frame import Frame, trimmed
from warppack._frameworks import Array, View, view_of
from warppack.errors import UsageError

ABSOLUTE, RELATIVE, POINTWISE = 1, 2, 3


class Options(TypedDict, total=False):
    pipeline: str
    abs: float | None
    rel: float | None
    pointwise: float | None
    fill: float | Sequence[float]
    huge: float
    tile: Sequence[int]
    checksums: bool


class Request(NamedTuple):
    """Options in a form that can be a key."""

    pipeline: str
    tile: tuple[int, ...]
    checksums: bool
    bound_kind: int
    amount: float
    fills: tuple[float, ...]
    huge: float
    value_range: tuple[float, float] | None = None

    @classmethod
    def of(cls, options: Options) -> "Request":
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(
                f"no option {min(unknown)}; there are {', '.join(Options.__annotations__)}"
            )
        amounts = [options.get("abs"), options.get("rel"), options.get("pointwise")]
        bounds = [(kind, own) for kind, own in enumerate(amounts, ABSOLUTE) if own is not None]
        if len(bounds) > 1:
            raise UsageError("give one of abs, rel and pointwise")
        kind, amount = bounds[0] if bounds else (0, 0)
        fills = np.ravel(options["fill"]).astype(float).tolist() if "fill" in options else []
        return cls(
            options.get("pipeline", "auto"),
            tuple(options.get("tile", ())),
            bool(options.get("checksums", True)),
            kind,
            float(amount),
            tuple(fill for fill in fills if np.isfinite(fill)),
            float(options.get("huge", 1e20)),
        )

    def core_options(self) -> _core.Options:
        return _core.Options(*self)


DEFAULTS = Request.of({})


@functools.lru_cache(maxsize=256)
def describe(dtype: str, shape: tuple[int, ...], request: Request) -> _core.Descriptor:
    return _core.Descriptor(dtype, shape, request.core_options())


def encode(described: _core.Descriptor, values: View, threads: int) -> View:
    """Returns the frame, at the start of scratch memory."""
    place = values.place(threads)
    capacity = described.max_compressed_size
    needed = described.workspace_bytes(True, values.device)
    room = values.scratch(capacity + needed, place)
    frame, workspace = (room.address, capacity), (room.address + capacity, needed)
    return room.part(0, [described.compress(values.extent, frame, workspace, place)])


def compress(array: Array, *, threads: int = 0, **options: Unpack[Options]) -> Frame:
    """Compresses an array of NumPy, PyTorch, CuPy, JAX or Arrow where it lies.

    With `abs`, `rel` (to the range) or `pointwise`, floats may change by so much and no more; NaN,
    infinities, `fill` values and magnitudes from `huge` on stay exact. `pipeline` is "fast",
    "auto", "small" or a line. `threads` limits the CPU's, and 0 means one for each core.
    """
    values = view_of(array)
    described = describe(values.dtype, values.shape, Request.of(options) if options else DEFAULTS)
    frame = encode(described, values, threads)
    return Frame._of(described, trimmed(frame, frame.shape[0]))


def decompress(
    frame: Frame | Array, *, out: Array = None, device: object = None, threads: int = 0
) -> Array:
    """Restores a frame, or the bytes of one, where it lies or else on `device` or in `out`."""
    own = frame if isinstance(frame, Frame) else Frame(frame)
    return (own if device is None else own.to(device)).decompress(out, threads)


def frame_set(frames: Sequence[Frame], targets: Sequence[View], threads: int = 0) -> _core.FrameSet:
    """The caller keeps the frames and the targets alive."""
    if any(frame._bytes.device != targets[0].device for frame in frames):
        raise UsageError("the frames must lie on one device")
    pairs = zip(frames, targets, strict=True)
    tasks = [(frame._described, frame._bytes.extent, target.extent) for frame, target in pairs]
    return _core.FrameSet(tasks, targets[0].place(threads))


def decompress_many(frames: Iterable[Frame], *, threads: int = 0) -> list[Array]:
    """Restores frames of any dtypes and pipelines, all on one device, in one or two launches."""
    given = list(frames)
    targets = [frame._bytes.new(frame.shape, frame._described.dtype) for frame in given]
    if targets:
        frame_set(given, targets, threads).decompress(targets[0].place(threads), True)
    return [target.result() for target in targets]
