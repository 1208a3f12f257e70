"""Compressing and restoring one array."""

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from typing_extensions import Unpack

from warppack import _core
from warppack._bases import NO_BASE, base_like
from warppack._elements import Element, element_named, shown
from warppack._frame import LONGEST_NAME_IN_HEADER, NAME_FOLLOWS, POINTWISE, Frame
from warppack._frameworks import view_of
from warppack._progress import Progress, watching
from warppack._views import Array, View
from warppack.errors import UsageError

ABSOLUTE, RELATIVE = 1, 2
PART_OF_MODULUS = 0.70710678  # Just under the root of a half.


class Options(TypedDict, total=False):
    pipeline: str
    abs: float | None
    rel: float | None
    pointwise: float | None
    fill: complex | Sequence[complex]
    huge: float
    tile: Sequence[int] | None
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
        given = np.ravel(options.get("fill", ()))
        if given.dtype.kind == "c":  # Zeros stay in any case.
            given = np.setdiff1d([given.real, given.imag], [0])
        fills = given.astype(float).tolist()
        pipeline = options.get("pipeline", "auto")
        if not isinstance(pipeline, str) or pipeline.lower().endswith(".toml") or "[[" in pipeline:
            raise UsageError(
                "pipeline is a preset or a line such as 'float_split > ans'; TOML is for the "
                "command line and C++, and `warppack inspect` shows the line that it becomes"
            )
        tile = options.get("tile")
        return cls(
            pipeline,
            () if tile is None else tuple(tile),
            bool(options.get("checksums", True)),
            kind,
            float(amount),
            tuple(fill for fill in fills if np.isfinite(fill)),
            float(options.get("huge", 1e20)),
        )

    def for_words_of(self, element: Element, shape: tuple[int, ...]) -> "Request":
        """What gives such elements this tile and bound, when it is asked of their words."""
        if self.bound_kind and element.stored_name and not element.takes_bound:
            raise UsageError(f"a bound needs floats or complex numbers, not {shown(element.name)}")
        if not (self.bound_kind and element.is_complex):
            return self._replace(tile=element.stored_shape(self.tile) if self.tile else ())
        # Real and imaginary parts get tiles of their own, since neither predicts the other.
        tile = self.tile or _core.Descriptor(element.storage, shape, self.core_options()).tile
        share = 1 if self.bound_kind == POINTWISE else PART_OF_MODULUS
        return self._replace(tile=(*tile, 1), amount=self.amount * share)

    def core_options(self) -> _core.Options:
        return _core.Options(*self)


DEFAULTS = Request.of({})


@functools.lru_cache(maxsize=256)
def describe(
    dtype: str, shape: tuple[int, ...], request: Request, is_difference: bool = False
) -> _core.Descriptor:
    element = element_named(dtype)
    name = NAME_FOLLOWS if len(dtype) > LONGEST_NAME_IN_HEADER else element.stored_name
    options = request.for_words_of(element, shape).core_options()
    return _core.Descriptor(
        element.storage, element.stored_shape(shape), options, name, is_difference
    )


def encode(
    described: _core.Descriptor, values: View, threads: int, base: View | None = None
) -> View:
    """Returns the frame, at the start of scratch memory."""
    place = values.place(threads)
    capacity = described.max_compressed_size
    needed = described.workspace_bytes(True, values.device)
    room = values.scratch(capacity + needed, place)
    frame, workspace = (room.address, capacity), (room.address + capacity, needed)
    earlier = NO_BASE if base is None else base.extent
    return room.part(0, [described.compress(values.extent, earlier, frame, workspace, place)])


def compress(
    array: Array,
    *,
    base: Array = None,
    threads: int = 0,
    progress: Progress = None,
    **options: Unpack[Options],
) -> Frame:
    """Compresses an array of NumPy, PyTorch, CuPy, JAX or Arrow where it lies.

    With `abs`, `rel` (to the range) or `pointwise`, floats and complex numbers may change by so
    much and no more; NaN, infinities, `fill` values and magnitudes from `huge` on stay exact.
    `pipeline` is "fast", "auto", "small" or a line. `threads` limits the CPU's, and 0 means one for
    each core. `progress` is True for a bar, or a function of the bytes that are done and of all.

    With `base`, an earlier state of the array, the frame holds only what differs from that. It is
    an ordinary one if that is nearly as small, or if the base has another dtype or shape.
    """
    values = view_of(array)
    if progress is not None:
        with watching(progress, lambda: values.extent[1]):
            return compress_view(values, base, threads, options)
    return compress_view(values, base, threads, options)


def compress_view(values: View, base: Array, threads: int, options: Options) -> Frame:
    request = Request.of(options) if options else DEFAULTS
    alone = describe(values.dtype, values.shape, request)
    has_long_name = len(values.dtype) > LONGEST_NAME_IN_HEADER
    tail = bytes(compress(values.dtype.encode(), threads=1)) if has_long_name else b""
    difference = None
    if base is not None:
        described = describe(values.dtype, values.shape, request, True)
        if (earlier := base_like(values, base)) is not None:
            made = encode(described, values, threads, earlier)
            difference = Frame._of(described, values.element, made, tail)
            if described.is_sparse_difference(difference.nbytes):
                return difference
            del made
    whole = encode(alone, values, threads)
    if difference is not None and _core.is_worth_its_base(difference.nbytes, whole.shape[0]):
        return difference
    return Frame._of(alone, values.element, whole, tail)


def decompress(
    frame: Frame | Array,
    *,
    base: Array = None,
    out: Array = None,
    device: object = None,
    threads: int = 0,
    progress: Progress = None,
) -> Array:
    """Restores a frame, or the bytes of one, where it lies or else on `device` or in `out`.

    A difference needs its `base`, and is decoded where that lies. If `out` is the base, an error
    changes nothing.
    """
    own = frame if isinstance(frame, Frame) else Frame(frame)
    placed = own if device is None else own.to(device)
    if device is not None and base is not None and out is None:
        seen = view_of(base)
        base = seen.moved(seen.framework, placed._bytes.device)
    if progress is not None:
        with watching(progress, lambda: own._described.uncompressed_size):
            return placed.decompress(out, threads, base=base)
    return placed.decompress(out, threads, base=base)


def decompress_many(
    frames: Iterable[Frame | Array], *, threads: int = 0, progress: Progress = None
) -> list[Array]:
    """Restores frames of any dtypes and pipelines, all on one device, in one or two launches."""
    given = [own if isinstance(own, Frame) else Frame(own) for own in frames]
    if len({frame.device for frame in given}) > 1:
        raise UsageError("the frames must lie on one device")
    targets = [frame._new(frame.shape) for frame in given]
    pairs = zip(given, targets, strict=True)
    tasks = [(frame._described, frame._bytes.extent, target.extent) for frame, target in pairs]
    with watching(progress, lambda: sum(target.extent[1] for target in targets)):
        if targets:
            _core.decompress_frames(tasks, targets[0].place(threads))
    return [target.result() for target in targets]
