import numpy as np
import pytest

import warppack

codegen = pytest.importorskip("warppack.codegen", exc_type=ImportError)

KERNEL = """
using byte = unsigned char;
extern "C" __device__ int unpack(const void*, void*, size_t, size_t, size_t*, byte*, byte*);
extern "C" __global__ void run(byte* chunk, size_t size, byte* to, size_t room, size_t* made) {
  extern __shared__ __align__(16) byte scratch[];
  made[1] = unpack(chunk, to, size, room, made, scratch, nullptr);
}
"""


def linked(function):
    parts = [function.generate(), codegen.compile(KERNEL, sm=function.sm)]
    return codegen.link(parts, sm=function.sm)


def test_a_function_links_with_a_kernel():
    function = codegen.DeviceFunction("lz4", "decompress", sm=800, symbol="unpack")
    assert linked(function).startswith(b"\x7fELF")


def test_a_function_tells_what_it_needs():
    function = codegen.DeviceFunction(
        "ans", "compress", sm=900, dtype="bfloat16", max_chunk_bytes=4096, block=(32, 4)
    )
    assert function.max_compressed_bytes > 4096
    assert function.shared_bytes > 0
    assert "bf16" in function.symbol
    assert function.symbol in function.source


def test_mistakes_are_named():
    for call, message in [
        (lambda: codegen.DeviceFunction("zip", "compress", sm=800), "lz4"),
        (lambda: codegen.DeviceFunction("lz4", "compress", sm=800), "chunk"),
        (lambda: codegen.DeviceFunction("lz4", "decompress", sm=90), "SM"),
        (lambda: codegen.compile("no C++", sm=800), "source.cu"),
        (lambda: codegen.link([codegen.compile(KERNEL, sm=800)], sm=800), "unpack"),
    ]:
        with pytest.raises(warppack.UsageError, match=message):
            call()


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize(("codec", "block"), [("lz4", None), ("ans", 128)])
def test_cupy_launches_it(codec, block):
    cupy = pytest.importorskip("cupy")
    sm = 10 * int(cupy.cuda.Device().compute_capability)
    function = codegen.DeviceFunction(codec, "decompress", sm=sm, block=block, symbol="unpack")
    assert function.global_bytes == 0
    module = cupy.cuda.Module()
    module.load(linked(function))
    values = (cupy.arange(50_000) // 9 % 31).astype("u1")
    (chunk,) = warppack.batch.compress([values], codec)
    restored, made = cupy.zeros_like(values), cupy.ones(2, "u8")
    arguments = (chunk, np.uint64(chunk.size), restored, np.uint64(restored.size), made)
    module.get_function("run")((1,), (block or 32,), arguments, shared_mem=function.shared_bytes)
    assert made.tolist() == [values.size, 0]
    assert (restored == values).all()
