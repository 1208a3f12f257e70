"""Element types by name, and the dtype that each is stored in. docs/format.md is the specification.

A name is one of the format's dtypes, such as "f32", or else the text that a frame or a file keeps
beside its dtype, such as "complex64". A record's is JSON.
"""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np

from warppack.errors import DataError, UnsupportedError, UsageError

Dtype: TypeAlias = Any

MAX_RANK = 8
MAX_NAME_BYTES = 1 << 20

DTYPES: dict[str, np.dtype[Any]] = {
    **{f"{kind}{8 * size}": np.dtype(f"{kind}{size}") for kind in "ui" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "bool": np.dtype(bool),
}

_COMPLEX = {"complex32": "f16", "bcomplex32": "bf16", "complex64": "f32", "complex128": "f64"}
_ONE_BYTE = (
    *("float8_e3m4", "float8_e4m3", "float8_e4m3fnuz", "float8_e4m3b11fnuz", "float8_e5m2fnuz"),
    *("float8_e5m3fnu", "float8_e8m0fnu", "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"),
    *("float4_e2m1fn_x2", "int1", "int2", "int4", "uint1", "uint2", "uint4"),
)
# The dtype that each number is stored in, and how many words of that it takes.
_NUMBERS: dict[str, tuple[str, int]] = {
    **{name: (name, 1) for name in DTYPES},
    **{name: (part, 2) for name, part in _COMPLEX.items()},
    **dict.fromkeys(_ONE_BYTE, ("u8", 1)),
    **dict.fromkeys(("float6_e2m3fn_x4", "float6_e3m2fn_x4"), ("u8", 3)),
}
# By what NumPy and PyTorch call them.
NUMBER_NAMES = {DTYPES[name].name if name in DTYPES else name: name for name in _NUMBERS}
_STORAGE_OF_KIND = {"M": "i64", "m": "i64", "U": "u32", "S": "u8", "V": "u8"}

_TIME_OR_TEXT = re.compile(r"(datetime|timedelta)64(\[\w+\])?|[SUV][1-9]\d*")
_FIELD_CODE = re.compile(r"[<>|][biufcmMSUV]\d+(\[\w+\])?")


class Element(NamedTuple):
    """`words` values of the dtype `storage`. Several make a last axis of their own."""

    name: str
    storage: str
    words: int
    size: int

    @property
    def is_number(self) -> bool:
        return self.name in _NUMBERS

    @property
    def is_complex(self) -> bool:
        return self.name in _COMPLEX

    @property
    def takes_bound(self) -> bool:
        return self.storage in ("f16", "bf16", "f32", "f64")

    @property
    def stored_name(self) -> str:
        """Empty for a plain dtype."""
        return "" if self.name == self.storage else self.name

    def stored_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        if self.words == 1:
            return tuple(shape)
        if len(shape) >= MAX_RANK:
            raise UsageError(f"an array of {shown(self.name)} has at most {MAX_RANK - 1} axes")
        return (*shape, self.words)

    def shape_of(self, stored_shape: Sequence[int]) -> tuple[int, ...]:
        return tuple(stored_shape if self.words == 1 else stored_shape[:-1])


@functools.lru_cache(maxsize=256)
def element_named(name: str) -> Element:
    dtype = numpy_dtype(name)
    storage = _NUMBERS[name][0] if name in _NUMBERS else _STORAGE_OF_KIND[dtype.kind]
    return Element(name, storage, dtype.itemsize // DTYPES[storage].itemsize, dtype.itemsize)


def stored_element(name: str, storage: str, shape: Sequence[int]) -> Element:
    """Of a frame or a file's array that has this element name, dtype and shape."""
    element = element_named(name or storage)
    if element.storage != storage or (element.words > 1 and [*shape[-1:]] != [element.words]):
        raise DataError(f"{tuple(shape)} of {storage} cannot hold {shown(name)}")
    return element


def numpy_dtype(name: str) -> np.dtype[Any]:
    """A record's is made anew, since its owner may rename its fields."""
    if name in DTYPES:
        return DTYPES[name]
    if name in _NUMBERS:
        return _number(name)
    try:
        if _TIME_OR_TEXT.fullmatch(name):
            return np.dtype(name)
        if name.startswith("{") and (record := _parsed(json.loads(name))).itemsize:
            return record
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError):
        pass
    raise UnsupportedError(f"the element type {name[:200]} needs a newer warppack")


def shown(name: str) -> str:
    """For messages."""
    return str(numpy_dtype(name)) if name.startswith("{") else name


def number_named(long_name: str) -> str:
    """The name here of what NumPy or PyTorch call `long_name`."""
    if long_name not in NUMBER_NAMES:
        raise UsageError(f"the dtype {long_name} cannot be stored; convert the array first")
    return NUMBER_NAMES[long_name]


def name_of(dtype: np.dtype[Any]) -> str:
    """Leaves out the byte order, except of a record's fields."""
    if dtype.hasobject:
        raise UsageError(
            f"the dtype {dtype} holds pointers, not values; convert the array to numbers or "
            "fixed strings, or put it in a table and use write_table"
        )
    if dtype.itemsize == 0 or dtype.subdtype is not None:
        raise UsageError(f"the dtype {dtype} cannot be stored; convert the array first")
    if dtype.names is not None:
        return _record_name(dtype)
    if dtype.kind in "Mm":
        return dtype.name
    if issubclass(dtype.type, np.flexible):
        return f"{dtype.kind}{dtype.itemsize // (4 if dtype.kind == 'U' else 1)}"
    return number_named(dtype.name)


def dtype_of(given: Dtype) -> str:
    """The name of a dtype of PyTorch's, or of whatever NumPy takes for one."""
    package, _, name = str(given).partition(".")
    return number_named(name) if package == "torch" else name_of(np.dtype(given))


def _number(name: str) -> np.dtype[Any]:
    """What NumPy has no dtype for is a record of one field, which has the type's name."""
    scalar: type[np.generic] | None = getattr(ml_dtypes, name, None) or getattr(np, name, None)
    if scalar is not None:
        return np.dtype(scalar)
    storage, words = _NUMBERS[name]
    return np.dtype([(name, DTYPES[storage], () if words == 1 else (words,))])


def _record_name(dtype: np.dtype[Any]) -> str:
    first = next(iter(dtype.names or ()), "")
    if first in _NUMBERS and first not in DTYPES and dtype == _number(first):
        return first
    name = json.dumps(_described(dtype), separators=(",", ":"))
    if len(name) > MAX_NAME_BYTES:
        raise UsageError(f"the description of a record's fields has at most {MAX_NAME_BYTES} bytes")
    if numpy_dtype(name) != dtype:
        raise UsageError(f"the dtype {dtype} cannot be stored; convert the array first")
    return name


def _described(dtype: np.dtype[Any]) -> object:
    if dtype.subdtype is not None:
        return [_described(dtype.subdtype[0]), dtype.subdtype[1]]
    if dtype.fields is None or dtype.names is None:
        return name_of(dtype) if dtype.isbuiltin == 2 else dtype.str  # 2 is for those of ml_dtypes.
    fields = []
    for name in dtype.names:
        own, offset, *title = dtype.fields[name]
        if not all(isinstance(text, str) for text in title):
            raise UsageError(f'the title of the field "{name}" must be a string')
        fields.append([name, _described(own), offset, *title])
    aligned = {"aligned": True} if dtype.isalignedstruct else {}
    return {"fields": fields, "size": dtype.itemsize, **aligned}


def _parsed(described: object) -> np.dtype[Any]:
    match described:
        case str() if described in _NUMBERS:
            return numpy_dtype(described)
        case str() if _FIELD_CODE.fullmatch(described):
            return np.dtype(described)
        case [base, list(shape)]:
            return np.dtype((_parsed(base), tuple(shape)))
        case {"fields": list(fields), "size": int(size), **rest} if rest.keys() <= {"aligned"}:
            layout: Dtype = {
                "names": [name for name, *_ in fields],
                "formats": [_parsed(own) for _, own, *_ in fields],
                "offsets": [offset for _, _, offset, *_ in fields],
                "titles": [title[0] if title else None for _, _, _, *title in fields],
                "itemsize": size,
            }
            return np.dtype(layout, align=bool(rest.get("aligned")))
    raise ValueError(described)
