"""The tensors that stand in a model for its compressed weights."""

import copy
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import nn

from warppack.errors import UsageError
from warppack.torch._weights import dispatch, frames, operators, swapping, writing
from warppack.torch._weights.coding import Coding, coding_from
from warppack.torch._weights.framed import NO_MEMORY, FramedTensor, attributes_of

linear = nn.functional.linear


class CompressedTensor(FramedTensor):
    """Works as the tensor that it holds. Here is what does not pass through an operator.

    It has no `__torch_function__`, which would take PyTorch's transformers off their fused path and
    so change their results.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(
        cls,
        operator: operators.Operator,
        types: object,
        given: tuple[Any, ...] = (),
        named: dict[str, Any] | None = None,
    ) -> Any:  # noqa: ANN401
        with torch._C.DisableTorchFunctionSubclass():
            return dispatch.handler_of(operator)(operator, given, named or {})

    @property
    def data(self) -> torch.Tensor:
        return self.detach()

    @data.setter
    def data(self, values: torch.Tensor) -> None:
        """It is to share the memory of `values`, so it stays compressed only if they are."""
        if not isinstance(values, torch.Tensor):
            raise TypeError(f"data must be a tensor, not {type(values).__name__}")
        if (
            isinstance(values, CompressedTensor)
            and values.frame is self.frame
            and values.is_whole()
        ):
            return  # As after `weight.data += change`.
        swapping.become(self, values)

    def _memory(self) -> torch.Tensor:
        if self.plain_copy is None or self._is_param:
            raise UsageError(NO_MEMORY)
        return self.within(self.plain_copy.values)

    def data_ptr(self) -> int:
        return int(self._memory().data_ptr())

    def untyped_storage(self) -> torch.UntypedStorage:
        """Without a plain copy it is a byte of the frame, for code that looks for ties."""
        if self.plain_copy is not None and not self._is_param:
            return self._memory().untyped_storage()
        if frames.is_traced(self.frame):
            return super().untyped_storage()
        return self.frame.untyped_storage()[:1]

    def __dlpack__(self, *_: object, **__: object) -> NoReturn:
        raise UsageError(NO_MEMORY)

    def numpy(self, *, force: bool = False) -> Any:  # noqa: ANN401
        """A read-only copy."""
        array = self.decoded().requires_grad_(self.requires_grad).numpy(force=force)
        array.flags.writeable = False
        return array

    def tolist(self) -> Any:  # noqa: ANN401
        return self.decoded().tolist()

    def __repr__(self, *, tensor_contents: object = None) -> str:
        sizes = f"{tuple(self.shape)} of {self.dtype} on {self.device}"
        return f"{type(self).__name__}({sizes}, requires_grad={self.requires_grad})"

    def __deepcopy__(self, memo: dict[int, Any]) -> torch.Tensor:
        if id(self.frame) not in memo:
            memo[id(self.frame)] = frames.as_frame(self.frame.detach().clone())
        geometry = operators.Geometry.of(self)
        made = type(self)(memo[id(self.frame)], self.coding, geometry, self.dtype)
        made._is_param = self._is_param
        if self.plain_copy is not None:
            made.give_plain_copy()
        memo[id(self)] = made.requires_grad_(self.requires_grad)
        for name, value in attributes_of(self).items():
            setattr(made, name, copy.deepcopy(value, memo))
        return made

    def __reduce_ex__(self, protocol: object) -> Any:  # noqa: ANN401
        """A parameter stays compressed. Anything else loads as a plain tensor, without warppack."""
        if self._is_param and self.is_whole():
            attributes = attributes_of(self)
            return unpickle, (self.frame.detach(), self.coding, self.requires_grad, attributes)
        values = self.decoded() if self.plain_copy is None else self.within(self.plain_copy.values)
        return values.detach().requires_grad_(self.requires_grad).__reduce_ex__(protocol)


CompressedTensor.view_kind = CompressedTensor


class FusedTensor(CompressedTensor):
    """A packed matrix. Without gradients a linear layer goes straight to its operator.

    That spares the host two calls of `__torch_dispatch__`, and compiled code all unwrapping.
    """

    @classmethod
    def __torch_function__(
        cls,
        function: Callable[..., Any],
        types: object,
        given: tuple[Any, ...] = (),
        named: dict[str, Any] | None = None,
    ) -> Any:  # noqa: ANN401
        if function is linear and len(given) == 3 and not torch.is_grad_enabled():
            inputs, weight, bias = given
            if is_ordinary_call(inputs, weight, bias):
                if not torch.compiler.is_compiling():
                    writing.note_capture(weight.frame)
                return operators.linear(inputs, weight.frame, weight.coding, bias)
        with torch._C.DisableTorchFunctionSubclass():
            return function(*given, **(named or {}))


def is_ordinary_call(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> bool:
    if type(weight) is not FusedTensor or type(inputs) is not torch.Tensor or inputs.is_nested:
        return False
    if isinstance(bias, FramedTensor) or torch._C._is_any_autocast_enabled():
        return False
    if torch.compiler.is_compiling():
        return not torch.compiler.is_exporting()
    return not (torch._C._are_functorch_transforms_active() or torch._C._is_tracing())


def tensor_of(frame: torch.Tensor, coding: Coding) -> CompressedTensor:
    kind = FusedTensor if coding.packed_bits and not coding.is_transposed else CompressedTensor
    with torch.inference_mode(False):
        return kind(frame, coding.text)


def compressed(values: torch.Tensor, codings: list[Coding]) -> CompressedTensor | None:
    """In the first of `codings` that suits the values."""
    for coding in codings:
        frame = frames.encode(values, coding)
        if coding.suits(frame.nbytes):
            frames.verify(frame, coding)
            return tensor_of(frame, coding)
        del frame
    return None


def unpickle(
    data: torch.Tensor, text: str, requires_grad: bool, attributes: dict[str, Any]
) -> torch.Tensor:
    frame, coding = frames.as_frame(data.contiguous()), coding_from(text)
    if not frame.is_meta:
        frames.verify(frame, coding)
    made = tensor_of(frame, coding).requires_grad_(requires_grad)
    vars(made).update(attributes, _is_param=True)
    return made


torch.serialization.add_safe_globals([unpickle])
