"""Generates LZ4 and ANS device functions and links them with your own CUDA kernels.

Describe a function with `DeviceFunction`, compile your kernel with `compile`, and pass both to
`link` to get a cubin. Importing this module loads NVRTC and nvJitLink. It does not need a GPU.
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
    """An `extern "C"` device function that compresses or decompresses one chunk.

    All threads of a warp or of a thread block call the function together.

    Args:
        codec: The algorithm, `"lz4"` or `"ans"`.
        direction: `"compress"` or `"decompress"`.
        sm: The oldest architecture to support, such as 900 for compute capability 9.0.
        dtype: The element type. LZ4 accepts `uint8`, `uint16` and `uint32`. ANS accepts `uint8`
            and the float types.
        max_chunk_bytes: The largest uncompressed chunk, up to 16 MiB. It is required for a
            compressor. The default for a decompressor is 16 MiB.
        block: The size of the calling block, as a number of threads or as up to three
            dimensions. By default, one warp calls the function.
        symbol: The function's name, which is used exactly as given. The default name encodes
            the other arguments.
        checked: Whether the function accepts an output capacity and returns a status. `False`
            selects nvCOMPDx's signature, which does neither.

    Attributes:
        sm: The architecture that was passed in.
        symbol: The name under which your kernel declares the function.
        source: The function's CUDA C++ source.
        shared_bytes: The shared scratch memory that each calling warp or block needs.
        global_bytes: The global scratch memory that each calling warp or block needs.
        shared_alignment: The required alignment of the shared scratch memory, in bytes.
        global_alignment: The required alignment of the global scratch memory, in bytes.
        input_alignment: The required alignment of the input, in bytes.
        output_alignment: The required alignment of the output, in bytes.
        max_compressed_bytes: For a compressor, an output capacity that is enough for every chunk.

    Raises:
        UsageError: The combination of arguments is not supported.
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
        """Returns the function as LTO-IR, which links for `sm` and later architectures."""
        return compile(self._source, sm=self.sm)


def compile(source: str, *, sm: int, options: Sequence[str] = ()) -> bytes:
    """Compiles CUDA C++20 source with NVRTC.

    Args:
        source: The source code. It can include `<warppack/device/codec.cuh>`.
        sm: The architecture, such as 900 for compute capability 9.0.
        options: Extra command-line options for NVRTC.

    Returns:
        LTO-IR to pass to `link`.
    """
    return _codegen.compile(source, sm, options)


def link(parts: Iterable[bytes], *, sm: int) -> bytes:
    """Links LTO-IR with nvJitLink and optimises the result.

    Args:
        parts: The results of `compile` and `DeviceFunction.generate`.
        sm: The architecture of the GPU that will run the code. It must not be older than the
            architecture of any part.

    Returns:
        A cubin, which you can load with CuPy or `cuda.core`.
    """
    return _codegen.link(list(parts), sm)
