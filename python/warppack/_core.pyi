from collections.abc import Mapping, Sequence
from typing import TypeAlias

Extent: TypeAlias = tuple[int, int]
Place: TypeAlias = tuple[int, int]

class Options:
    def __init__(
        self,
        pipeline: str,
        tile: Sequence[int],
        checksums: bool,
        bound_kind: int,
        amount: float,
        fills: Sequence[float],
        huge: float,
        value_range: tuple[float, float] | None,
        /,
    ) -> None: ...
    @staticmethod
    def for_chunks(
        dtype: str, pipeline: str, bound: float, fills: Sequence[float], /
    ) -> Options: ...

class Windows:
    @staticmethod
    def at(origins: Extent, shape: Sequence[int], pad: bytes | None, /) -> Windows: ...
    @staticmethod
    def region(start: Sequence[int], shape: Sequence[int], /) -> Windows: ...

class Descriptor:
    dtype: str
    shape: list[int]
    tile: list[int]
    pipelines: list[str]
    uncompressed_size: int
    max_compressed_size: int
    table_end: int
    def __init__(self, dtype: str, shape: Sequence[int], options: Options, /) -> None: ...
    @staticmethod
    def read(frame: Extent, place: Place, /) -> Descriptor: ...
    def scratch_bytes(self, compresses: bool, place: Place, /) -> int: ...
    def compress(self, values: Extent, frame: Extent, scratch: Extent, place: Place, /) -> int: ...
    def decompress(
        self, frame: Extent, values: Extent, scratch: Extent, place: Place, /
    ) -> None: ...
    def gather(self, frame: Extent, chosen: Windows, batch: Extent, place: Place, /) -> None: ...
    def scatter(
        self, frame: Extent, chosen: Windows, batch: Extent, room: Extent, place: Place, /
    ) -> int: ...

class DeviceBlock:
    address: int
    def __init__(self, size: int, device: int, /) -> None: ...

class Imported:
    address: int
    dtype: str
    shape: list[int]
    strides: list[int]
    def __init__(self, capsule: object, /) -> None: ...

class Writer:
    def __init__(self, path: str, /) -> None: ...
    def begin_array(self, name: str, dtype: str, shape: Sequence[int], /) -> None: ...
    def add_frame(self, described: Descriptor, frame: Extent, /) -> None: ...
    def finish(self) -> None: ...

class Reader:
    def __init__(self, path: str, /) -> None: ...
    def next(
        self,
    ) -> tuple[bytes, str, list[int] | None, bool] | tuple[Descriptor, Extent] | None: ...

class Batch:
    rows: int
    def on_host(self) -> tuple[object, object]: ...
    def in_place(self) -> tuple[object, object]: ...

class Scan:
    rows: int
    def __init__(
        self, path: str, name: str | None, columns: Sequence[str], place: Place, /
    ) -> None: ...
    def next(self) -> Batch | None: ...

def why_no_gpu() -> str | None: ...
def resolved_bound(start: Extent, /) -> tuple[int, float]: ...
def find_range(dtype: str, values: Extent, options: Options, /) -> tuple[float, float]: ...
def to_dlpack(
    address: int, dtype: str, shape: Sequence[int], device: int, owner: object, /
) -> object: ...
def settle(address: int, stream: int, /) -> int: ...
def copy(to: int, source: Extent, place: Place, waits: bool, /) -> None: ...
def pieces_of(dtype: str, shape: Sequence[int], tile: Sequence[int], /) -> list[list[int]]: ...
def write_table(
    to: Writer,
    name: str,
    stream: object,
    preset: str,
    pipelines: Mapping[str, str],
    group_rows: int,
    place: Place,
    /,
) -> None: ...
def stream_table(
    path: str, name: str | None, columns: Sequence[str], threads: int, /
) -> object: ...
