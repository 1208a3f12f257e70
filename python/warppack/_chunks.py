"""What the codecs for chunked stores share."""

from collections.abc import Sequence

from warppack import _core
from warppack._frameworks import NUMPY, Array
from warppack.errors import UsageError


def checked_bound(bound: float | None) -> float | None:
    if bound is not None and not 0 < bound < float("inf"):
        raise UsageError(f"abs is a positive, finite number, not {bound}; None loses nothing")
    return None if bound is None else float(bound)


def encode_chunk(chunk: Array, pipeline: str, bound: float | None, fills: Sequence[float]) -> bytes:
    values = NUMPY.view(chunk)
    return _core.compress_chunk(
        values.dtype, values.shape, values.extent, pipeline, bound or 0.0, fills
    )
