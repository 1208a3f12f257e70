"""Finding an array's memory and making new arrays, in whichever framework the caller uses.

No framework is imported before one of its arrays is seen or asked for.
"""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from warppack import _columns, _core
from warppack._elements import (
    NUMBER_NAMES,
    element_named,
    name_of,
    number_named,
    numpy_dtype,
    shown,
)
from warppack._views import (
    DLPACK_CPU,
    DLPACK_CUDA,
    DLPACK_MANAGED,
    DLPACK_PINNED,
    HOST,
    NUMPY,
    Array,
    DeviceArray,
    Framework,
    View,
)
from warppack.errors import UsageError

LEGACY_STREAM = 1  # As DLPack and the CUDA array interface spell the default stream.


def is_compressed_weight(tensor: Array) -> bool:
    """Whether `warppack.torch.compress_weights` made it, or it is a view of one that it made."""
    return hasattr(type(tensor), "whole_decoded")


class Torch(Framework):
    name = "torch"

    def __init__(self) -> None:
        self._torch = importlib.import_module("torch")
        self._types = {
            name: getattr(self._torch, long_name)
            for long_name, name in NUMBER_NAMES.items()
            if hasattr(self._torch, long_name)
        }
        self._names = {dtype: name for name, dtype in self._types.items()}
        # What its compiler uses, in a tenth of the public call's time.
        self._raw_stream = getattr(self._torch._C, "_cuda_getCurrentRawStream", None)

    def stream(self, device: int) -> int:
        if self._raw_stream is not None:
            return int(self._raw_stream(device))
        return int(self._torch.cuda.current_stream(device).cuda_stream)

    def address_of(self, array: Array) -> int:
        """A compressed weight has a range to itself, above all real memory."""
        if is_compressed_weight(array):
            return int((id(array.frame) << 64) + array.storage_offset() * array.itemsize)
        return int(array.data_ptr())

    def view(self, array: Array) -> View:
        is_dense = array.layout == self._torch.strided and not array.is_nested
        if not is_dense or not (array.is_cuda or array.is_cpu):
            raise UsageError("a tensor must be dense, and on the CPU or a CUDA device")
        dtype = self._names.get(array.dtype) or number_named(str(array.dtype))
        plain = array.decoded() if is_compressed_weight(array) else array
        plain = plain.resolve_conj().resolve_neg()
        if not plain.is_contiguous():
            plain = self._movable(plain).contiguous().view(array.dtype)
        address, shape = plain.data_ptr(), tuple(plain.shape)
        if address == 0 and 0 not in shape:
            raise UsageError(f"this {type(array).__name__} has no memory of its own")
        return View(self, plain, address, dtype, shape, plain.get_device(), plain is array)

    def overwrite(self, array: Array, view: View, write: Callable[[View], None]) -> None:
        base = array if array._base is None else array._base
        is_computed = not base.is_leaf and self._torch.is_grad_enabled()
        if not array.is_contiguous() or (view.is_original and not is_computed):
            if view.is_original:  # First, since a write that fails may have changed a part.
                self._torch.autograd.graph.increment_version(array)
            return super().overwrite(array, view, write)
        # Only PyTorch can write through a lazy negation or conjugation, or cut a tensor's graph.
        staged = view.new(view.shape, view.dtype)
        write(staged)
        (array if is_computed else array.detach()).copy_(staged.owner)
        if view.device != HOST:
            _core.wait(view.place())
        return None

    def _movable(self, array: Array) -> Array:
        """As integers of the same width, since PyTorch has few operators for its newer types."""
        width = f"i{8 * array.itemsize}"
        return array.detach().view(self._types.get(width, array.dtype))

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> View:
        if dtype not in self._types:
            raise UsageError(f'PyTorch has no {shown(dtype)}; use framework="numpy"')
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

    def address_of(self, array: Array) -> int:
        return int(array.data.ptr)

    def view(self, array: Array) -> View:
        if not array.dtype.isnative:
            raise UsageError(f"a CuPy array must be little-endian, not {array.dtype}")
        plain = array if array.flags.c_contiguous else array.copy(order="C")
        dtype = name_of(plain.dtype)
        return View(
            self, plain, plain.data.ptr, dtype, plain.shape, plain.device.id, plain is array
        )

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> View:
        if device == HOST:
            return super().empty(shape, dtype, device)
        with self._cupy.cuda.Device(device):
            return self.view(self._cupy.empty(shape, number_dtype(dtype, "CuPy")))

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
        dtype = number_dtype(view.dtype, "JAX")
        if jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise UsageError(f"JAX would narrow {view.dtype}; turn jax_enable_x64 on")
        if view.device == HOST:
            return jax.device_put(view.owner, jax.devices("cpu")[0])
        return jax.dlpack.from_dlpack(DeviceArray(view))


def number_dtype(name: str, framework: str) -> np.dtype[Any]:
    dtype = numpy_dtype(name)
    if not element_named(name).is_number or dtype.names is not None:
        raise UsageError(f'{framework} has no {shown(name)}; use framework="numpy"')
    return dtype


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
    # Where the capsule is too old to say, host memory is often a file's, mapped for reading.
    is_original = on_gpu if held.is_writable is None else held.is_writable
    return View(framework, held, held.address, held.dtype, tuple(held.shape), device, is_original)


def view_of_cuda_interface(framework: Framework, array: Array) -> View:
    described = array.__cuda_array_interface__
    dtype = np.dtype(described["typestr"])
    if dtype.kind == "V":
        dtype = getattr(array, "dtype", None)
        if not isinstance(dtype, np.dtype):
            raise UsageError(f"the CUDA array's type {described['typestr']} names no dtype")
    shape = tuple(described["shape"])
    if described.get("mask") is not None or not dtype.isnative:
        raise UsageError("a CUDA array must have no mask, and be little-endian")
    if described.get("strides") is not None:
        require_c_order(shape, described["strides"], dtype.itemsize)
    address, is_read_only = described["data"]
    device = _core.settle(address, described.get("stream") or 0)
    return View(framework, array, address, name_of(dtype), shape, device, not is_read_only)


_KINDS = {kind.name: kind for kind in (Framework, Torch, CuPy, Jax)}
_made = {NUMPY.name: NUMPY}


def framework_named(name: str) -> Framework:
    if name not in _made:
        if name not in _KINDS:
            raise UsageError(f'no framework "{name}"; there are {", ".join(_KINDS)}')
        _made[name] = _KINDS[name]()
    return _made[name]


@functools.lru_cache(maxsize=256)
def package_of(kind: type) -> str:
    packages = (base.__module__.partition(".")[0].removesuffix("lib") for base in kind.__mro__)
    return next((name for name in packages if name in _KINDS or name in _columns.PACKAGES), "")


def has_framework(array: Array) -> bool:
    kind: type = type(array)
    return package_of(kind) in _KINDS


def view_of(array: Array) -> View:
    kind: type = type(array)
    package = package_of(kind)
    if package in _KINDS:
        return framework_named(package).view(array)
    if isinstance(array, View):
        return array
    if isinstance(array, DeviceArray):
        return array._view.part(0, array.shape)
    if package and (values := _columns.values_of(array, package)) is not None:
        found = NUMPY.view(values)
        found.is_original = False
        return found
    _columns.refuse_nulls(array)
    if isinstance(array, list | tuple) and any(
        package_of(own) in _columns.PACKAGES for own in set(map(type, array))
    ):
        return NUMPY.view([view_of(own).on_host() for own in array])
    if hasattr(array, "__dlpack__"):
        return view_of_dlpack(NUMPY, array)
    if hasattr(array, "__cuda_array_interface__"):
        return view_of_cuda_interface(NUMPY, array)
    return NUMPY.view(array)
