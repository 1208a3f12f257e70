"""Operators that write to a compressed weight: they run on its values, which are coded again."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from warppack.errors import UsageError
from warppack.torch._weights import frames
from warppack.torch._weights.coding import coding_from
from warppack.torch._weights.framed import FramedTensor
from warppack.torch._weights.operators import Geometry, Operator
from warppack.torch._weights.plain_copy import PlainCopy

# A write codes the whole weight, so two at once would lose one, even on different rows.
WRITING = threading.RLock()


def note_capture(frame: torch.Tensor) -> None:
    """A CUDA graph keeps the frame's address, and a write would move the frame."""
    if frame.is_cuda and torch.cuda.is_current_stream_capturing():
        frame.is_captured = True


def retire(frame: torch.Tensor) -> None:
    """Its parameter is plain again, and would not see a write through an earlier view."""
    frame.is_retired = True


def have_frame_checked_again(tensor: FramedTensor) -> None:
    """Compiled code looks at a frame's size only when the dict that holds it has changed."""
    attributes: Any = vars(tensor) if tensor._is_param else tensor.parameter_attributes
    if attributes is not None and "frame" in attributes:
        attributes["frame"] = attributes.pop("frame")


def written_by(operator: Operator, given: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
    parameters = operator._schema.arguments
    values = dict(zip((own.name for own in parameters), given, strict=False)) | named
    targets = [values.get(own.name) for own in parameters if own.is_write]
    return [own for own in tree_leaves(targets) if isinstance(own, FramedTensor)]


def require_writable(frame: torch.Tensor) -> None:
    if frames.is_traced(frame) or torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY):
        raise UsageError("compiled or traced code cannot write to a compressed weight")
    if frame.is_cuda and torch.cuda.is_current_stream_capturing():
        raise UsageError("a CUDA graph cannot write to a compressed weight")
    if hasattr(frame, "is_captured"):
        raise UsageError(
            "a CUDA graph reads this compressed weight and would miss a write; "
            "restore the weights, write, and compress and capture again"
        )
    if hasattr(frame, "is_retired"):
        raise UsageError("this view was taken while its weight was compressed; take it again")
    if frame.is_cpu and frame.is_shared():
        raise UsageError("other processes would miss a write to a compressed weight; restore it")


def write(
    operator: Callable[..., Any],
    targets: list[FramedTensor],
    given: tuple[Any, ...],
    named: dict[str, Any],
) -> Any:  # noqa: ANN401
    """If it raises, no compressed weight has changed."""
    with WRITING:
        return write_alone(operator, targets, given, named)


def write_alone(
    operator: Callable[..., Any],
    targets: list[FramedTensor],
    given: tuple[Any, ...],
    named: dict[str, Any],
) -> Any:  # noqa: ANN401
    weights = {id(own.frame): own for own in targets}
    for own in weights.values():
        require_writable(own.frame)
    values = {key: own.whole_decoded() for key, own in weights.items()}
    views = {id(own): own.within(values[id(own.frame)]) for own in targets}

    def plain(own: FramedTensor) -> torch.Tensor:
        if id(own) in views:
            return views[id(own)]
        return own.within(values[id(own.frame)]) if id(own.frame) in values else own.decoded()

    given, named = tree_map_only(FramedTensor, plain, (given, named))
    results = operator(*given, **named)
    if any(Geometry.of(views[id(own)]) != Geometry.of(own) for own in targets):
        raise UsageError("out= cannot resize a compressed weight")
    coded = {key: recoded(own, values[key]) for key, own in weights.items()}
    for key, own in weights.items():
        own.frame.data = coded[key]
        have_frame_checked_again(own)
        PlainCopy.follow_write(own.frame, values[key])
    originals = {id(views[id(own)]): own for own in targets}
    return tree_map_only(torch.Tensor, lambda own: originals.get(id(own), own), results)


def recoded(weight: FramedTensor, values: torch.Tensor) -> torch.Tensor:
    coding = coding_from(weight.coding)
    return frames.encode(values.view(coding.shape), coding)
