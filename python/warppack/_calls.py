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
    """The compression options of `compress` and `save`.

    Give at most one of the error bounds `abs`, `rel` and `pointwise`. Without a bound, compression
    is lossless.

    Attributes:
        pipeline: The preset `"fast"`, `"auto"` (the default) or `"small"`, or a pipeline of codecs
            such as `"float_split > ans"`.
        abs: The maximum absolute error of any value.
        rel: The maximum error of any value, as a fraction of the array's range.
        pointwise: The maximum error of each value, as a fraction of its magnitude.
        fill: One or two fill values, which stay exact under an error bound. NaN and infinities
            always stay exact.
        huge: The magnitude from which values stay exact under an error bound. The default is 1e20.
        tile: The shape of a tile, the unit that is decompressed independently. By default warppack
            chooses it.
        checksums: Whether each tile has a checksum. The default is `True`.
    """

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
    """Compresses an array on the device that holds it.

    Args:
        array: An array of NumPy, PyTorch, CuPy or JAX, a bytes-like object, a column of Arrow,
            pandas or Polars without nulls, or any C-contiguous array that supports DLPack or the
            CUDA array interface.
        base: An earlier version of the array. The frame then stores only the difference, and
            `decompress` needs the same base. The result is an ordinary frame if the base has
            another dtype or shape, or if the difference would save less than a fifth.
        threads: The maximum number of CPU threads. The default, 0, uses one per core.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.
        **options: `pipeline` is `"fast"`, `"auto"` (the default), `"small"` or a pipeline of
            codecs. One of `abs`, `rel` and `pointwise` sets an error bound for floats and complex
            numbers; without one, compression is lossless. Under a bound, NaN, infinities, the
            values in `fill` and magnitudes of `huge` or more stay exact. `tile` sets the shape of a
            tile, and `checksums=False` omits checksums.

    Returns:
        The compressed array, on the same device as `array`.

    Raises:
        UsageError: The dtype cannot be stored, or an option does not suit the array.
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
    """Decompresses a frame into an array.

    Args:
        frame: A `Frame`, or the bytes of exactly one frame.
        base: The array that was given to `compress` as `base`. An ordinary frame accepts a base
            too, so the caller need not know which kind it has.
        out: An array to overwrite. It must be writable and C-contiguous, with the frame's dtype and
            shape. It may be `base` itself, and an error then leaves it unchanged.
        device: Where to put the result, such as `"cpu"` or `"cuda"`. The default is the device of
            `base` if there is one, and otherwise the frame's device.
        threads: The maximum number of CPU threads. The default, 0, uses one per core.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Returns:
        `out`, or a new array. A new array belongs to the framework of `base` if there is one, and
            otherwise to the frame's.

    Raises:
        DataError: The frame is corrupt, or was made from another base.
        UsageError: `out` does not fit, or the frame is a difference and `base` is missing.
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
    """Decompresses several frames together.

    On a GPU this takes one launch for each kernel that the frames need, instead of one per frame.

    Args:
        frames: Frames or their bytes, all on one device. Their dtypes, shapes and pipelines may
            differ. Differences are not accepted.
        threads: The maximum number of CPU threads. The default, 0, uses one per core.
        progress: `True` to show a tqdm bar, or a function `(done, total)` that receives counts of
            uncompressed bytes.

    Returns:
        One array for each frame, in the same order.
    """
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
