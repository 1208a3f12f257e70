from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import warppack


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def test_dlpack_and_arrow_arrays(field):
    pa = pytest.importorskip("pyarrow")
    assert np.array_equal(warppack.compress(OnlyDLPack(field)).decompress(), field)
    assert warppack.compress(pa.array([4, 5, 6])[1:]).decompress().tolist() == [5, 6]
    for x, message in [(OnlyDLPack(field.T), "contiguous"), (pa.array([1, None]), "nulls")]:
        with pytest.raises(warppack.UsageError, match=message):
            warppack.compress(x)


def test_torch(field, device, tmp_path):
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.int64):
        x = (50 * torch.from_numpy(field)).to(device, dtype).transpose(0, 2)
        frame = warppack.compress(x)
        y = warppack.decompress(frame)
        assert (y.device, y.dtype) == (x.device, dtype)
        assert torch.equal(y.float(), x.float())
        assert torch.equal(frame[5:40:2, 3].float(), x[5:40:2, 3].float())
    weights = {"w": torch.nn.Parameter(torch.randn(300, 200, device=device))}
    warppack.save(tmp_path / "w.wpk", weights)
    loaded = warppack.load(tmp_path / "w.wpk", device=device, framework="torch")
    assert torch.equal(loaded["w"], weights["w"])


@pytest.mark.usefixtures("gpu")
def test_torch_on_the_callers_stream(field):
    torch = pytest.importorskip("torch")
    x = torch.zeros(field.shape, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x += 1
        frame = warppack.compress(x).scatter([[0, 0, 0]], 2 * x[None, :1, :1, :1])
        assert warppack.decompress(frame).sum().item() == field.size + 1


@pytest.mark.usefixtures("gpu")
def test_small_calls_of_many_threads_and_streams_keep_apart():
    torch = pytest.importorskip("torch")

    def round_trips(seed):
        streams = [torch.cuda.Stream(), torch.cuda.Stream()]
        made = []
        for step in range(40):
            with torch.cuda.stream(streams[step // 2 % 2]):
                x = torch.arange(3000, device="cuda") * (40 * seed + step)
                made.append((x, warppack.compress(x)))
        torch.cuda.synchronize()
        return all(torch.equal(frame.decompress(), x) for x, frame in made)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trips, range(8)))


def test_damage_is_found_on_each_device(field, device):
    damaged = bytearray(bytes(warppack.compress(field)))
    damaged[-100] ^= 1
    with pytest.raises(warppack.DataError, match="checksum"):
        warppack.decompress(damaged, device=device)


def test_jax(field, device):
    jax = pytest.importorskip("jax")
    x = jax.device_put(field, jax.devices(device)[0]).astype("bfloat16")
    y = warppack.compress(x).decompress()
    assert (y.devices(), y.dtype) == (x.devices(), x.dtype)
    assert (y == x).all()
    with pytest.raises(warppack.UsageError, match="narrow"):
        warppack.compress(field.astype("f8")).to(device, "jax").decompress()


@pytest.mark.usefixtures("gpu")
def test_cupy_and_the_cuda_array_interface(field):
    cupy = pytest.importorskip("cupy")
    x = cupy.asarray(field)
    frame = warppack.compress(x.T, rel=1e-3)
    assert frame.device == "cuda:0"
    assert bytes(frame) == bytes(warppack.compress(field.T, rel=1e-3))
    assert float(abs(frame.decompress() - x.T).max()) <= frame.max_error

    class OnlyInterface:
        __cuda_array_interface__ = x.__cuda_array_interface__

    restored = warppack.compress(OnlyInterface()).decompress()
    assert isinstance(restored, warppack.DeviceArray)
    assert (cupy.from_dlpack(restored) == x).all()
    assert (
        cupy.asarray(warppack.decompress(bytes(warppack.compress(field)), device="cuda")) == x
    ).all()


def test_a_gpu_where_there_is_none(field):
    if warppack.why_no_gpu() is None:
        pytest.skip("there is a GPU")
    with pytest.raises(warppack.DeviceError, match="no GPU"):
        warppack.compress(field).to("cuda")
