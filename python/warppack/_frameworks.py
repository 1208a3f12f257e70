"""Finding an array's memory and making new arrays, in whichever framework the caller uses.

No framework is imported before one of its arrays is seen or asked for.
"""

import importlib
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from warppack import _core
from warppack.errors import UsageError

Array: TypeAlias = Any
Dtype: TypeAlias = Any

HOST = -1
DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED, DLPACK_MANAGED = 1, 2, 3, 13
LEGACY_STREAM = 1  # As DLPack and the CUDA array interface spell the default stream.
SPARE_BYTES = 256 << 10

DTYPES: dict[str, np.dtype[Any]] = {
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "ui" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "bool": np.dtype(bool),
}
_BY_LONG_NAME = {dtype.name: name for name, dtype in DTYPES.items()}


def why_no_gpu() -> str | None:
    """None if a GPU can be used. Asking starts CUDA."""
    return _core.why_no_gpu()


def dtype_named(long_name: str) -> str:
    if long_name not in _BY_LONG_NAME:
        raise UsageError(f"no dtype {long_name}; the dtypes are {', '.join(_BY_LONG_NAME)}")
    return _BY_LONG_NAME[long_name]


def dtype_of(given: Dtype) -> str:
    """Of a dtype of PyTorch's, or whatever NumPy takes for one."""
    package, _, name = str(given).partition(".")
    return dtype_named(name if package == "torch" else np.dtype(given).name)


def device_number(device: object) -> int:
    """Of "cpu", "cuda:1", "cuda" for the current GPU, or what prints as one of those."""
    kind, _, number = str(device).partition(":")
    if kind == "cpu":
        return HOST
    if kind != "cuda" or not (number or "0").isdecimal():
        raise UsageError(f'no device "{device}"; write "cpu", "cuda" or "cuda:1"')
    return int(number) if number else _core.current_gpu()


def device_name(number: int) -> str:
    return "cpu" if number == HOST else f"cuda:{number}"


@dataclass(slots=True)
class View:
    """C-ordered, native-endian memory, which lasts as long as `owner`."""

    framework: "Framework"
    owner: Array
    address: int
    dtype: str
    shape: tuple[int, ...]
    device: int
    is_original: bool = True  # Writing here changes the array that was viewed.

    @property
    def extent(self) -> tuple[int, int]:
        return self.address, math.prod(self.shape) * DTYPES[self.dtype].itemsize

    def place(self, threads: int = 0) -> tuple[int, int]:
        if self.device == HOST:
            return HOST, threads
        return self.device, self.framework.stream(self.device)

    def new(self, shape: Sequence[int], dtype: str = "u8") -> "View":
        return self.framework.empty(tuple(shape), dtype, self.device)

    def scratch(self, size: int, place: tuple[int, int]) -> "View":
        """At least `size` bytes, for work at `place` until this thread asks again."""
        if size > SPARE_BYTES or self.device == HOST:
            return self.new([size])
        # Allocating takes a small call as long as its kernel.
        if _spare.key != (self.framework, place):
            _spare.view, _spare.key = self.new([SPARE_BYTES]), (self.framework, place)
        return _spare.view

    def part(self, first_byte: int, shape: Sequence[int]) -> "View":
        address = self.address + first_byte
        return View(self.framework, self.owner, address, self.dtype, tuple(shape), self.device)

    def copy_from(self, source: "View") -> None:
        """Waits only if the two lie on different devices."""
        mover = self if source.device == HOST else source
        _core.copy(self.address, source.extent, mover.place(), source.device != self.device)

    def moved(self, framework: "Framework", device: int) -> "View":
        if (framework, device) == (self.framework, self.device):
            return self
        target = framework.empty(self.shape, self.dtype, device)
        target.copy_from(self)
        return target

    def result(self) -> Array:
        return self.framework.finish(self)


class Spare(threading.local):
    key: object = None
    view: View


_spare = Spare()


class Framework:
    """NumPy on the host and `DeviceArray` on a GPU, and the base of all others."""

    name = "numpy"

    def stream(self, device: int) -> int:
        return 0

    def view(self, array: Array) -> View:
        if isinstance(array, np.ma.MaskedArray):
            raise UsageError("a mask would be lost; pass array.filled(value), and fill=value")
        if isinstance(array, bytes | bytearray):
            array = memoryview(array)
        given = np.asarray(array)
        plain = np.require(given, given.dtype.newbyteorder("="), ["C", "A"])
        address = plain.__array_interface__["data"][0]
        is_original = (
            isinstance(array, np.ndarray | memoryview)
            and given.flags.writeable
            and address == given.__array_interface__["data"][0]
        )
        dtype = dtype_named(plain.dtype.name)
        return View(self, plain, address, dtype, plain.shape, HOST, is_original)

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> View:
        if device == HOST:
            array = np.empty(shape, DTYPES[dtype])
            return View(self, array, array.__array_interface__["data"][0], dtype, shape, HOST)
        block = _core.DeviceBlock(math.prod(shape) * DTYPES[dtype].itemsize, device)
        return View(self, block, block.address, dtype, shape, device)

    def finish(self, view: View) -> Array:
        return view.owner if view.device == HOST else DeviceArray(view)


class DeviceArray:
    """An array in GPU memory, which any framework takes with `from_dlpack` and no copy."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.shape = view.shape
        self.dtype = DTYPES[view.dtype]

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._view.device

    def __dlpack__(self, **_requests: object) -> object:
        view = self._view  # Whole already, so no stream has to wait.
        return _core.to_dlpack(view.address, view.dtype, view.shape, view.device, view.owner)

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        data = (self._view.address, False)
        return {"shape": self.shape, "typestr": self.dtype.str, "data": data, "version": 3}


class Torch(Framework):
    name = "torch"

    def __init__(self) -> None:
        self._torch = importlib.import_module("torch")
        self._types = {
            name: getattr(self._torch, dtype.name, None) for name, dtype in DTYPES.items()
        }
        self._names = {dtype: name for name, dtype in self._types.items()}
        # What its compiler uses, in a tenth of the public call's time.
        self._raw_stream = getattr(self._torch._C, "_cuda_getCurrentRawStream", None)

    def stream(self, device: int) -> int:
        if self._raw_stream is not None:
            return int(self._raw_stream(device))
        return int(self._torch.cuda.current_stream(device).cuda_stream)

    def view(self, array: Array) -> View:
        if array.layout != self._torch.strided or not (array.is_cuda or array.is_cpu):
            raise UsageError("a tensor must be dense, and on the CPU or a CUDA device")
        dtype = self._names.get(array.dtype) or dtype_named(str(array.dtype))
        plain = array.resolve_neg().contiguous()
        address, shape = plain.data_ptr(), tuple(plain.shape)
        if address == 0 and 0 not in shape:
            raise UsageError(f"this {type(array).__name__} has no memory of its own")
        return View(self, plain, address, dtype, shape, plain.get_device(), plain is array)

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> View:
        where = "cpu" if device == HOST else device
        array = self._torch.empty(shape, dtype=self._types[dtype], device=where)
        return View(self, array, array.data_ptr(), dtype, shape, device)

    def finish(self, view: View) -> Array:
        return view.owner


class CuPy(Framework):
    name = "cupy"

    def __init__(self) -> None:
        self._cupy = importlib.import_module("cupy")

    def stream(self, device: int) -> int:
        return int(self._cupy.cuda.get_current_stream(device).ptr)

    def view(self, array: Array) -> View:
        plain = array if array.flags.c_contiguous else array.copy(order="C")
        dtype = dtype_named(plain.dtype.name)
        return View(
            self, plain, plain.data.ptr, dtype, plain.shape, plain.device.id, plain is array
        )

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> View:
        if device == HOST:
            return super().empty(shape, dtype, device)
        with self._cupy.cuda.Device(device):
            return self.view(self._cupy.empty(shape, DTYPES[dtype]))

    def finish(self, view: View) -> Array:
        return view.owner


class Jax(Framework):
    name = "jax"

    def view(self, array: Array) -> View:
        on_host = array.__dlpack_device__()[0] == DLPACK_CPU
        found = super().view(array) if on_host else view_of_dlpack(self, array)
        found.is_original = False  # Its arrays must never change.
        return found

    def finish(self, view: View) -> Array:
        jax = importlib.import_module("jax")
        if jax.dtypes.canonicalize_dtype(DTYPES[view.dtype]) != DTYPES[view.dtype]:
            raise UsageError(f"JAX would narrow {view.dtype}; turn jax_enable_x64 on")
        if view.device == HOST:
            return jax.device_put(view.owner, jax.devices("cpu")[0])
        return jax.dlpack.from_dlpack(DeviceArray(view))


def require_c_order(shape: Sequence[int], strides: Sequence[int], element_step: int) -> None:
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if extent > 1 and stride != element_step and 0 not in shape:
            raise UsageError("make this kind of array C-contiguous first")
        element_step *= extent


def view_of_dlpack(framework: Framework, array: Array) -> View:
    kind, number = array.__dlpack_device__()
    if kind not in (DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED, DLPACK_MANAGED):
        raise UsageError(f"DLPack's device type {kind} is neither the CPU nor CUDA")
    on_gpu = kind in (DLPACK_CUDA, DLPACK_MANAGED)
    request = {"stream": LEGACY_STREAM} if on_gpu else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **request)
    except TypeError:  # It is older than DLPack 1.
        capsule = array.__dlpack__(**request)
    held = _core.Imported(capsule)
    require_c_order(held.shape, held.strides, 1)
    device = number if on_gpu else HOST
    return View(framework, held, held.address, held.dtype, tuple(held.shape), device, on_gpu)


def view_of_cuda_interface(framework: Framework, array: Array) -> View:
    described = array.__cuda_array_interface__
    dtype = np.dtype(described["typestr"])
    shape = tuple(described["shape"])
    if described.get("mask") is not None or not dtype.isnative:
        raise UsageError("a CUDA array must have no mask, and be little-endian")
    if described.get("strides") is not None:
        require_c_order(shape, described["strides"], dtype.itemsize)
    address, is_read_only = described["data"]
    device = _core.settle(address, described.get("stream") or 0)
    return View(framework, array, address, dtype_named(dtype.name), shape, device, not is_read_only)


_KINDS = {kind.name: kind for kind in (Framework, Torch, CuPy, Jax)}
_made: dict[str, Framework] = {}
_of_type: dict[type, Framework] = {}


def framework_named(name: str) -> Framework:
    if name not in _made:
        if name not in _KINDS:
            raise UsageError(f'no framework "{name}"; there are {", ".join(_KINDS)}')
        _made[name] = _KINDS[name]()
    return _made[name]


NUMPY = framework_named("numpy")


def view_of(array: Array) -> View:
    kind = type(array)
    if kind not in _of_type:
        packages = (base.__module__.partition(".")[0].removesuffix("lib") for base in kind.__mro__)
        _of_type[kind] = framework_named(
            next((name for name in packages if name in _KINDS), "numpy")
        )
    framework = _of_type[kind]
    if framework is not NUMPY or isinstance(array, np.ndarray):
        return framework.view(array)
    if getattr(array, "null_count", 0):
        raise UsageError("nulls would be lost; put the column in a table, and use write_table")
    if hasattr(array, "__dlpack__"):
        return view_of_dlpack(NUMPY, array)
    if hasattr(array, "__cuda_array_interface__"):
        return view_of_cuda_interface(NUMPY, array)
    return NUMPY.view(array)
