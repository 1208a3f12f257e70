"""Putting nested state together again, from what _describing.py made of it.

The file chooses among the types that are spelled out here, and never names anything to call.
"""

import base64
import contextlib
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from warppack.errors import DataError
from warppack.torch._describing import CONSTANTS, DICTS, SPARSE_PARTS, Node
from warppack.torch._tensors import is_permuted, with_strides

TENSOR_KINDS = frozenset({"tensor", "sparse", "quantized", "nested", "meta"})


@contextlib.contextmanager
def following_description(path: Path) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
        struct.error,
    ) as cause:
        why = f"the description of its state is malformed, or needs a newer warppack: {cause}"
        raise DataError(f"{path}: {why:.300}") from cause


@dataclass(eq=False)
class Unread:
    """Stands for a value of which some tensors were not given."""

    names: list[str]
    is_dense_tensor: bool = False


def rebuilt(root: Node, tensors: dict[str, torch.Tensor], names: Mapping[str, str]) -> Any:  # noqa: ANN401
    """`tensors` are by the names that `names` maps to. Some are replaced, to save memory."""
    return Builder(tensors, names).value(root)


def unread_in(value: object) -> list[str]:
    """The names of the tensors that it lacks."""
    names: list[str] = []
    waiting, seen = [value], set()
    while waiting:
        if id(own := waiting.pop()) in seen:
            continue
        seen.add(id(own))
        names += own.names if isinstance(own, Unread) else ()
        waiting += own if isinstance(own, dict | list | tuple | set) else ()
        waiting += own.values() if isinstance(own, dict) else ()
        waiting += getattr(own, "__dict__", {}).values()
    return names


class Builder:
    def __init__(self, tensors: dict[str, torch.Tensor], names: Mapping[str, str]) -> None:
        self._tensors, self._names = tensors, names
        self._met: dict[int, Any] = {}

    def value(self, node: Node) -> Any:  # noqa: ANN401
        match node:
            case None | bool() | int() | float() | str():
                return node
            case {"int": str(digits)}:
                return int(digits, 16)
            case {"float": str(bits)}:
                return struct.unpack(">d", bytes.fromhex(bits))[0]
            case {"complex": [real, imaginary]}:
                return complex(self.value(real), self.value(imaginary))
            case {"str": str(text)}:
                return base64.b64decode(text, validate=True).decode(errors="surrogatepass")
            case {"bytes": data}:
                return self._bytes(bytes, data)
            case {"tuple": list(items)}:
                return tuple(map(self.value, items))
            case {"Size": list(extents)}:
                return torch.Size(extents)
            case {"device": str(name)}:
                return torch.device(name)
            case {"same": int(number)}:
                return self._met[number]
            case dict() if kinds := node.keys() & CONSTANTS.keys():
                (kind,) = kinds
                if not isinstance(constant := vars(torch).get(node[kind]), CONSTANTS[kind]):
                    raise ValueError(f"PyTorch has no {kind} {node[kind]}")
                return constant
        return self._mutable(node)

    def _mutable(self, node: Node) -> Any:  # noqa: ANN401
        """Each has its number before its contents are made, since those may refer to it."""
        number = len(self._met)
        made: Any
        match node:
            case list():
                made = self._met[number] = []
                made.extend(map(self.value, node))
                return made
            case {"set": list(items)}:
                made = self._met[number] = set()
                made.update(map(self.value, items))
            case {"bytearray": data}:
                made = self._met[number] = self._bytes(bytearray, data)
            case dict() if kinds := node.keys() & DICTS.keys():
                (kind,) = kinds
                made = self._met[number] = DICTS[kind]()
                self._fill(made, node[kind])
            case dict() if node.keys() & TENSOR_KINDS:
                made = self._met[number] = self._flagged(self._tensor(node), node)
            case _:
                raise ValueError(f"no value is written {node}")
        if "attributes" in node:
            attributes = vars(made).setdefault("attributes", {}) if is_unread(made) else vars(made)
            self._fill(attributes, node["attributes"])
        return made

    def _fill(self, target: dict[Any, Any], pairs: Node) -> None:
        if not all(isinstance(own, list) for own in (pairs, *pairs)):
            raise ValueError("a dict is a list of pairs")
        for pair in pairs:
            key, value = map(self.value, pair)
            target[key] = value

    def _bytes(self, kind: type[bytes | bytearray], node: Node) -> object:
        if isinstance(node, str):
            return kind(base64.b64decode(node, validate=True))
        tensor = self._dense(node)
        return Unread(tensor.names) if is_unread(tensor) else kind(tensor.cpu().numpy().data)

    def _flagged(self, tensor: torch.Tensor, node: Node) -> torch.Tensor:
        """A tie gets an object of its own if anything is to be set on it."""
        if is_unread(tensor) or not node.keys() & {"parameter", "requires_grad", "attributes"}:
            return tensor
        requires_grad = node.get("requires_grad", False)
        if node.get("parameter"):
            return torch.nn.Parameter(tensor, requires_grad)
        return tensor.detach().requires_grad_(requires_grad)

    def _tensor(self, node: Node) -> torch.Tensor:
        if "tensor" in node:
            return self._dense(node)
        if "meta" in node:
            return torch.empty(node["shape"], dtype=self.value(node["meta"]), device="meta")
        (kind,) = node.keys() & TENSOR_KINDS
        parts = [
            self._dense(own) if isinstance(own, dict) and "tensor" in own else self.value(own)
            for own in node[kind]
        ]
        if lacking := unread_in(parts):
            return Unread(lacking)
        if kind == "nested":
            return torch.nested.nested_tensor(parts, dtype=self.value(node["of"]))
        if kind == "sparse":
            return sparse_tensor(parts, self.value(node["of"]), node["shape"], node["coalesced"])
        if len(parts) == 3:
            return torch._make_per_tensor_quantized_tensor(*parts)
        codes, scales, zero_points, axis = parts
        if not scales.shape == zero_points.shape == (codes.shape[axis],):
            raise ValueError("a quantized tensor has a scale and a zero point for each channel")
        return torch._make_per_channel_quantized_tensor(codes, scales, zero_points, axis)

    def _dense(self, node: Node) -> torch.Tensor:
        stored = self._names[node["tensor"]]
        if stored not in self._tensors:
            return Unread([node["tensor"]], is_dense_tensor="shape" not in node)
        tensor = self._tensors[stored]
        if "shape" in node:
            return tensor.reshape(node["shape"])
        if "strides" in node and list(tensor.stride()) != node["strides"]:
            if not is_permuted(tensor.shape, node["strides"]):
                raise ValueError(f"{tuple(tensor.shape)} cannot have the strides {node['strides']}")
            tensor = self._tensors[stored] = with_strides(tensor, node["strides"])
        return tensor


def is_unread(value: object) -> bool:
    return isinstance(value, Unread)


def sparse_tensor(
    parts: list[torch.Tensor], layout: torch.layout, shape: list[int], is_coalesced: bool
) -> torch.Tensor:
    """Checked, since PyTorch would follow a bad index outside its memory."""
    if len(parts) != len(SPARSE_PARTS[layout]):
        raise ValueError(f"a {layout} tensor has no {len(parts)} parts")
    checked = {"size": shape, "device": parts[-1].device, "check_invariants": True}
    if layout == torch.sparse_coo:
        return torch.sparse_coo_tensor(*parts, is_coalesced=is_coalesced, **checked)
    return torch.sparse_compressed_tensor(*parts, layout=layout, **checked)
