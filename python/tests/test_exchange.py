"""What passes to and from a framework: types, flags, versions and streams."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import warppack
from warppack import _core, _frameworks, _views

TORCH_TYPES = ["complex32", "complex64", "complex128", "float8_e8m0fnu", "float4_e2m1fn_x2"]
TORCH_TYPES += ["float8_e4m3fnuz", "float8_e5m2fnuz"]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


class OnlyDLPack:
    def __init__(self, array, **forced):
        self.__dlpack__ = lambda **asked: array.__dlpack__(**asked, **forced)
        self.__dlpack_device__ = array.__dlpack_device__


@pytest.mark.parametrize("name", TORCH_TYPES)
@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_pytorchs_types(torch, name, device, tmp_path):
    if not hasattr(torch, name):
        pytest.skip(f"this PyTorch has no {name}")
    dtype = getattr(torch, name)
    data = np.random.default_rng(4).integers(0, 256, (6, 10, dtype.itemsize), np.uint8)
    x = torch.from_numpy(data).to(device).view(dtype)[..., 0]

    def check(y, expected):
        assert (y.dtype, y.device, y.shape) == (dtype, x.device, expected.shape[:-1])
        assert warppack.compress(y).to("cpu", "numpy").decompress().tobytes() == expected.tobytes()

    check(warppack.compress(x).decompress(), data)
    check(warppack.compress(x.T).decompress(), data.swapaxes(0, 1))
    check(warppack.compress(x)[::-2, 3:], data[::-2, 3:])
    as_numpy = warppack.decompress(bytes(warppack.compress(x)))
    warppack.save(tmp_path / "a.wpk", {"x": x, "as_numpy": as_numpy})
    for y in warppack.load(tmp_path / "a.wpk", device=device, framework="torch").values():
        check(y, data)


def test_what_pytorch_lacks_is_refused_by_name(torch):
    with pytest.raises(warppack.UsageError, match="PyTorch has no datetime64"):
        warppack.compress(np.zeros(3, "M8[s]")).to(framework="torch").decompress()
    with pytest.raises(warppack.UsageError, match="bits8"):
        warppack.compress(torch.empty(3, dtype=torch.bits8))


def test_lazy_views_are_resolved(torch, device):
    z = torch.tensor([[1 + 2j, 3 - 4j], [5j, 6]], device=device)
    for lazy in (z.conj(), z.conj().T, z.conj().imag, z[:1, :1].conj().imag):
        expected = lazy.resolve_conj().resolve_neg().clone()
        frame = warppack.compress(lazy)
        assert torch.equal(frame.decompress(), expected)
        whole = frame.scatter([[0, 0]], lazy[None]).decompress()
        assert torch.equal(whole, expected)
    for out in (torch.zeros_like(z).conj(), torch.zeros_like(z[:1, :1]).conj().imag):
        values = torch.full(out.shape, 3 + 1j if out.is_complex() else 3.0, device=device)
        assert warppack.compress(values).decompress(out=out) is out
        assert torch.equal(out, values)


def test_autograd_learns_of_out(torch, device):
    frame = warppack.compress(torch.full((9,), 5.0, device=device))
    a, b = torch.ones(9, device=device, requires_grad=True), torch.ones(9, device=device)
    loss = (a * b).sum()
    frame.decompress(out=b)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()
    computed = 2 * a
    frame.decompress(out=computed).sum().backward()
    assert (computed.tolist(), a.grad.tolist()) == ([5] * 9, [0] * 9)
    assert frame.decompress(out=a).tolist() == [5] * 9
    with torch.inference_mode():
        assert frame.decompress(out=torch.ones(9, device=device)).tolist() == [5] * 9


def test_dlpacks_flags_say_whether_out_may_be_written():
    frame = warppack.compress(np.arange(5, dtype="c8"))
    out = np.zeros(5, "c8")
    with pytest.raises(warppack.UsageError, match="writable"):
        frame.decompress(out=OnlyDLPack(out, copy=True))
    out.flags.writeable = False
    with pytest.raises(warppack.UsageError, match="writable"):
        frame.decompress(out=OnlyDLPack(out))
    assert not warppack.compress(OnlyDLPack(out)).decompress().any()
    out.flags.writeable = True
    frame.decompress(out=OnlyDLPack(out))
    assert out.tolist() == [0, 1, 2, 3, 4]


class MockGpus:
    """Two GPUs whose memory is the host's. It records where each wait and each copy ran."""

    def __init__(self, monkeypatch):
        self.calls = []
        self._copy = _core.copy
        monkeypatch.setattr(_core, "DeviceBlock", self.block)
        monkeypatch.setattr(_core, "copy", self.copy)
        monkeypatch.setattr(_core, "wait", lambda place: self.calls.append(("wait", place)))

    @staticmethod
    def block(size, _device):
        memory = np.zeros(size, np.uint8)
        return type("Block", (), {"memory": memory, "address": memory.ctypes.data})()

    def copy(self, to, source, place):
        self.calls.append(("copy", place))
        self._copy(to, source, (_views.HOST, 0))


class OnStreams(_views.Framework):
    def __init__(self, first):
        self._first = first

    def stream(self, device):
        return self._first + device


@pytest.fixture
def mock_gpus(monkeypatch):
    return MockGpus(monkeypatch)


def test_a_copy_comes_after_the_work_of_both_streams(mock_gpus):
    one, other = OnStreams(100), OnStreams(200)
    source = _frameworks.view_of(np.arange(9)).moved(one, 0)
    assert mock_gpus.calls == [("copy", (0, 100))]
    for framework, device, waited in [(one, 1, (1, 101)), (other, 0, (0, 200))]:
        mock_gpus.calls.clear()
        moved = source.moved(framework, device)
        assert mock_gpus.calls == [("wait", waited), ("copy", (0, 100))]
        assert moved.on_host().tolist() == list(range(9))


def mock_array(values):
    return _frameworks.view_of(values).moved(_views.NUMPY, 1).result()


def test_a_device_array_honours_copy_and_dl_device(mock_gpus):
    array = mock_array(np.arange(4, dtype="c8"))
    address = array.__cuda_array_interface__["data"][0]
    for copy in (None, False, True):
        taken = _core.Imported(array.__dlpack__(max_version=(1, 0), copy=copy))
        assert (taken.address != address, taken.dtype) == (bool(copy), "complex64")
    mock_gpus.calls.clear()
    assert _core.Imported(array.__dlpack__(dl_device=(2, 0))).address != address
    assert mock_gpus.calls == [("wait", (0, 0)), ("copy", (1, 0))]
    on_host = np.from_dlpack(array, device="cpu")
    assert (on_host.tolist(), on_host.flags.writeable) == ([0, 1, 2, 3], True)
    for asked in ({"dl_device": (1, 0), "copy": False}, {"dl_device": (7, 0)}):
        with pytest.raises(BufferError):
            array.__dlpack__(**asked)
    with pytest.raises(BufferError, match="datetime64"):
        mock_array(np.zeros(2, "M8[s]")).__dlpack__()


@pytest.mark.usefixtures("mock_gpus")
def test_the_cuda_array_interface_is_valid_for_every_dtype():
    opaque = [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]
    opaque += [ml_dtypes.float8_e8m0fnu, [("a", ml_dtypes.float8_e5m2)]]
    for dtype in ["?", "u2", "f2", "c16", "M8[s]", "U2", [("a", "<i2"), ("b", ">f4")], *opaque]:
        values = np.ones(3, dtype)
        array = mock_array(values)
        interface = array.__cuda_array_interface__
        seen = np.asarray(type("Seen", (), {"__array_interface__": interface})())
        assert seen.dtype == (f"V{values.itemsize}" if dtype in opaque else values.dtype)


@pytest.mark.usefixtures("gpu")
def test_a_device_array_on_a_real_gpu(torch):
    x = np.arange(6, dtype="c8")
    array = warppack.decompress(warppack.compress(x), device="cuda")
    assert np.array_equal(np.from_dlpack(array, device="cpu"), x)
    torch.from_dlpack(array.__dlpack__(copy=True)).zero_()
    assert torch.from_dlpack(array).tolist() == x.tolist()
    halves = warppack.decompress(warppack.compress(np.ones(3, ml_dtypes.bfloat16)), device="cuda")
    assert warppack.compress(halves).dtype == ml_dtypes.bfloat16


@pytest.mark.usefixtures("gpu")
def test_no_call_returns_with_work_in_flight(torch):
    x = torch.randint(0, 256, (256 << 20,), dtype=torch.uint8, device="cuda")
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        frame = warppack.compress(x, pipeline="fast")
        assert stream.query()
        changed = frame.scatter([[0]], x[None, 8:16])
        assert stream.query()
        moved = changed.to(framework="numpy")
        assert stream.query()
    assert torch.equal(torch.from_dlpack(moved[:8]), x[8:16])


@pytest.mark.usefixtures("gpu")
def test_a_thread_is_left_without_a_context(tmp_path):
    warppack.save(tmp_path / "a.wpk", {"x": np.arange(9000)})
    script = """
import ctypes, sys, warppack
x = warppack.load(sys.argv[1], device="cuda:0")["x"]
assert warppack.compress(x).to("cpu").decompress().tolist() == list(range(9000))
del x
context = ctypes.c_void_p(1)
assert ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context)) == 0
assert context.value is None
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.wpk"], check=True)
