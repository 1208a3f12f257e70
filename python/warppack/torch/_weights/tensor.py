"""The tensors that stand in a model for its compressed weights."""

import copy
from typing import Any, NoReturn

import torch

from warppack.errors import UsageError
from warppack.torch._weights import dispatch, frames, operators, swapping
from warppack.torch._weights.coding import Coding, coding_from
from warppack.torch._weights.framed import NO_MEMORY, NO_TORCHSCRIPT, FramedTensor, attributes_of


class NoMemoryError(UsageError, NotImplementedError):
    """Code that compares addresses to find ties, as peft does, expects the second."""


class StorageToken(torch.UntypedStorage):  # type: ignore[misc]
    """One byte that stands for a frame, for code that tells ties by their storage."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise NoMemoryError(NO_MEMORY)

    fill_ = copy_ = resize_ = __setitem__ = __getitem__ = _refuse


class CompressedTensor(FramedTensor):
    """Works as the tensor that it holds. Here is what does not pass through an operator.

    It has no `__torch_function__`, which would take PyTorch's transformers off their fused path and
    so change their results.
    """

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, *given: Any, requires_grad: bool | None = None) -> Any:  # noqa: ANN401
        if requires_grad is not None:  # accelerate replaces a parameter by calling its class.
            return torch.nn.Parameter(*given, requires_grad)
        return super().__new__(cls, *given)

    @classmethod
    def __torch_dispatch__(
        cls,
        operator: operators.Operator,
        types: object,
        given: tuple[Any, ...] = (),
        named: dict[str, Any] | None = None,
    ) -> Any:  # noqa: ANN401
        if torch._C._is_tracing():  # So it has not recorded this operator, and would miss it.
            raise UsageError(NO_TORCHSCRIPT)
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

    def __setattr__(self, name: str, value: Any) -> None:  # noqa: ANN401
        # From `swap_tensors`, perhaps with itself. A fused layer must let go of the earlier dict.
        if name == "__dict__" and value is not vars(self):
            earlier, value = value, dict(value)
            earlier.clear()
        super().__setattr__(name, value)

    def _memory(self) -> torch.Tensor:
        if self.plain_copy is None or self._is_param:
            raise NoMemoryError(NO_MEMORY)
        return self.within(self.plain_copy.values)

    def data_ptr(self) -> int:
        return int(self._memory().data_ptr())

    def untyped_storage(self) -> torch.UntypedStorage:
        if self.plain_copy is not None and not self._is_param:
            return self._memory().untyped_storage()
        if frames.is_traced(self.frame):
            return super().untyped_storage()
        if not hasattr(self.frame, "token"):
            self.frame.token = StorageToken(1, device=self.device)
        return self.frame.token

    def share_memory_(self) -> "CompressedTensor":
        self.frame.share_memory_()
        return self

    def is_shared(self) -> bool:
        return bool(self.frame.is_shared())

    def __dlpack__(self, *_: object, **__: object) -> NoReturn:
        raise NoMemoryError(NO_MEMORY)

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

    def _stable_hash_for_caching(self) -> str:
        """What compiled code depends on, for PyTorch's cache of it."""
        frame = self.frame.shape, self.frame.device
        return repr(
            (self.coding, operators.Geometry.of(self), self.dtype, self.requires_grad, frame)
        )

    def __copy__(self) -> torch.Tensor:
        """It shares the frame, as a plain one's copy does its memory."""
        made = self.detach().requires_grad_(self.requires_grad)
        vars(made).update(attributes_of(self), _is_param=self._is_param)
        return made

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


def tensor_of(frame: torch.Tensor, coding: Coding) -> CompressedTensor:
    dispatch.guard_data_assignment()
    with torch.inference_mode(False):
        made: CompressedTensor = CompressedTensor(frame, coding.text)
    return made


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
