"""The suite `files` through Python and the CLI, with their host memory. It needs PyTorch,
pyarrow, safetensors, zstd and a GPU."""

import argparse
import filecmp
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import safetensors.torch
import torch
from measure import host_growth

import warppack
import warppack.torch

LAYER_ROWS = (4096, 1024, 1024, 4096, 14336, 14336, 14336)  # Of Llama-3-8B, with 4,096 columns.
COLUMN_TYPES = {".i32": "i4", ".i64": "i8", ".f32": "f4", ".f64": "f8"}


def seconds_of(call: Callable[[], object], output: Path | None = None) -> float:
    """Neither removing the last output nor freeing the result is timed."""
    if output is not None:
        output.unlink(missing_ok=True)
    start = time.perf_counter()
    result = call()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    del result
    return seconds


def median(call: Callable[[], object], output: Path | None = None) -> float:
    return statistics.median([seconds_of(call, output) for _ in range(7)][2:])


class Suite:
    def __init__(self, given: argparse.Namespace, folder: Path) -> None:
        self.corpus, self.programs, self.scale = given.corpus, given.programs, given.scale
        self.folder, self.path = folder, folder / "file.wpk"
        raw = np.fromfile(given.weights, np.int16)
        self.weights = torch.from_numpy(raw).view(torch.bfloat16).cuda()

    def repeated(self, count: int) -> torch.Tensor:
        """With random low bits, so that no matcher finds the repeats."""
        values = self.weights.repeat(-(-count // len(self.weights)))[:count]
        bits = values.view(torch.int16)
        bits ^= torch.randint_like(bits, 32)
        return values

    def state(self, size: float) -> dict[str, torch.Tensor]:
        state: dict[str, torch.Tensor] = {}
        while size > 0:
            rows = min(LAYER_ROWS[len(state) // 2 % 7], -int(-size // 8192))
            state[f"{len(state)}.weight"] = self.repeated(rows * 4096).view(rows, 4096)
            state[f"{len(state)}.norm"] = self.weights[:4096].clone()
            size -= rows * 8192
        return state

    def against_link(self, work: str, seconds: float, direction: str) -> None:
        command = [self.programs / "warppack-bench-link", direction, self.path]
        link, size = float(subprocess.check_output(command)), self.path.stat().st_size / 1e9
        print(
            f"{work}: {seconds * 1e3:.1f} ms, {size / seconds:.1f} GB/s of {size:.2f} GB; "
            f"{link / seconds:.2f} of the ceiling's {size / link:.1f} GB/s"
        )

    def checkpoint(self) -> None:
        state = self.state(self.scale * 2**32)
        save = partial(warppack.torch.save_state_dict, self.path, state)
        load = partial(warppack.torch.load_state_dict, self.path, device="cuda")
        self.against_link("save", median(save, self.path), "write")
        self.against_link("load", median(load), "read")
        assert all(torch.equal(own, state[name]) for name, own in load().items())

    def write_table(self, size: float) -> pa.Table:
        files = sorted(
            own for own in (self.corpus / "columns").iterdir() if own.suffix in COLUMN_TYPES
        )
        group = pa.table(
            {
                own.stem: np.resize(np.fromfile(own, COLUMN_TYPES[own.suffix]), 1 << 20)
                for own in files
            }
        )
        table = pa.concat_tables([group] * round(size / group.nbytes))
        warppack.write_table(self.path, table, device="cuda")
        return group

    def scan(self) -> None:
        group = self.write_table(self.scale * 2e9)
        self.against_link(
            "scan", median(lambda: list(warppack.scan(self.path, device="cuda"))), "read"
        )
        for batch in warppack.scan(self.path, device="cuda"):
            on_host = SimpleNamespace(__arrow_c_array__=batch.__arrow_c_array__)
            assert pa.table(pa.record_batch(on_host)).equals(group)

    def rows(self) -> None:
        table = self.repeated(int(self.scale * 2**20) * 2048).view(-1, 2048)
        warppack.save(self.path, {"rows": table}, tile=(1, 2048))
        whole, random = median(partial(warppack.load, self.path)), np.random.default_rng(1)
        for device in ("cpu", "cuda"):
            opened = partial(warppack.open, self.path, device=device, framework="torch")
            array, rows = opened()["rows"], random.integers(len(table), size=1000)
            assert torch.equal(array[rows].cuda(), table[rows])
            for state, get in (
                ("open", lambda own=array: own),
                ("new", lambda own=opened: own()["rows"]),
            ):
                seconds = median(lambda get=get: get()[random.integers(len(table), size=1000)])
                print(
                    f"1,000 rows to {device}, {state} file: {seconds * 1e3:.2f} ms, "
                    f"{whole / seconds:.0f} times as fast as loading all in {whole * 1e3:.0f} ms"
                )

    def command(self, *words: object) -> Callable[[], object]:
        return partial(
            subprocess.run, [self.programs / "warppack", "-q", *map(str, words)], check=True
        )

    def devices(self) -> None:
        """The devices take turns."""
        plain, restored = self.folder / "plain", self.folder / "restored"
        text = np.concatenate(
            [np.fromfile(own, "u1") for own in sorted((self.corpus / "bytes").iterdir())]
        )
        for mebibytes, kind in (
            (size, kind) for size in (1, 32, 256, 512, 2048) for kind in ("weights", "bytes")
        ):
            if kind == "weights":
                safetensors.torch.save_file(self.state(mebibytes << 20), plain)
            else:
                np.resize(text, mebibytes << 20).tofile(plain)
            for verb, source, output in (
                ("compress", [plain], self.path),
                ("decompress", ["-d", self.path], restored),
            ):
                times: dict[str, list[float]] = {"cuda": [], "cpu": [], "auto": []}
                for turn in range(5 if mebibytes > 256 else 11):
                    for device in list(times)[turn >= 3 :]:
                        call = self.command(*source, "-o", output, "--device", device)
                        times[device].append(seconds_of(call, output))
                cuda, cpu, auto = map(statistics.median, times.values())
                print(
                    f"{verb} {mebibytes} MiB of {kind}: cpu {cpu:.4f} s, cuda {cuda:.3f} s, "
                    f"auto {auto:.4f} s, {min(cpu, cuda) / auto:.3f} of the better"
                )
            assert filecmp.cmp(plain, restored, shallow=False)

    def zstd(self) -> None:
        plain = self.folder / "plain"
        for size in (2**29, 2**32):
            safetensors.torch.save_file(self.state(self.scale * size), plain)
            theirs = partial(
                subprocess.run, ["zstd", "-q", "-3", "-T16", plain, "-o", self.path], check=True
            )
            ours = self.command("-T16", "--device", "cpu", plain, "-o", self.path)
            zstd, own = median(theirs, self.path), median(ours, self.path)
            megabytes = plain.stat().st_size / 1e6
            print(
                f"{megabytes:.0f} MB on 16 cores: {own:.3f} s, zstd {zstd:.3f} s, {zstd / own:.2f}"
            )

    def memory(self) -> None:
        """At ten times the sizes, in MB. The ring of page-locked buffers counts only once."""
        state = self.state(10 * self.scale * 2**32)
        grown = {"save": host_growth(partial(warppack.torch.save_state_dict, self.path, state))}
        state.clear()
        grown["load"] = host_growth(
            partial(warppack.torch.load_state_dict, self.path, device="cuda")
        )
        torch.cuda.empty_cache()
        with warppack.open(self.path) as file:
            grown["steps"] = host_growth(
                lambda: [own[::999, ::999] for own in file.values() if own.ndim == 2]
            )
        for name, words in (("verify", ["-t"]), ("verify on a GPU", ["-t", "--device", "cuda"])):
            grown[name] = self.peak_of(*words, self.path)
        self.path.unlink()
        grown["write_table"] = host_growth(partial(self.write_table, 10 * self.scale * 2e9))
        for device in ("cpu", "cuda"):
            batches = warppack.scan(self.path, device=device)
            grown[f"scan to {device}"] = host_growth(lambda own=batches: sum(map(len, own)))
        plain = self.folder / "plain"
        with plain.open("wb") as file:
            block = self.repeated(2**27).view(torch.uint8).cpu().numpy()
            for _ in range(round(80 * self.scale)):
                file.write(block)
        for device in ("cpu", "cuda"):
            grown[f"compress on {device}"] = self.peak_of(
                "-f", "--dtype", "bf16", "--device", device, plain, "-o", self.path
            )
        grown["decompress"] = self.peak_of("-df", self.path, "-o", plain)
        print("host memory:", ", ".join(f"{name} {own:.0f}" for name, own in grown.items()))

    def peak_of(self, *words: object) -> float:
        """A small process starts the CLI, since a child begins with its parent's peak."""
        script = (
            "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
            "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [sys.executable, "-c", script, self.programs / "warppack", "-q", *map(str, words)]
        return int(subprocess.check_output(command)) * 1.024e-3


def main() -> None:
    parts = ["checkpoint", "scan", "rows", "devices", "zstd", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with bytes/ and columns/")
    parser.add_argument("weights", type=Path, help="raw bf16 values, which are repeated as needed")
    parser.add_argument("--programs", type=Path, default=Path("build/release/bin"))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    print(torch.cuda.get_device_name())
    for part in given.parts:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            getattr(Suite(given, Path(folder)), part)()


if __name__ == "__main__":
    main()
