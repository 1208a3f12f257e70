"""Memory on the host or a GPU, and the arrays that need no framework but NumPy."""

import contextlib
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from warppack import _core
from warppack._elements import (
    Element,
    element_named,
    name_of,
    numpy_dtype,
)
from warppack._lists import refuse_changed_values, refuse_masks
from warppack.errors import UsageError

Array: TypeAlias = Any

HOST = -1
DLPACK_CPU, DLPACK_CUDA, DLPACK_PINNED, DLPACK_MANAGED = 1, 2, 3, 13
SPARE_BYTES = 256 << 10


def why_no_gpu() -> str | None:
    """Returns the reason why no GPU can be used, or `None` if one can.

    Calling this function initializes CUDA.
    """
    return _core.why_no_gpu()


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
    """C-ordered, native-endian memory, which lasts as long as `owner`.

    `dtype` names its element type, and `shape` counts elements, however those are stored.
    """

    framework: "Framework"
    owner: Array
    address: int
    dtype: str
    shape: tuple[int, ...]
    device: int
    is_original: bool = True  # Writing here changes the array that was viewed.

    @property
    def element(self) -> Element:
        return element_named(self.dtype)

    @property
    def extent(self) -> tuple[int, int]:
        return self.address, math.prod(self.shape) * element_named(self.dtype).size

    def words(self) -> "View":
        """The same memory in the dtype and the shape that it is stored in."""
        stored = self.part(0, self.element.stored_shape(self.shape))
        stored.dtype = self.element.storage
        return stored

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
        """Comes after the work on both views' streams, and is finished when it returns."""
        place = (self if source.device == HOST else source).place()
        if self.device != HOST and self.place() != place:
            _core.wait(self.place())  # An allocator hands out memory that its stream still uses.
        _core.copy(self.address, source.extent, place)

    def moved(self, framework: "Framework", device: int) -> "View":
        if (framework, device) == (self.framework, self.device):
            return self
        target = framework.empty(self.shape, self.dtype, device)
        target.copy_from(self)
        return target

    def on_host(self) -> NDArray[Any]:
        """A copy."""
        target = NUMPY.empty(self.shape, self.dtype, HOST)
        target.copy_from(self)
        values: NDArray[Any] = target.owner
        return values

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

    def address_of(self, array: Array) -> int:
        """Where its first element lies, in any layout. 0 if it has no memory that can change."""
        return int(array.__array_interface__["data"][0]) if isinstance(array, np.ndarray) else 0

    def view(self, array: Array) -> View:
        refuse_masks(array)
        if isinstance(array, bytes | bytearray):
            array = memoryview(array)
        given = np.asarray(array)
        dtype = name_of(given.dtype)
        refuse_changed_values(array, given.dtype)
        if given.dtype.kind == "f" and getattr(getattr(array, "dtype", None), "kind", "") in (
            "i",
            "u",
        ):
            raise UsageError(f"the nulls in {array.dtype} would be lost; use write_table")
        if given.dtype.names is None:
            plain = np.require(given, given.dtype.newbyteorder("="), ["C", "A"])
        else:  # Copying field by field would leave the gaps between them unset.
            plain = np.require(given.view(f"V{given.itemsize}"), None, ["C"]).view(given.dtype)
        address = plain.__array_interface__["data"][0]
        is_original = (
            isinstance(array, np.ndarray | memoryview)
            and given.flags.writeable
            and address == given.__array_interface__["data"][0]
        )
        return View(self, plain, address, dtype, plain.shape, HOST, is_original)

    def overwrite(self, array: Array, view: View, write: Callable[[View], None]) -> None:
        """Has `write` give new values to `array`, of which `view` is a view."""
        if not view.is_original:
            raise UsageError("out must be writable, in C order and in native byte order")
        write(view)

    def empty(self, shape: tuple[int, ...], dtype: str, device: int) -> View:
        if device == HOST:
            array = np.empty(shape, numpy_dtype(dtype))
            return View(self, array, array.__array_interface__["data"][0], dtype, shape, HOST)
        block = _core.DeviceBlock(math.prod(shape) * element_named(dtype).size, device)
        return View(self, block, block.address, dtype, shape, device)

    def finish(self, view: View) -> Array:
        return view.owner if view.device == HOST else DeviceArray(view)


class DeviceArray:
    """An array in GPU memory that belongs to no framework.

    warppack returns a `DeviceArray` for a result on a GPU unless the input or `framework=` selects
    PyTorch, CuPy or JAX. It supports DLPack and the CUDA array interface, so a call such as
    `torch.from_dlpack(array)` uses its memory without a copy. `np.from_dlpack(array, device="cpu")`
    copies it to the host.

    Attributes:
        shape: The shape of the array.
        dtype: The dtype of the array, as a NumPy dtype.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        self.shape = view.shape
        self.dtype = numpy_dtype(view.dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._view.device

    def __dlpack__(
        self,
        *,
        stream: object = None,  # It is whole already, so no stream has to wait.
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        view = self._view
        kind, number = dl_device or self.__dlpack_device__()
        if kind not in (DLPACK_CPU, DLPACK_CUDA):
            raise BufferError(f"DLPack's device type {kind} is neither the CPU nor CUDA")
        device = HOST if kind == DLPACK_CPU else number
        if copy is False and device != view.device:
            raise BufferError(f"only a copy of this array can lie on {device_name(device)}")
        is_copy = bool(copy) or device != view.device
        if is_copy:
            view = NUMPY.empty(view.shape, view.dtype, device)
            view.copy_from(self._view)
        return _core.to_dlpack(
            view.address, view.dtype, view.shape, device, view.owner, max_version, is_copy
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        """Types that the interface has no code for, such as `bfloat16`, appear as opaque bytes."""
        types: dict[str, object] = {"typestr": f"|V{self.dtype.itemsize}"}
        with contextlib.suppress(TypeError, ValueError):
            fields: Any = self.dtype.descr
            if self.dtype.names is None and np.dtype(self.dtype.str) == self.dtype:
                types["typestr"] = self.dtype.str
            elif np.lib.format.descr_to_dtype(fields) == self.dtype:
                types["descr"] = fields
        return {"shape": self.shape, "data": (self._view.address, False), "version": 3, **types}


NUMPY = Framework()
