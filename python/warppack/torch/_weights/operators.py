"""The operators `torch.ops.warppack`, which take a frame and the text of its coding.

Those that decode and compute are opaque, so no compiler can decode early, or keep decoded values
for the backward pass.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch

from warppack.torch._weights import frames, products
from warppack.torch._weights.coding import Coding, coding_from

Operator: TypeAlias = Any

ALIGNMENT = 512  # As PyTorch allocates. Libraries choose their kernels by it.

aten = torch.ops.aten
library = torch.library.Library("warppack", "DEF")


def define(schema: str, run: Callable[..., Any], fake: Callable[..., Any]) -> Operator:
    name = library.define(schema)
    library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"warppack::{name}", fake, lib=library)
    return getattr(torch.ops.warppack, name).default


def new_values(frame: torch.Tensor, text: str, *shape: int) -> torch.Tensor:
    return frame.new_empty(shape, dtype=coding_from(text).dtype)


decode = define(
    "decode(Tensor frame, str coding, SymInt first, SymInt count) -> Tensor",
    lambda frame, text, first, count: frames.decode_run(frame, coding_from(text), first, count),
    lambda frame, text, first, count: new_values(frame, text, count),
)
embedding = define(
    "embedding(Tensor frame, str coding, Tensor indices) -> Tensor",
    lambda frame, text, indices: frames.decode_rows(frame, coding_from(text), indices),
    lambda frame, text, indices: new_values(
        frame, text, *indices.shape, coding_from(text).shape[1]
    ),
)
linear = define(
    "linear(Tensor input, Tensor frame, str coding, Tensor? bias) -> Tensor",
    products.linear,
    lambda inputs, frame, text, bias: new_values(
        frame, text, *inputs.shape[:-1], coding_from(text).matrix_shape[0]
    ),
)


class Geometry(NamedTuple):
    """Where the elements of a view lie in its weight."""

    shape: Sequence[int]
    strides: Sequence[int]
    offset: int

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "Geometry":
        return cls(tensor.shape, tensor.stride(), tensor.storage_offset())

    def decoded(self, frame: torch.Tensor, text: str, run: Callable[..., Any]) -> torch.Tensor:
        """Decodes from the view's first element to its last, aligned as in a plain weight."""
        if 0 in self.shape:
            return new_values(frame, text, *self.shape)
        lead = self.offset % (ALIGNMENT // coding_from(text).dtype.itemsize)
        reach = sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        values = run(frame, text, self.offset - lead, lead + reach + 1)
        return values.as_strided(self.shape, self.strides, lead)

    def is_matrix_of(self, coding: Coding, *, transposed: bool) -> bool:
        """Whether it is the frame's whole matrix or its transpose, perhaps expanded to a batch."""
        if len(coding.shape) != 2 or self.offset or any(self.strides[:-2]):
            return False
        order = -1 if transposed != coding.is_transposed else 1
        whole = coding.shape[::order], (coding.shape[1], 1)[::order]
        return (tuple(self.shape[-2:]), tuple(self.strides[-2:])) == whole


def product_in_any_order(geometry: Geometry, text: str, operands: list[Any]) -> torch.Tensor | None:
    """Of a frame that is the last of `operands`, or None if there is no better way to it."""
    coding = coding_from(text)
    *biases, inputs, frame = operands
    if inputs.ndim != len(geometry.shape) or inputs.shape[:-2] != tuple(geometry.shape[:-2]):
        return None
    if geometry.is_matrix_of(coding, transposed=True):
        return products.linear(inputs, frame, text, biases[0] if biases else None)
    fits = (inputs.dtype, inputs.shape[-1]) == (coding.dtype, coding.matrix_shape[0])
    if fits and not biases and geometry.is_matrix_of(coding, transposed=False):
        flat = products.times_matrix(inputs.flatten(end_dim=-2), frame, coding)
        return flat.view(*inputs.shape[:-1], flat.shape[1])
    return None


def decode_directly(frame: torch.Tensor, text: str, first: int, count: int) -> torch.Tensor:
    return frames.decode_run(frame, coding_from(text), first, count)


def decode_nothing(frame: torch.Tensor, text: str, first: int, count: int) -> torch.Tensor:
    return new_values(frame, text, count)


def call_decoded(
    operator: Operator,
    run: Callable[..., Any],
    position: int,
    text: str,
    *rest: Any,  # noqa: ANN401
    **named: Any,  # noqa: ANN401
) -> Any:  # noqa: ANN401
    """`rest` is a geometry and the arguments of `operator`, with a frame at `position`."""
    geometry, operands = Geometry(*rest[:3]), list(rest[3:])
    is_product = operator in PRODUCTS and position == len(operands) - 1 and not named
    if run is decode_directly and is_product and coding_from(text).slab_bytes:
        product = product_in_any_order(geometry, text, operands)
        if product is not None:
            return product
    operands[position] = geometry.decoded(operands[position], text, run)
    return operator(*operands, **named)


def define_decoding(operator: Operator) -> Operator:
    """Makes one that is as `operator`, but takes one of its tensors as a view of a frame."""
    name, _, parameters = str(operator._schema).removeprefix("aten::").partition("(")
    view = (
        "int position, str coding, SymInt[] view_shape, SymInt[] view_strides, SymInt view_offset"
    )
    made = define(
        f"{name}({view}, {parameters}",
        functools.partial(call_decoded, operator, decode_directly),
        functools.partial(call_decoded, operator, decode_nothing),
    )

    def differentiate(*given: Any, **named: Any) -> Any:  # noqa: ANN401
        """Only a traced graph gets here. A compressed tensor calls from below autograd."""
        if torch.is_grad_enabled() and torch._C._any_requires_grad(*given):
            return call_decoded(operator, decode, *given, **named)
        with torch._C._AutoDispatchBelowAutograd():
            return made(*given, **named)

    library.impl(name, differentiate, "Autograd")
    return made


PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default)
DECODING = {
    operator: define_decoding(operator)
    for operator in (*PRODUCTS, aten.convolution.default, aten.convolution_backward.default)
}
