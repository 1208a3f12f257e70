"""What a Zarr array's metadata says of its chunks, if warppack can decode them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from warppack import _core
from warppack._elements import MAX_RANK, element_named, name_of
from warppack._store_reading import shown, swap_filters
from warppack._views import Array

Settings = dict[str, Any]

_FILTER_NAMES = {
    **{name: name for name in ("blosc", "crc32c", "fletcher32", "gzip", "zlib", "zstd")},
    "lz4": "sized_lz4",
}


class ForeignCodecError(Exception):
    """Only Zarr can decode the array."""


class Sharding(NamedTuple):
    counts: tuple[int, ...]  # Of a shard's chunks, along each axis.
    entry_type: str
    has_checksum: bool
    is_at_start: bool


def layout_of(array: Array) -> tuple[_core.ChunkLayout, Sharding | None]:
    dtype: np.dtype[Any] = array.dtype
    metadata = array.metadata
    if dtype.names is not None or dtype.isbuiltin == 2:  # Zarr orders their bytes in its own ways.
        raise ForeignCodecError
    order, sharding = list(range(array.ndim)), None
    if metadata.zarr_format == 2:
        chunk = metadata.chunks
        order = order[::-1] if metadata.order == "F" else order
        filters = [] if dtype.isnative else swap_filters(dtype)
        for codec in filter(None, (*(metadata.filters or ()), metadata.compressor)):
            settings = codec.get_config()
            is_own = settings["id"] == "warppack"
            filters.append(
                _core.Filter("frame") if is_own else byte_filter(settings["id"], settings)
            )
    else:
        chunk = getattr(metadata.chunk_grid, "chunk_shape", None)
        if chunk is None:
            raise ForeignCodecError
        codecs = named(codec.to_dict() for codec in metadata.codecs)
        if len(codecs) == 1 and codecs[0][0] == "sharding_indexed":
            settings = codecs[0][1]
            sharding = sharding_of(chunk, settings)
            chunk, codecs = settings["chunk_shape"], named(settings["codecs"])
        while codecs[0][0] == "transpose":
            order = [order[axis] for axis in codecs.pop(0)[1]["order"]]
        filters = serializer_filters(*codecs[0], dtype, [chunk[axis] for axis in order])
        filters += [byte_filter(*own) for own in codecs[1:]]

    fill = metadata.dtype.default_scalar() if metadata.fill_value is None else metadata.fill_value
    element = np.array(fill, dtype.newbyteorder("=")).tobytes()
    name = str(array.store_path)
    layout = _core.ChunkLayout(shown(name), array.shape, chunk, order, element, filters, False)
    if not layout.is_readable:
        raise ForeignCodecError
    return layout, sharding


def named(codecs: Iterable[Settings]) -> list[tuple[str, Settings]]:
    return [(own["name"], own.get("configuration", {})) for own in codecs]


def serializer_filters(
    name: str, settings: Settings, dtype: np.dtype[Any], shape: Sequence[int]
) -> list[_core.Filter]:
    if name == "bytes":
        return swap_filters(dtype) if settings.get("endian") == "big" else []
    element = element_named(name_of(dtype))
    if name != "warppack" or len(shape) + (element.words > 1) > MAX_RANK:
        raise ForeignCodecError
    return [_core.Filter.frame_of(element.storage, element.stored_shape(shape))]


def byte_filter(name: str, settings: Settings) -> _core.Filter:
    name = name.removeprefix("numcodecs.")
    if name == "shuffle" and "elementsize" in settings:
        return _core.Filter(name, max(settings["elementsize"], 1))
    if name not in _FILTER_NAMES or settings.get("location") == "start":
        raise ForeignCodecError
    return _core.Filter(_FILTER_NAMES[name])


def sharding_of(shard: Sequence[int], settings: Settings) -> Sharding:
    codecs = named(settings["index_codecs"])
    sides = list(zip(shard, settings["chunk_shape"], strict=True))
    if [name for name, _ in codecs] not in (["bytes"], ["bytes", "crc32c"]) or any(
        whole % side for whole, side in sides
    ):
        raise ForeignCodecError
    return Sharding(
        counts=tuple(whole // side for whole, side in sides),
        entry_type=">u8" if codecs[0][1].get("endian") == "big" else "<u8",
        has_checksum=len(codecs) == 2,
        is_at_start=settings["index_location"] == "start",
    )
