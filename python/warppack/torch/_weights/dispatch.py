"""What each of PyTorch's operators does with a compressed tensor.

This runs below autograd, which therefore saves the compressed tensor and never its values.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch.utils._pytree import tree_map_only

from warppack.errors import UsageError
from warppack.torch._weights import operators, writing
from warppack.torch._weights.coding import coding_from
from warppack.torch._weights.framed import FramedTensor
from warppack.torch._weights.operators import Geometry, Operator, aten

Given: TypeAlias = tuple[Any, ...]
Named: TypeAlias = dict[str, Any]
Handler: TypeAlias = Callable[[Operator, Given, Named], Any]

CAN_SHARE_DATA = aten._has_compatible_shallow_copy_type.default
CANNOT_SHARE = "a plain tensor and a compressed weight cannot share memory; use copy_() or clone()"
COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
NEED_NO_VALUES = (
    *(aten.empty_like, aten.zeros_like, aten.ones_like, aten.full_like),
    *(aten.new_empty, aten.new_empty_strided, aten.new_zeros, aten.new_ones, aten.new_full),
)


def stand_in(tensor: FramedTensor) -> torch.Tensor:
    """It has the same place in as large a storage, and no values."""
    coding = coding_from(tensor.coding)
    return tensor.within(tensor.frame.new_empty(coding.count, dtype=coding.dtype, device="meta"))


def view_like(tensor: FramedTensor, like: torch.Tensor) -> FramedTensor:
    """A view that lies in the weight as `like` does in its storage."""
    made = tensor.alias(Geometry.of(like), like.dtype)
    torch._C._set_conj(made, like.is_conj())
    torch._C._set_neg(made, like.is_neg())
    return made


def read(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    def plain(tensor: FramedTensor) -> torch.Tensor:
        writing.note_capture(tensor.frame)
        return tensor.decoded()

    given, named = tree_map_only(FramedTensor, plain, (given, named))
    return operator(*given, **named)


def read_opaquely(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    position, *others = (at for at, own in enumerate(given) if isinstance(own, FramedTensor))
    weight = given[position]
    if others or weight.dtype != coding_from(weight.coding).dtype or weight.is_neg():
        return read(operator, given, named)
    writing.note_capture(weight.frame)
    operands = (*given[:position], weight.frame, *given[position + 1 :])
    decoding = operators.DECODING[operator]
    return decoding(position, weight.coding, *Geometry.of(weight), *operands, **named)


def look_up(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    table, indices, *_ = given
    if isinstance(indices, FramedTensor) or not table.is_stored_matrix:
        return read(operator, given, named)
    writing.note_capture(table.frame)
    return operators.embedding(table.frame, table.coding, indices)


def make_like(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    tensor, *rest = given
    return operator(
        stand_in(tensor), *rest, **named | {"device": named.get("device") or tensor.device}
    )


def view(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    """A view stays compressed, so that a write through it reaches the weight."""
    tensor = given[0]
    if not isinstance(tensor, FramedTensor):
        return read(operator, given, named)
    views = operator(stand_in(tensor), *given[1:], **named)
    return tree_map_only(torch.Tensor, lambda own: view_like(tensor, own), views)


def transpose(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    """Every linear layer takes this view."""
    tensor = given[0]
    if tensor.ndim != 2 or tensor.is_conj() or tensor.is_neg():
        return view(operator, given, named)
    turned = Geometry(tensor.shape[::-1], tensor.stride()[::-1], tensor.storage_offset())
    return tensor.alias(turned, tensor.dtype)


def mutate(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    targets = writing.written_by(operator, given, named)
    if not targets:
        return read(operator, given, named)
    if torch.Tag.inplace_view in operator.tags:
        raise UsageError(f"{operator} cannot reshape a compressed weight in place; restore it")
    return writing.write(operator, targets, given, named)


def decompose(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    """Only in inference mode do these arrive whole. Some give views, or go by `requires_grad`."""
    if any(isinstance(own, torch.Tensor) and own.is_nested for own in given):
        return read(operator, given, named)  # Those have kernels of their own.
    if operator.is_view:  # Its caller has yet to note the result as a view.
        return operator._op_dk(COMPOSITE, *given, **named)
    with torch.overrides.enable_reentrant_dispatch():
        return operator._op_dk(COMPOSITE, *given, **named)


def broadcast(operator: Operator, given: Given, named: Named) -> Any:  # noqa: ANN401
    """DistributedDataParallel starts so. The values must have arrived before they are coded."""

    def run(*given: object, **named: object) -> object:
        tensors, work = operator(*given, **named)
        if (pending := torch.distributed.Work.unbox(work)) is not None:
            pending.wait()
        return tensors, work

    targets = [own for own in given[0] if isinstance(own, FramedTensor)]
    return writing.write(run, targets, given, named)


def refuse_collective(operator: Operator, _given: Given, _named: Named) -> None:
    """They write later, and do not declare it."""
    raise UsageError(f"{operator} cannot take a compressed weight; give it weight.clone()")


def refuse_sharing(_operator: Operator, _given: Given, _named: Named) -> None:
    raise UsageError(CANNOT_SHARE)


SPECIAL: dict[Operator, Handler] = {
    **dict.fromkeys(operators.DECODING, read_opaquely),
    aten.embedding.default: look_up,
    aten.detach.default: lambda _operator, given, _named: view_like(given[0], given[0]),
    aten.detach_.default: lambda _operator, given, _named: given[0],
    aten.t.default: transpose,
    aten.is_pinned.default: lambda *_: False,
    aten.record_stream.default: lambda _, given, __: given[0].frame.record_stream(given[1]),
    CAN_SHARE_DATA: lambda _operator, given, _named: all(
        own.layout == torch.strided and not own.is_meta for own in given
    ),
}


@functools.cache
def handler_of(operator: Operator) -> Handler:
    if operator in SPECIAL:
        return SPECIAL[operator]
    if operator.overloadpacket is aten.set_:
        return refuse_sharing
    if operator.namespace == "c10d":
        return broadcast if operator.name() == "c10d::broadcast_" else refuse_collective
    if torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), COMPOSITE):
        return decompose
    if operator._schema.is_mutable:
        return mutate
    if operator.overloadpacket in NEED_NO_VALUES:
        return make_like
    return view if operator.is_view else read


@functools.cache
def guard_data_assignment() -> torch.library.Library:
    """`plain.data = weight` would leave a tensor with no memory, and its next use would crash.

    PyTorch first asks `CAN_SHARE_DATA`, but answers that above `__torch_dispatch__`. Only tensor
    subclasses have the key that this takes it at, and all others pass as before.
    """
    key = "PythonTLSSnapshot"
    as_before = torch.library.get_kernel(CAN_SHARE_DATA, key)

    def answer(keys: object, target: torch.Tensor, source: torch.Tensor) -> object:
        if isinstance(source, FramedTensor) and not isinstance(target, FramedTensor):
            raise UsageError(CANNOT_SHARE)
        return as_before.call_boxed(keys, target, source)

    library = torch.library.Library("aten", "IMPL")
    library.impl(CAN_SHARE_DATA, answer, key, with_keyset=True)
    return library
