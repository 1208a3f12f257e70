import numpy as np
import pytest

import warppack
from warppack import batch


def on(device, array):
    return warppack.compress(array).to(device).decompress()


def on_host(array):
    return warppack.compress(array).to("cpu").decompress()


@pytest.mark.parametrize("codec", ["lz4", "ans", "snappy"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_chunks_of_any_size_come_back(codec, dtype, device):
    chunks = [(np.arange(size) // 50 % 7).astype(dtype) for size in (0, 1, 777, 100_000)]
    packed = batch.compress([on(device, chunk) for chunk in chunks], codec)
    assert packed[-1].shape[0] < 0.85 * chunks[-1].nbytes
    for sizes in (None, [chunk.nbytes + 3 for chunk in chunks]):
        restored = batch.decompress(packed, codec, dtype=dtype, sizes=sizes)
        for ours, chunk in zip(restored, chunks, strict=True):
            np.testing.assert_array_equal(on_host(ours), chunk, strict=True)


@pytest.mark.parametrize(("name", "arrows_name"), [("lz4", "lz4_raw"), ("snappy", "snappy")])
def test_chunks_are_arrows(name, arrows_name, device):
    codec = pytest.importorskip("pyarrow").Codec(arrows_name)
    text = b"to be or not to be " * 500
    (packed,) = batch.compress([on(device, text)], name)
    assert codec.decompress(bytes(on_host(packed)), len(text), asbytes=True) == text
    theirs = codec.compress(text)
    for restored in batch.decompress([theirs, theirs.to_pybytes(), theirs[:]], name):
        assert bytes(restored) == text


def test_a_bad_chunk_is_named_and_leaves_the_others(device):
    (good,) = batch.compress([b"abc" * 333])
    chunks = [on(device, own) for own in (good, good[:-2], good)]
    with pytest.raises(warppack.DataError, match="chunk 1 is malformed"):
        batch.decompress(chunks)
    first, second, third = batch.decompress(chunks, sizes=[999, 999, 998], strict=False)
    assert (bytes(on_host(first)), second, third) == (b"abc" * 333, None, None)
    with pytest.raises(warppack.DataError, match="chunk 0"):
        batch.decompress(chunks[:1], dtype="f4")


def test_mistakes_are_named():
    assert batch.compress([]) == batch.decompress([]) == warppack.decompress_many([]) == []
    for call, message in [
        (lambda: batch.compress([b"a"], "zip"), "zip"),
        (lambda: batch.compress([b"a"], "zstd"), "only be decompressed"),
        (lambda: batch.compress([b"a", np.zeros(3)]), "one dtype"),
        (lambda: batch.compress([bytes(17 << 20)]), "16 MiB"),
        (lambda: batch.decompress([b"a"], sizes=[1, 2]), "each chunk"),
    ]:
        with pytest.raises(warppack.UsageError, match=message):
            call()


def test_tensors_give_tensors(device):
    torch = pytest.importorskip("torch")
    chunks = list(torch.randn(5, 4000, device=device).bfloat16())
    restored = batch.decompress(batch.compress(chunks, "ans"), "ans", dtype=torch.bfloat16)
    assert torch.equal(torch.stack(restored), torch.stack(chunks))


def test_many_frames_decode_together(field, device):
    arrays = [field, np.arange(5000), np.empty((0, 2), "u1"), field[0].astype("f2")]
    frames = [warppack.compress(array).to(device) for array in arrays]
    for ours, array in zip(warppack.decompress_many(frames), arrays, strict=True):
        np.testing.assert_array_equal(on_host(ours), array, strict=True)
    damaged = bytearray(bytes(frames[0]))
    damaged[-100] ^= 1
    with pytest.raises(warppack.DataError, match="task 1"):
        warppack.decompress_many([frames[1], warppack.Frame(damaged).to(device)])
