"""Makes the `encoding` with which xarray writes a dataset to Zarr or NetCDF.

xarray uses it instead of each variable's own, so what that says about meaning is carried over.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import xarray

from warppack._cf import StoredVariable, coordinates_of, meaning_of, stored_dtype
from warppack.errors import UsageError

Bounds: TypeAlias = Mapping[Any, float]
Encoding: TypeAlias = dict[Hashable, dict[str, Any]]


def zarr_encoding(
    dataset: xarray.Dataset,
    *,
    abs: Bounds | None = None,
    rel: Bounds | None = None,
    pipeline: str = "auto",
    zarr_format: int = 3,
) -> Encoding:
    """For `dataset.to_zarr`, with the same `zarr_format`.

    `abs` gives bounds by variable, in its units, and `rel` as fractions of its range. The other
    variables stay exact, and so do coordinates.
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
                f"{name!r} has Zarr filters, behind which no bound holds; "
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
    """The same for `dataset.to_netcdf` with `engine="h5netcdf"`."""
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
        coding: _Coding | None = _Coding()
        if name in coordinates or variable.size <= 1:
            coding = None
        elif variable.dtype.kind == "f" and (name in absolute or name in relative):
            stored = StoredVariable(name, variable)
            amount = absolute[name] if name in absolute else relative[name] * stored.span()
            if bound := stored.bound_within(amount):
                coding = _Coding(bound, stored.fills_to_keep())
        yield name, variable, coding
