"""The CLI on a .safetensors file and a CPU, beside zstd -3 and, if it is installed, ZipNN."""

import argparse
import filecmp
import importlib.util
import json
import os
import pickle
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

Step = Callable[[Path, Path], object]
ZIPNN_DTYPES = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}


def command(*words: str) -> Step:
    return lambda source, target: subprocess.run([*words, "-q", source, "-o", target], check=True)


def zipnn_steps(threads: int) -> tuple[Step, Step]:
    """Tensor by tensor, and in this process, so that starting Python does not count."""
    from zipnn import ZipNN

    def compress(source: Path, target: Path) -> None:
        with source.open("rb") as plain, target.open("wb") as packed:
            start = plain.read(8)
            header = plain.read(int.from_bytes(start, "little"))
            pickle.dump((False, start + header), packed)
            tensors = [own for name, own in json.loads(header).items() if name != "__metadata__"]
            for tensor in sorted(tensors, key=lambda own: own["data_offsets"]):
                begin, end = tensor["data_offsets"]
                data, dtype = plain.read(end - begin), ZIPNN_DTYPES.get(tensor["dtype"])
                if dtype:
                    data = bytes(ZipNN(bytearray_dtype=dtype, threads=threads).compress(data))
                pickle.dump((bool(dtype), data), packed)

    def decompress(source: Path, target: Path) -> None:
        with source.open("rb") as packed, target.open("wb") as plain:
            while packed.peek(1):
                is_coded, data = pickle.load(packed)
                plain.write(ZipNN(threads=threads).decompress(data) if is_coded else data)

    return compress, decompress


def timed(step: Step, source: Path, target: Path) -> tuple[float, float]:
    """Seconds on the clock, and of all processors."""
    target.unlink(missing_ok=True)
    start, used = time.perf_counter(), sum(os.times()[:4])
    step(source, target)
    return time.perf_counter() - start, sum(os.times()[:4]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--program", default="build/release/bin/warppack")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--folder", default="/dev/shm", help="where the outputs go")
    parser.add_argument("--runs", type=int, default=7)
    given = parser.parse_args()
    on_cpu = ("--device", "cpu", "--threads", str(given.threads))
    tools = {
        "warppack": [command(given.program, verb, *on_cpu) for verb in ("compress", "decompress")],
        "zstd -3": [command("zstd", "-3", f"-T{given.threads}"), command("zstd", "-d")],
    }
    if importlib.util.find_spec("zipnn"):
        tools["ZipNN"] = list(zipnn_steps(given.threads))

    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in tools}
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        packed, restored = Path(folder, "packed"), Path(folder, "restored")
        for _ in range(given.runs):
            for name, (compress, decompress) in tools.items():
                times = timed(compress, given.checkpoint, packed) + timed(
                    decompress, packed, restored
                )
                assert filecmp.cmp(given.checkpoint, restored, shallow=False)
                rows[name].append((packed.stat().st_size / 1e6, *times))
    line = "{}: {:.1f} MB; compress {:.2f} s ({:.2f} of CPU), decompress {:.2f} s ({:.2f} of CPU)"
    for name, own in rows.items():
        print(line.format(name, *map(statistics.median, zip(*own, strict=True))))


if __name__ == "__main__":
    main()
