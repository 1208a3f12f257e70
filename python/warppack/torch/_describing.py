"""Taking nested state apart into named tensors, and JSON for all the rest.

docs/pytorch.md#how-nested-state-is-stored specifies the JSON, and _rebuilding.py reads it.
"""

import base64
import math
import struct
from collections import Counter, OrderedDict
from collections.abc import Mapping
from typing import Any, NoReturn, TypeAlias

import torch

from warppack._array_file import naming
from warppack._bases import holds_its_values
from warppack._checkpoints import MANIFEST
from warppack._elements import MAX_RANK
from warppack.errors import UsageError
from warppack.torch._tensors import is_dense, is_permuted
from warppack.torch._weights import CompressedTensor, attributes_of

Node: TypeAlias = Any
Place: TypeAlias = tuple[object, ...]  # The keys and indices that lead to a value.

MAX_DEPTH = 100
MAX_NAME_BYTES = 4000  # A file takes 4,096, and a name may still need a number.
MAX_INLINE_BYTES = 4096
GENERATOR_STATE_SHAPES = ((5056,), (16,))  # Of the CPU's generator, and of CUDA's.
ALWAYS_CPU = "host"

DICTS = {kind.__name__: kind for kind in (dict, OrderedDict, Counter)}
CONSTANTS = {kind.__name__: kind for kind in (torch.dtype, torch.layout, torch.qscheme)}
SPARSE_PARTS = {
    torch.sparse_coo: ("_indices", "_values"),
    torch.sparse_csr: ("crow_indices", "col_indices", "values"),
    torch.sparse_bsr: ("crow_indices", "col_indices", "values"),
    torch.sparse_csc: ("ccol_indices", "row_indices", "values"),
    torch.sparse_bsc: ("ccol_indices", "row_indices", "values"),
}


def name_at(place: Place) -> str:
    joined = ".".join(map(str, place)) if place else "state"
    return joined.encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")


def refuse(place: Place, why: str) -> NoReturn:
    with naming(name_at(place)):
        raise UsageError(why)


def advice_for(value: object) -> str:
    if hasattr(value, "device_mesh"):
        return "save its full_tensor(), or use warppack.torch.distributed"
    if hasattr(value, "state_dict"):
        return "save its state_dict()"
    if isinstance(value, Mapping):
        return "make a dict of it"
    return "make a plain tensor, number, str, list or dict of it"


def must_stay_on_cpu(tensor: torch.Tensor, place: Place) -> bool:
    """PyTorch refuses a generator's state on a GPU, and would wait for a step count there."""
    if tensor.dtype == torch.uint8:
        return tensor.shape in GENERATOR_STATE_SHAPES
    return tensor.ndim == 0 and place[-1:] == ("step",)


def is_lazy(state: Any) -> bool:  # noqa: ANN401
    """Whether it is a flat mapping that may make its tensors on access."""
    return isinstance(state, Mapping) and not (holds_its_values(state) or type(state) is Counter)


def has_too_many_axes(tensor: torch.Tensor) -> bool:
    return bool(tensor.ndim + tensor.is_complex() > MAX_RANK)


def in_base64(data: bytes | bytearray) -> str:
    return base64.b64encode(data).decode()


class Description:
    """`root` is the JSON of a value. It refers to `tensors` by name, and `devices` places those."""

    def __init__(self, value: object) -> None:
        self.tensors: dict[str, torch.Tensor] = {}
        self.devices: dict[str, list[str]] = {}
        self._uses: Counter[str] = Counter()
        # By id, what may be met again: its number, and itself so that no other gets that id.
        self._met: dict[int, tuple[int, object]] = {}
        self.root = self._node(value, ())

    def _node(self, value: Any, place: Place) -> Node:  # noqa: ANN401
        """Types must match exactly, since a subclass would come back as its base."""
        kind = type(value)
        if len(place) > MAX_DEPTH:
            refuse(place, f"state is nested {MAX_DEPTH} levels deep at most")
        if value is None or kind is bool:
            return value
        if kind is int:
            return value if value.bit_length() < 64 else {"int": hex(value)}
        if kind is float:
            return value if math.isfinite(value) else {"float": struct.pack(">d", value).hex()}
        if kind is complex:
            return {"complex": self._items((value.real, value.imag), place)}
        if kind is str:
            data = value.encode(errors="surrogatepass")
            return value if data == value.encode(errors="ignore") else {"str": in_base64(data)}
        if kind is bytes:
            return {"bytes": self._bytes(value, place)}
        if kind in (tuple, torch.Size):
            return {kind.__name__: self._items(value, place)}
        if kind is torch.device or kind in CONSTANTS.values():
            return {kind.__name__: str(value).removeprefix("torch.")}
        return self._mutable(value, place)

    def _mutable(self, value: Any, place: Place) -> Node:  # noqa: ANN401
        kind = type(value)
        if id(value) in self._met:
            if isinstance(value, torch.Tensor) and is_dense(value):
                self._dense(value, place)  # A tied tensor has each of its names.
            return {"same": self._met[id(value)][0]}
        self._met[id(value)] = len(self._met), value
        if kind is list:
            return self._items(value, place)
        if kind is set:
            return {"set": self._items(value, place)}
        if kind is bytearray:
            return {"bytearray": self._bytes(value, place)}
        if kind in DICTS.values():
            node = {kind.__name__: self._pairs(value, place)}
        elif kind in (torch.Tensor, torch.nn.Parameter) or isinstance(value, CompressedTensor):
            node = self._tensor(value, place)
            is_parameter = isinstance(value, torch.nn.Parameter)
            flags = {"parameter": is_parameter, "requires_grad": value.requires_grad}
            node |= {flag: True for flag, is_set in flags.items() if is_set}
        else:
            refuse(place, f"a value of type {kind.__name__} cannot be kept; {advice_for(value)}")
        if attributes := attributes_of(value):
            node["attributes"] = self._pairs(attributes, place)
        return node

    def _items(self, values: Any, place: Place) -> Node:  # noqa: ANN401
        return [self._node(own, (*place, index)) for index, own in enumerate(values)]

    def _pairs(self, values: Mapping[Any, Any], place: Place) -> Node:
        return [
            [self._node(key, (*place, "key")), self._node(own, (*place, key))]
            for key, own in values.items()
        ]

    def _bytes(self, data: bytes | bytearray, place: Place) -> Node:
        if len(data) <= MAX_INLINE_BYTES:
            return in_base64(data)
        tensor = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        return {"tensor": self._add(tensor, place, ALWAYS_CPU)}

    def _tensor(self, tensor: torch.Tensor, place: Place) -> Node:
        def parts(named: Mapping[Any, torch.Tensor]) -> Node:
            return [self._dense(own, (*place, name)) for name, own in named.items()]

        tensor = tensor.detach()
        if tensor.is_meta and tensor.layout == torch.strided and not tensor.is_nested:
            return {"meta": self._node(tensor.dtype, place), "shape": list(tensor.shape)}
        if tensor.is_nested:
            pieces = parts(dict(enumerate(tensor.unbind())))
            return {"nested": pieces, "of": self._node(tensor.dtype, place)}
        if tensor.layout in SPARSE_PARTS:
            names = SPARSE_PARTS[tensor.layout]
            return {
                "sparse": parts({name.lstrip("_"): getattr(tensor, name)() for name in names}),
                "of": self._node(tensor.layout, place),
                "shape": list(tensor.shape),
                "coalesced": tensor.is_sparse and tensor.is_coalesced(),
            }
        if not tensor.is_quantized:
            return self._dense(tensor, place)
        if tensor.dtype not in (torch.qint8, torch.quint8, torch.qint32):
            refuse(place, f"a tensor of {tensor.dtype} cannot be kept; dequantize it")
        if tensor.qscheme() == torch.per_tensor_affine:
            scale = self._items((tensor.q_scale(), tensor.q_zero_point()), place)
            return {"quantized": parts({"codes": tensor.int_repr()}) + scale}
        per_channel = {
            "codes": tensor.int_repr(),
            "scales": tensor.q_per_channel_scales(),
            "zero_points": tensor.q_per_channel_zero_points(),
        }
        return {"quantized": [*parts(per_channel), tensor.q_per_channel_axis()]}

    def _dense(self, tensor: torch.Tensor, place: Place) -> Node:
        if not is_dense(tensor):
            refuse(place, f"a {tensor.layout} tensor on {tensor.device} cannot be kept; convert it")
        stays = tensor.is_cpu and must_stay_on_cpu(tensor, place)
        device = ALWAYS_CPU if stays else str(tensor.device)
        if has_too_many_axes(tensor):
            return {"tensor": self._add(tensor.flatten(), place, device), "shape": [*tensor.shape]}
        node: dict[str, Node] = {"tensor": self._add(tensor, place, device)}
        # Not is_contiguous: a 1x1 kernel's strides still tell a convolution of channels_last.
        is_plain = tensor.stride() == torch.empty(tensor.shape, device="meta").stride()
        if not is_plain and is_permuted(tensor.shape, tensor.stride()):
            node["strides"] = list(tensor.stride())
        return node

    def _add(self, tensor: torch.Tensor, place: Place, device: str) -> str:
        name = wanted = name_at(place)
        while name in self.tensors or name == MANIFEST:
            self._uses[wanted] += 1
            name = f"{wanted}#{self._uses[wanted] + 1}"
        self.tensors[name] = tensor
        self.devices.setdefault(device, []).append(name)
        return name
