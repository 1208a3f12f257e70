"""What the CF conventions' attributes say about a variable of xarray's.

Decoding moves an attribute from `attrs` to `encoding`, and applies it to the values.
"""

import functools
import math
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray
from xarray.conventions import decode_cf_variable, encode_cf_variable

from warppack._calls import DEFAULTS
from warppack._chunks import MAX_FILLS, listed_fills
from warppack._views import Array
from warppack.errors import UsageError

# Attributes that name the variables which say where values lie.
LOCATING_KEYS = (
    "bounds",
    "cell_measures",
    "climatology",
    "geometry",
    "grid_mapping",
    "interior_ring",
    "node_coordinates",
    "node_count",
    "part_node_count",
)
PACKING_KEYS = ("_FillValue", "_Unsigned", "add_offset", "dtype", "missing_value", "scale_factor")


def meaning_of(variable: xarray.Variable) -> dict[str, Any]:
    """What its `encoding` says about its values, in a form that xarray can write."""
    own = variable.encoding
    times = ("units", "calendar") if variable.dtype.kind in "mM" else ()
    keys = (*LOCATING_KEYS, "formula_terms", *PACKING_KEYS, *times)
    kept = {key: own[key] for key in keys if own.get(key) is not None}
    if "_FillValue" in own:  # None means that there is to be none.
        kept["_FillValue"] = own["_FillValue"]
    # Decoding has made all marks NaN, and xarray writes that back only if there is one mark.
    mark = kept.get("_FillValue")
    if "missing_value" in kept:
        mark = kept["missing_value"] = np.ravel(own["missing_value"])[0] if mark is None else mark
    # It writes _Unsigned only beside a mark.
    if mark is None and kept.pop("_Unsigned", None) is not None:
        kept["dtype"] = stored_dtype(variable)
    return kept


def without_lossy_packing(variable: xarray.Variable) -> xarray.Variable:
    """The variable, less the packing in its `encoding` if that would change any value."""
    if _survives_packing(variable):
        return variable
    unpacked = variable.copy(deep=False)
    dropped = (*PACKING_KEYS, "units", "fill_value")
    unpacked.encoding = {key: own for key, own in variable.encoding.items() if key not in dropped}
    return unpacked


def _survives_packing(variable: xarray.Variable) -> bool:
    meaning = meaning_of(variable)
    is_scaled = "scale_factor" in meaning or "add_offset" in meaning
    if not is_scaled and np.can_cast(variable.dtype, stored_dtype(variable), "equiv"):
        return True
    given = xarray.Variable(variable.dims, variable.data, encoding=meaning)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They would be about a write that may never happen.
        try:
            stored = encode_cf_variable(given)
            restored = decode_cf_variable("", stored, decode_timedelta=given.dtype.kind == "m")
            restored.load()
        except (OverflowError, ValueError):
            return False
        # Without the cast, the comparison would round large integers to floats.
        forms = restored, restored.astype(given.dtype)
        return all(map(given.equals, forms))


def holds_flags(variable: xarray.Variable) -> bool:
    return any(key in variable.attrs | variable.encoding for key in ("flag_values", "flag_masks"))


def stored_dtype(variable: xarray.Variable) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(variable.encoding.get("dtype", variable.dtype))
    kind = {"true": "u", "false": "i"}.get(str(variable.encoding.get("_Unsigned")))
    return np.dtype(f"{kind}{dtype.itemsize}") if kind and dtype.kind in "iu" else dtype


def coordinates_of(dataset: xarray.Dataset) -> set[Hashable]:
    """Also those that xarray takes for data, such as the bounds of cells."""
    found = {*dataset.coords, *str(dataset.attrs.get("coordinates", "")).split()}
    for name, variable in dataset.variables.items():
        told = variable.attrs | variable.encoding
        for key in ("coordinates", *LOCATING_KEYS):
            found.update(str(told.get(key) or "").split())
        if "axis" in told or str(told.get("standard_name")) in ("latitude", "longitude"):
            found.add(name)
    return found


class StoredVariable:
    """A float variable as the codec will get it. Fills and valid ranges refer to those values."""

    def __init__(self, name: Hashable, variable: xarray.Variable) -> None:
        self._name, self._variable = name, variable
        self._told = variable.attrs | variable.encoding
        self._dtype = stored_dtype(variable)
        self._scale = abs(float(np.ravel(self._told.get("scale_factor", 1))[0]))
        self._offset = abs(float(np.ravel(self._told.get("add_offset", 0))[0]))
        self._marks = self._numbers("_FillValue") + self._numbers("missing_value")
        low, high = self._numbers("valid_range") or (-math.inf, math.inf)
        self._low = max([low, *self._numbers("valid_min")])
        self._high = min([high, *self._numbers("valid_max")])

    def span(self) -> float:
        """The range of the valid values, in the variable's units."""
        valid = self._data.where(self._is_valid)
        return float(valid.max() - valid.min()) * self._scale if valid.count() else 0.0

    def bound_within(self, amount: float) -> float | None:
        """What the codec may add, so that values move by `amount` at most. None is nothing."""
        left = amount - self._lost_in_packing()
        if left < 0:
            raise UsageError(
                f"writing {self._name!r} as {self._dtype} would move it further than {amount:g}; "
                "remove dtype, scale_factor and add_offset from its encoding"
            )
        if self._dtype.kind != "f":
            return None
        bound = (left - self._lost_in_scaling()) / self._scale
        if self._offset:
            if self._zero_marks is None:
                return None
            # A value may come back as a stored zero, which must not be across the true one.
            bound = min(bound, self._offset / self._scale / 2)
        return bound if bound > 0 and not self._may_cross_a_limit(bound) else None

    def fills_to_keep(self) -> tuple[float, ...]:
        if len(fills := listed_fills(self._marks)) > MAX_FILLS:
            raise UsageError(f"{self._name!r} has the fill values {fills}; a bound allows two")
        return listed_fills([*fills, *(self._invalid_marks or ()), *(self._zero_marks or ())])

    def _numbers(self, key: str) -> list[float]:
        given = np.ravel([] if self._told.get(key) is None else self._told[key]).astype(float)
        with np.errstate(over="ignore"):
            rounded = given.astype(self._dtype) if self._dtype.kind == "f" else given
        return [float(own) for own in rounded]

    @functools.cached_property
    def _data(self) -> Array:
        """In double precision, with NaN for fills."""
        pending = self._variable.encoding
        offset, scale = pending.get("add_offset", 0), pending.get("scale_factor", 1)
        values: Array = (self._variable.astype(float) - offset) / scale
        is_data = abs(values) < DEFAULTS.huge
        for mark in self._marks:
            is_data &= values != mark
        return values.where(is_data)

    @property
    def _is_valid(self) -> Array:
        return (self._data >= self._low) & (self._data <= self._high)

    @functools.cached_property
    def _invalid_marks(self) -> tuple[float, ...] | None:
        """The values outside the valid range, if they are few enough to be fills."""
        if math.isinf(self._low) and math.isinf(self._high):
            return ()
        return _as_fills(self._data.where(~self._is_valid), self._marks)

    @functools.cached_property
    def _zero_marks(self) -> tuple[float, ...] | None:
        """The stored values that an offset makes zero, if they are few enough to be fills."""
        if not self._offset:
            return ()
        store_fill = float(self._variable.encoding.get("fill_value") or math.nan)
        taken = [*self._marks, *(self._invalid_marks or ()), store_fill]
        # xarray chooses the precision in which it packs, so only it knows the exact values.
        given = self._variable.to_base_variable()
        given.encoding = meaning_of(given)
        stored = encode_cf_variable(given)
        meant = decode_cf_variable(self._name, stored, decode_times=False, decode_timedelta=False)
        is_zero = (meant == 0) | (given == 0) if "add_offset" in given.encoding else meant == 0
        found = _as_fills(stored.where(is_zero), taken)  # type: ignore[no-untyped-call]
        if found != ():
            return found
        # Zeros may be appended later.
        zero = xarray.Variable("i", np.zeros(1, meant.dtype), encoding=meant.encoding)
        zero.encoding = meaning_of(zero)
        return _as_fills(encode_cf_variable(zero), taken) or ()

    def _may_cross_a_limit(self, bound: float) -> bool:
        """No value leaves its chunk's range, which is enough if all but the fills are valid."""
        if self._invalid_marks is not None:
            return False
        return any((abs(self._data - limit) <= bound).any() for limit in (self._low, self._high))

    def _lost_in_packing(self) -> float:
        if self._dtype.kind == "f" and self._dtype.itemsize >= self._variable.dtype.itemsize:
            return 0
        if self._dtype.kind == "f":
            packed = self._data.astype(self._dtype)
        else:
            limits = np.iinfo(self._dtype)
            packed = self._data.round().clip(float(limits.min), float(limits.max))
        return _largest(packed - self._data) * self._scale

    def _lost_in_scaling(self) -> float:
        """xarray rounds twice as it writes and twice as it reads, maybe in single precision."""
        if (self._scale, self._offset) == (1, 0):
            return 0
        factors = [self._told[key] for key in ("scale_factor", "add_offset") if key in self._told]
        dtypes = [self._dtype, self._variable.dtype, *(np.asarray(own).dtype for own in factors)]
        epsilon = max(float(np.finfo(own).eps) for own in dtypes if own.kind == "f")
        return 4 * epsilon * (_largest(self._data) * self._scale + self._offset)


def _as_fills(values: Array, taken: list[float]) -> tuple[float, ...] | None:
    """Those that are not NaN, if a frame has room for them beside the fills that are `taken`."""
    if not values.count():
        return ()
    ends = float(values.min()), float(values.max())
    has_more = ((values > ends[0]) & (values < ends[1])).any()
    return None if has_more or len(listed_fills([*taken, *ends])) > MAX_FILLS else ends


def _largest(values: Array) -> float:
    return float(abs(values).fillna(0).max())
