"""What the header of a compressed .npy or .safetensors file says of its arrays.

The CLI stores that header as it was, so it is the one full account of an .npy file's array, and
of the tensors that an earlier release took as bytes.
"""

import ast
import json
import math
import re
from typing import Any, NamedTuple

import numpy as np

from warppack._elements import MAX_NAME_BYTES

NPY_MAGIC = b"\x93NUMPY"

# Each with its element type, and the number of its values in an element.
_TENSOR_TYPES = {
    "C64": ("complex64", 1),
    "F8_E8M0": ("float8_e8m0fnu", 1),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", 1),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", 1),
    "F4": ("float4_e2m1fn_x2", 2),
    "F6_E2M3": ("float6_e2m3fn_x4", 4),
    "F6_E3M2": ("float6_e3m2fn_x4", 4),
}


class NpyArray(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    is_fortran: bool


def npy_array(header: bytes) -> NpyArray:
    """NumPy has no public reader for every version of the header."""
    version = header[len(NPY_MAGIC)]
    if len(header) > MAX_NAME_BYTES:
        raise ValueError(f"it has more than {MAX_NAME_BYTES} bytes")
    text = header[10 if version == 1 else 12 :].decode("utf-8" if version >= 3 else "latin-1")
    try:
        fields = ast.literal_eval(text.strip())
    except SyntaxError:  # Python 2 wrote 3L.
        fields = ast.literal_eval(re.sub(r"(?<=\d)L(?=\s*[,)])", "", text.strip()))
    dtype = np.lib.format.descr_to_dtype(fields["descr"])
    return NpyArray(dtype, tuple(map(int, fields["shape"])), bool(fields["fortran_order"]))


def tensors_in(header: bytes) -> dict[str, tuple[str | None, tuple[int, ...]]]:
    """Each one's element type, unless the CLI always knew its dtype, and its shape."""
    tensors = json.loads(header[8:])
    tensors.pop("__metadata__", None)
    return {name: _tensor(own["dtype"], own["shape"]) for name, own in tensors.items()}


def _tensor(dtype: str, shape: list[int]) -> tuple[str | None, tuple[int, ...]]:
    element, values = _TENSOR_TYPES.get(dtype, (None, 1))
    if values == 1:
        return element, tuple(shape)
    *rows, last = shape if shape and shape[-1] % values == 0 else [math.prod(shape)]
    return element, (*rows, last // values)
