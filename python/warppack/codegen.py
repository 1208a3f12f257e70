"""LZ4 and ANS as device functions for your own kernels. Importing this loads NVRTC and nvJitLink.

An `sm` is 900 for compute capability 9.0. Nothing here needs a GPU.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from numpy.typing import DTypeLike

from warppack._elements import dtype_of
from warppack.errors import UsageError

try:
    from warppack import _codegen
except ImportError as cause:
    raise ImportError(
        "warppack.codegen needs a build with CUDA 12.8 or later, and its NVRTC and nvJitLink. "
        "For a wheel, pip install 'warppack[codegen]' brings them."
    ) from cause

__all__ = ["DeviceFunction", "compile", "link"]


class DeviceFunction(_codegen.Function):
    """An `extern "C"` function that a warp calls, or else a block of `block` threads.

    It tells its `symbol`, its `source`, and the scratch and the alignments that it needs.
    """

    def __init__(
        self,
        codec: Literal["lz4", "ans"],
        direction: Literal["compress", "decompress"],
        *,
        sm: int,
        dtype: DTypeLike = "uint8",
        max_chunk_bytes: int | None = None,
        block: int | Sequence[int] | None = None,
        symbol: str | None = None,
        checked: bool = True,
    ) -> None:
        if codec not in ("lz4", "ans") or direction not in ("compress", "decompress"):
            raise UsageError('the codec is "lz4" or "ans", and it can "compress" or "decompress"')
        threads = [block] if isinstance(block, int) else block
        super().__init__()
        self.describe(
            codec == "ans",
            direction == "compress",
            dtype_of(dtype),
            sm,
            max_chunk_bytes,
            None if threads is None else [*threads, *[1] * (3 - len(threads))],
            symbol,
            checked,
        )
        self.sm = sm
        self._source = self.source  # The first query checks that the choices agree.

    def generate(self) -> bytes:
        """Its LTO-IR, which links for its `sm` and later ones."""
        return compile(self._source, sm=self.sm)


def compile(source: str, *, sm: int, options: Sequence[str] = ()) -> bytes:
    """CUDA C++20 to LTO-IR. The source may include <warppack/device/codec.cuh>."""
    return _codegen.compile(source, sm, options)


def link(parts: Iterable[bytes], *, sm: int) -> bytes:
    """Links and optimises LTO-IR into a cubin."""
    return _codegen.link(list(parts), sm)
