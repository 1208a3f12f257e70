"""Builds the `encoding` argument that makes xarray write Zarr or NetCDF with warppack.

The argument replaces each variable's own `encoding`, so these functions copy the CF entries, such
as `_FillValue`, `scale_factor` and time units, into the result.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import xarray

from warppack._cf import (
    StoredVariable,
    coordinates_of,
    holds_flags,
    meaning_of,
    stored_dtype,
    without_lossy_packing,
)
from warppack.errors import UsageError

Bounds: TypeAlias = Mapping[Any, float]
"""Error bounds by variable name."""

Encoding: TypeAlias = dict[Hashable, dict[str, Any]]
"""The `encoding` argument of xarray's writers: a dict of settings for each variable."""


def zarr_encoding(
    dataset: xarray.Dataset,
    *,
    abs: Bounds | None = None,
    rel: Bounds | None = None,
    pipeline: str = "auto",
    zarr_format: int = 3,
) -> Encoding:
    """Returns the `encoding` for `dataset.to_zarr`.

    Variables without a bound are stored losslessly. Coordinates, flags and integers stay exact
    even if they are given a bound, and masks are preserved. A variable that has to stay exact
    keeps the packing in its `encoding` only if no value changes; checking that reads the variable.

    Args:
        dataset: The dataset that you are going to write.
        abs: Absolute error bounds by variable name, each in the variable's own units.
        rel: Error bounds by variable name, each as a fraction of the range of the variable's valid
            values. The range is computed now, which reads the variable.
        pipeline: A preset (`"fast"`, `"auto"` or `"small"`), or a pipeline, for all variables.
        zarr_format: 3 or 2. Pass the same value to `to_zarr`.

    Returns:
        A plain dict of one dict per variable, which you can edit, for example to set `chunks`.

    Raises:
        UsageError: A name is unknown or is in both `abs` and `rel`, a bound is not positive and
            finite, or packing the variable would already break its bound. Also if a variable
            with a bound has more than two fill values, or has Zarr filters.
    """
    from warppack.numcodecs import Warppack
    from warppack.zarr import WarppackCodec

    if zarr_format not in (2, 3):
        raise UsageError(f"zarr_format is 2 or 3, not {zarr_format!r}")
    layout = ["chunks", "shards", "fill_value"] if zarr_format == 3 else ["chunks"]
    made: Encoding = {}
    for name, variable, coding in _codings(dataset, abs or {}, rel or {}):
        made[name] = meaning_of(variable)
        made[name] |= {key: own for key, own in variable.encoding.items() if key in layout}
        if coding is None:
            continue
        if coding.bound is not None and variable.encoding.get("filters"):
            raise UsageError(
                f"{name!r} has Zarr filters, and an error bound does not hold after a filter; "
                f"del dataset[{name!r}].encoding['filters']"
            )
        if zarr_format == 3:
            made[name] |= {"serializer": WarppackCodec(pipeline, *coding), "compressors": None}
        else:
            made[name] |= {"compressors": [Warppack(pipeline, *coding)]}
            # Format 2 does not tell a decoder the byte order to give back.
            if coding.bound is not None and not (dtype := stored_dtype(variable)).isnative:
                made[name]["dtype"] = dtype.newbyteorder("=")
    return made


def netcdf_encoding(
    dataset: xarray.Dataset,
    *,
    abs: Bounds | None = None,
    rel: Bounds | None = None,
    preset: str = "auto",
) -> Encoding:
    """Returns the `encoding` for `dataset.to_netcdf` with `engine="h5netcdf"`.

    Variables without a bound are stored losslessly. Coordinates, flags and integers stay exact
    even if they are given a bound, and masks are preserved. A variable that has to stay exact
    keeps the packing in its `encoding` only if no value changes; checking that reads the variable.

    Args:
        dataset: The dataset that you are going to write.
        abs: Absolute error bounds by variable name, each in the variable's own units.
        rel: Error bounds by variable name, each as a fraction of the range of the variable's valid
            values. The range is computed now, which reads the variable.
        preset: `"auto"`, `"fast"` or `"small"`, for all variables.

    Returns:
        A plain dict of one dict per variable, which you can edit, for example to set `chunksizes`.

    Raises:
        UsageError: A name is unknown or is in both `abs` and `rel`, a bound is not positive and
            finite, or packing the variable would already break its bound. Also if a variable
            with a bound has more than two fill values.
    """
    from warppack.hdf5 import options

    made: Encoding = {}
    for name, variable, coding in _codings(dataset, abs or {}, rel or {}):
        made[name] = meaning_of(variable)
        if (chunks := variable.encoding.get("chunksizes")) and len(chunks) == variable.ndim:
            fitted = tuple(map(min, chunks, variable.shape))
            made[name]["chunksizes"] = fitted if all(fitted) else None
        if coding is not None:
            made[name] |= options(preset, *coding)
    return made


class _Coding(NamedTuple):
    bound: float | None = None
    fills: tuple[float, ...] = ()


def _codings(
    dataset: xarray.Dataset, absolute: Bounds, relative: Bounds
) -> Iterator[tuple[Hashable, xarray.Variable, _Coding | None]]:
    """None leaves a variable to the store's own codecs. Strings and objects are left out."""
    if not (isinstance(absolute, Mapping) and isinstance(relative, Mapping)):
        raise UsageError('abs and rel give bounds by variable, as in abs={"temperature": 0.05}')
    for name, amount in (*absolute.items(), *relative.items()):
        if name not in dataset.variables:
            raise UsageError(f"no variable {name!r}; there are {list(dataset.data_vars)}")
        if name in absolute and name in relative:
            raise UsageError(f"{name!r} is in both abs and rel; give it one bound")
        if not 0 < amount < float("inf"):
            raise UsageError(f"the bound of {name!r} is a positive, finite number, not {amount}")

    coordinates = coordinates_of(dataset)
    for name, variable in dataset.variables.items():
        if variable.dtype.kind not in "biufcmM":
            continue
        coding = None if name in coordinates or variable.size <= 1 else _Coding()
        may_change = coding is not None and variable.dtype.kind == "f" and not holds_flags(variable)
        amount = 0.0
        if may_change and (name in absolute or name in relative):
            stored = StoredVariable(name, variable)
            amount = absolute[name] if name in absolute else relative[name] * stored.span()
            if amount and (bound := stored.bound_within(amount)):
                coding = _Coding(bound, stored.fills_to_keep())
        yield name, variable if amount else without_lossy_packing(variable), coding
