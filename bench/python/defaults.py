"""Whole calls of `warppack.compress` and `decompress` on GPU tensors, beside nvCOMP's Python API.

It needs PyTorch and nvidia-nvcomp-cu13.
"""

import argparse
import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from measure import Calls, median_seconds
from nvidia import nvcomp

import warppack

RUNS = 7
RELATIVE_BOUND = 1e-3
DTYPES = {
    "bool": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "u16": torch.uint16,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}


@dataclass
class Contestant:
    impl: str
    ratio: float
    calls: Calls


@dataclass
class Row:
    suite: str
    input: str
    impl: str
    op: str
    bytes: int
    gb_per_s: float
    ratio: float
    device: str


class TorchMemory:
    """Gives nvCOMP the allocator that warppack uses. With its own, it is much slower."""

    def __init__(self, size: int, _stream: object) -> None:
        self.tensor = torch.empty(size, dtype=torch.uint8, device="cuda")
        self.ptr = self.tensor.data_ptr()


def as_bytes(x: torch.Tensor) -> torch.Tensor:
    return x.view(-1).view(torch.uint8)


def read_array(path: Path) -> torch.Tensor:
    _, shape, dtype = path.name.split(".")
    values = torch.frombuffer(bytearray(path.read_bytes()), dtype=DTYPES[dtype])
    return values.view(*map(int, shape.split("x"))).cuda()


def repeat(x: torch.Tensor, size: int) -> torch.Tensor:
    return as_bytes(x).repeat(size // x.nbytes).view(x.dtype).view(-1, *x.shape[1:])


def ours(x: torch.Tensor, large: torch.Tensor, preset: str, rel: float | None) -> Contestant:
    frame = warppack.compress(large, pipeline=preset, rel=rel)
    restored = warppack.decompress(frame)
    if rel is None:
        assert torch.equal(as_bytes(restored), as_bytes(large))
    else:
        assert (restored.double() - large).abs().max() <= frame.max_error
    calls: Calls = {
        "encode": lambda: warppack.compress(large, pipeline=preset, rel=rel),
        "decode": lambda: warppack.decompress(frame),
    }
    ratio = warppack.compress(x, pipeline=preset, rel=rel).ratio
    return Contestant(f"warppack:{preset}", ratio, calls)


def nvcomp_options(x: torch.Tensor) -> dict[str, dict[str, str]]:
    """warppack knows the dtype, so nvCOMP is told it too, for the codecs that can use it."""
    words = "|u1" if x.itemsize == 1 else f"<u{x.itemsize}"
    has_float_mode = x.is_floating_point() and x.itemsize in (2, 4)
    return {
        "ANS": {"data_type": f"<f{x.itemsize}" if has_float_mode else "|u1"},
        "Bitcomp": {"data_type": words},
        "LZ4": {},
        "Zstd": {},
    }


def theirs(x: torch.Tensor, large: torch.Tensor, name: str, **options: str) -> Contestant:
    """nvCOMP encodes fastest into a new array, and decodes fastest into one that it is given."""
    codec = nvcomp.Codec(algorithm=name, **options)
    source = nvcomp.as_array(as_bytes(large))
    restored = torch.zeros_like(as_bytes(large))
    target = nvcomp.as_array(restored)
    torch.cuda.synchronize()
    encoded = codec.encode(source)
    codec.decode(encoded, out=target)
    alone = codec.encode(nvcomp.as_array(as_bytes(x)))
    torch.cuda.synchronize()
    assert torch.equal(restored, as_bytes(large))
    calls: Calls = {
        "encode": lambda: codec.encode(source),
        "decode": lambda: codec.decode(encoded, out=target),
    }
    impl = f"nvcomp-{nvcomp.__version__}:{name.lower()}"
    return Contestant(impl, x.nbytes / alone.buffer_size, calls)


def contestants(x: torch.Tensor, large: torch.Tensor, rel: float | None) -> Iterator[Contestant]:
    for preset in ("auto", "fast"):
        yield ours(x, large, preset, rel)
    if rel is None:
        for name, options in nvcomp_options(x).items():
            yield theirs(x, large, name, **options)


def time_file(path: Path, size: int, rel: float | None) -> Iterator[Row]:
    x = read_array(path)
    large = repeat(x, size)
    name = f"{path.parent.name}/{path.name}"
    if warppack.compress(large, rel=rel).tile[0] > len(x):
        print(f"{name} is left out: a default tile would hold it more than once")
        return
    device = torch.cuda.get_device_name()
    for own in contestants(x, large, rel):
        for op, seconds in median_seconds(own.calls, RUNS).items():
            speed = large.nbytes / seconds / 1e9
            yield Row("defaults", name, own.impl, op, large.nbytes, speed, own.ratio, device)


def print_means(rows: list[Row]) -> None:
    groups: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.input.partition("/")[0], row.impl, row.op].append(row)
    for (folder, impl, op), own in groups.items():
        speed = statistics.geometric_mean(row.gb_per_s for row in own)
        ratio = statistics.geometric_mean(row.ratio for row in own)
        print(f"{folder:9} {impl:22} {op} {speed:7.1f} GB/s  ratio {ratio:5.2f}  files {len(own)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with everyday/ and fields/")
    parser.add_argument("--mib", type=int, default=512, help="the size that files are repeated to")
    parser.add_argument("--json", type=Path, help="where the rows are written")
    given = parser.parse_args()
    nvcomp.set_device_allocator(TorchMemory)
    rows = [
        row
        for folder, rel in (("everyday", None), ("fields", RELATIVE_BOUND))
        for path in sorted((given.corpus / folder).glob("*.*.*"))
        for row in time_file(path, given.mib << 20, rel)
    ]
    print_means(rows)
    if given.json:
        given.json.write_text(json.dumps([asdict(row) for row in rows], indent=1))


if __name__ == "__main__":
    main()
