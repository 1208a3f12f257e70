"""A tensor whose values lie in a frame."""

import contextlib
from collections.abc import Sequence
from typing import Any

import torch
from typing_extensions import Self

from warppack.torch._weights import operators
from warppack.torch._weights.coding import coding_from
from warppack.torch._weights.operators import Geometry
from warppack.torch._weights.plain_copy import PlainCopy

OWN_ATTRIBUTES = (
    "frame",
    "coding",
    "_placing",
    "is_stored_matrix",
    "plain_copy",
    "parameter_attributes",
    "_is_param",
)
NO_MEMORY = "a compressed weight has no memory that this code can use; give it weight.clone()"
NO_TORCHSCRIPT = "TorchScript cannot hold a compressed weight; use torch.export, or restore it"


class FramedTensor(torch.Tensor):  # type: ignore[misc]
    """A weight, or any view of one. All of those share the tensor `frame`, as others do a storage.

    A write changes the contents of `frame` and never replaces it, so every view sees the write.
    """

    frame: torch.Tensor
    coding: str
    _placing: tuple[int, torch.dtype]
    is_stored_matrix: bool  # Whether it is the frame's whole matrix.
    plain_copy: PlainCopy | None = None
    parameter_attributes: dict[str, Any] | None = None  # Of the one that it is a view of.
    _is_param = False  # As nn.Parameter marks a subclass.

    def __new__(
        cls,
        frame: torch.Tensor,
        coding: str,
        geometry: Geometry | None = None,
        dtype: torch.dtype | None = None,
    ) -> Self:
        own = coding_from(coding)
        shape, strides, offset = geometry or (own.shape, None, None)
        # With a storage of the right size and no address, TorchScript would save zeros.
        made: Self = torch.Tensor._make_wrapper_subclass(
            cls,
            shape,
            strides,
            offset,
            dtype=dtype or own.dtype,
            device=frame.device,
            storage_size=0,
        )
        torch._C._set_throw_on_mutable_data_ptr(made)  # An extension would read from address 0.
        attributes: Any = vars(made)
        attributes.update(frame=frame, coding=coding)
        attributes["is_stored_matrix"] = (
            made.ndim == 2 and not own.is_transposed and made.is_whole()
        )
        # Compiled code asks each weight for these before each run.
        attributes["_placing"] = made.storage_offset(), made.dtype
        return made

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __tensor_flatten__(self) -> tuple[list[str], tuple[Any, ...]]:
        return ["frame"], (self.coding, self._placing)

    @classmethod
    def __tensor_unflatten__(
        cls,
        inner: dict[str, torch.Tensor],
        context: tuple[Any, ...],
        shape: Sequence[int],
        strides: Sequence[int],
    ) -> Self:
        coding, (offset, dtype) = context
        return cls(inner["frame"], coding, Geometry(shape, strides, offset), dtype)

    def alias(self, geometry: Geometry, dtype: torch.dtype) -> Self:
        with in_mode_of(self):
            made = type(self)(self.frame, self.coding, geometry, dtype)
        if self._is_param:
            made.parameter_attributes = self.__dict__
        else:
            made.parameter_attributes, made.plain_copy = self.parameter_attributes, self.plain_copy
        return made

    def give_plain_copy(self) -> None:
        self.plain_copy = PlainCopy.of(self.frame, coding_from(self.coding))

    def decoded(self) -> torch.Tensor:
        """A plain copy with the same strides, outside of autograd."""
        own = coding_from(self.coding)
        if self.dtype == own.dtype and not self.is_neg():
            return Geometry.of(self).decoded(self.frame, self.coding, operators.decode)
        return self.within(self.whole_decoded())

    def whole_decoded(self) -> torch.Tensor:
        return operators.decode(self.frame, self.coding, 0, coding_from(self.coding).count)

    def within(self, values: torch.Tensor) -> torch.Tensor:
        """The same view of the whole weight's plain `values`."""
        view = values.view(self.dtype).as_strided(*Geometry.of(self))
        view = view.conj() if self.is_conj() else view
        return view._neg_view() if self.is_neg() else view

    def is_whole(self) -> bool:
        own = coding_from(self.coding)
        return bool((self.dtype, self.shape) == (own.dtype, own.shape) and self.is_contiguous())


def in_mode_of(tensor: torch.Tensor) -> contextlib.AbstractContextManager[None]:
    """A view is an inference tensor exactly if its base is one."""
    is_inference = tensor.is_inference()
    if is_inference == torch.is_inference_mode_enabled():
        return contextlib.nullcontext()
    mode: contextlib.AbstractContextManager[None] = torch.inference_mode(is_inference)
    return mode


def attributes_of(value: object) -> dict[str, Any]:
    """Those that its user gave it."""
    own = OWN_ATTRIBUTES if isinstance(value, FramedTensor) else ()
    return {name: item for name, item in getattr(value, "__dict__", {}).items() if name not in own}
