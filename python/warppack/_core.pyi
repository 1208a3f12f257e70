import enum
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

Extent: TypeAlias = tuple[int, int]
Path: TypeAlias = str | os.PathLike[str]
Place: TypeAlias = tuple[int, int]
Source: TypeAlias = tuple[str, str, Sequence[int], str, Extent, Options, Extent | None]
Messages: TypeAlias = list[tuple[Extent, int]]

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
        /,
    ) -> None: ...

def compress_chunk(
    dtype: str,
    shape: Sequence[int],
    values: Extent,
    pipeline: str,
    bound: float,
    fills: Sequence[float],
    /,
) -> bytes: ...
def is_worth_its_base(difference_size: int, ordinary_size: int, /) -> bool: ...

class Windows:
    @staticmethod
    def at(origins: Extent, shape: Sequence[int], pad: bytes | None, /) -> Windows: ...

class Descriptor:
    dtype: str
    element: str
    shape: list[int]
    tile: list[int]
    pipelines: list[str]
    route: str
    uncompressed_size: int
    max_compressed_size: int
    table_end: int
    is_difference: bool
    def __init__(
        self,
        dtype: str,
        shape: Sequence[int],
        options: Options,
        element: str = "",
        is_difference: bool = False,
        /,
    ) -> None: ...
    @staticmethod
    def read(frame: Extent, place: Place, /) -> tuple[Descriptor, int]: ...
    def refuse_difference(self) -> None: ...
    def is_sparse_difference(self, size: int, /) -> bool: ...
    def base_hash(self, start: Extent, /) -> str: ...
    def workspace_bytes(self, compresses: bool, device: int, /) -> int: ...
    def compress(
        self, values: Extent, base: Extent, frame: Extent, workspace: Extent, place: Place, /
    ) -> int: ...
    def decompress(
        self, frame: Extent, base: Extent, values: Extent, workspace: Extent, place: Place, /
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
    is_writable: bool | None
    def __init__(self, capsule: object, /) -> None: ...

class Selection:
    @staticmethod
    def along(
        array: Sequence[int],
        ranges: Sequence[tuple[int, int, int]],
        listed_axis: int,
        indices: Extent,
        /,
    ) -> Selection: ...
    @staticmethod
    def windows(
        array: Sequence[int], origins: Extent, shape: Sequence[int], repeats_edge: bool, /
    ) -> Selection: ...
    def decode(
        self, described: Descriptor, frame: Extent, result: Extent, place: Place, /
    ) -> None: ...

class Filter:
    def __init__(self, name: str, width: int = 1, /) -> None: ...
    @staticmethod
    def frame_of(dtype: str, shape: Sequence[int], /) -> Filter: ...

class ChunkLayout:
    name: str
    chunk: list[int]
    is_readable: bool
    chunk_bytes: int
    most_stored_bytes: int
    def __init__(
        self,
        name: str,
        array: Sequence[int],
        chunk: Sequence[int],
        order: Sequence[int],
        fill: bytes,
        filters: Sequence[Filter],
        clips_edges: bool,
        /,
    ) -> None: ...
    def read(
        self,
        chosen: Selection,
        table: Extent,
        prefix: Path,
        keys: Sequence[str],
        buffers: Sequence[Extent],
        result: Extent,
        place: Place,
        /,
    ) -> None: ...

class Watch:
    def __init__(self, report: Callable[[int], object], /) -> None: ...
    def end(self) -> int: ...

class WriteMode(enum.Enum):
    REPLACE = 0
    CREATE = 1
    APPEND = 2

class BaseFiles:
    def __init__(self, chain: Sequence[Path], /) -> None: ...
    def may_have(self, name: bytes, /) -> bool: ...
    def refuse_replacing(self, output: Path, /) -> None: ...

def find_counterpart(file: Path, /) -> str | None: ...

class Writer:
    def __init__(self, path: Path, mode: WriteMode, /) -> None: ...
    def had(self, name: str, /) -> bool: ...
    def add_metadata(self, json: str, /) -> None: ...
    def set_base(self, base: BaseFiles, /) -> None: ...
    def write_base_name(self) -> None: ...
    def add_arrays(self, arrays: Sequence[Source], place: Place, /) -> None: ...
    def finish(self) -> None: ...
    def close(self) -> None: ...

class Reader:
    bytes_read: int
    def __init__(self, path: Path, needed: Sequence[bytes] | None = None, /) -> None: ...
    def arrays(self) -> list[tuple[bytes, str, list[int], str, bool, bool]]: ...
    def model_tensors(
        self,
    ) -> (
        tuple[list[tuple[bytes, int, bool, str, str, list[int], list[int], int, str]], str] | None
    ): ...
    def holds_model_as_bytes(self) -> bool: ...
    def metadata(self) -> list[bytes]: ...
    def names_a_base(self) -> bool: ...
    def checksum_of(self, number: int, /) -> int: ...
    def fingerprint(self) -> str | None: ...
    def set_base(self, base: BaseFiles, /) -> None: ...
    def read(
        self, targets: Sequence[tuple[int, Extent]], bases: dict[int, Extent], place: Place, /
    ) -> None: ...
    def select(
        self, target: tuple[int, Extent], chosen: Selection, pad: Extent, place: Place, /
    ) -> None: ...

class ChunkTask(enum.Enum):
    COMPRESS = 0
    DECOMPRESS = 1
    QUERY_SIZES = 2

class ChunkCodec:
    def __init__(self, codec: str, dtype: str, /) -> None: ...
    def max_compressed_size(self, size: int, /) -> int: ...
    def workspace_size(self, count: int, total_size: int, typical_size: int, /) -> int: ...
    def run(
        self, task: ChunkTask, table: Extent, typical_size: int, workspace: Extent, place: Place, /
    ) -> None: ...

def decompress_frames(
    tasks: Sequence[tuple[Descriptor, Extent, Extent]], place: Place, /
) -> None: ...

class Averager:
    def __init__(
        self,
        start: Callable[[Messages, Messages], Iterable[object]],
        rank: int,
        size: int,
        wire: str,
        frames: Options,
        place: Place,
        /,
    ) -> None: ...
    def average(self, values: Extent, dtype: str, residual: int, /) -> None: ...

class Batch:
    rows: int
    def on_host(self) -> tuple[object, object]: ...
    def in_place(self) -> tuple[object, object]: ...

class OpenTable:
    first_dtype: str
    rows: int
    def __init__(
        self,
        path: Path,
        name: str | None,
        columns: Sequence[str],
        alternatives: list[list[tuple[str, str, list[object]]]],
        begin: int,
        end: int,
        indices: bytes | None,
        /,
    ) -> None: ...
    def schema(self) -> object: ...
    def stream(self, report_rows: Callable[[int], object] | None, /) -> object: ...

class Scan:
    rows_done: int
    def __init__(self, table: OpenTable, place: Place, /) -> None: ...
    def next(self) -> Batch | None: ...

def why_no_gpu() -> str | None: ...
def current_gpu() -> int: ...
def explain_chunk_status(status: int, /) -> str: ...
def resolved_bound(start: Extent, /) -> tuple[int, float]: ...
def to_dlpack(
    address: int,
    dtype: str,
    shape: Sequence[int],
    device: int,
    owner: object,
    max_version: tuple[int, int] | None = None,
    is_copy: bool = False,
    /,
) -> object: ...
def settle(address: int, stream: int, /) -> int: ...
def wait(place: Place, /) -> None: ...
def copy(to: int, source: Extent, place: Place, /) -> None: ...
def write_table(
    to: Writer,
    name: str,
    stream: object,
    preset: str,
    pipelines: Mapping[str, str],
    light: bool,
    group_rows: int,
    report_rows: Callable[[int], object] | None,
    place: Place,
    /,
) -> None: ...
def write_file(path: Path, contents: Extent, /) -> None: ...
def read_file(path: Path, /) -> bytes: ...
def queued_decompress_bytes(described: Descriptor, device: int, /) -> int: ...
def queue_decompress(
    described: Descriptor, frame: Extent, values: Extent, workspace: Extent, place: Place, /
) -> None: ...
def queued_gather_bytes(described: Descriptor, chosen: Windows, device: int, /) -> int: ...
def queue_gather(
    described: Descriptor,
    frame: Extent,
    chosen: Windows,
    batch: Extent,
    workspace: Extent,
    place: Place,
    /,
) -> None: ...
def linear_row_limit(weights: Descriptor, device: int, /) -> int: ...
def linear_workspace_bytes(weights: Descriptor, rows: int, device: int, /) -> int: ...
def queue_linear(
    weights: Descriptor,
    frame: Extent,
    inputs: Extent,
    bias: Extent,
    output: Extent,
    workspace: Extent,
    place: Place,
    /,
) -> None: ...
def queue_unpack(
    weights: Descriptor, frame: Extent, first_row: int, values: Extent, place: Place, /
) -> None: ...
