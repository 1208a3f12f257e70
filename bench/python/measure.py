"""The figures of the Python package on a GPU. It needs PyTorch and safetensors."""

import argparse
import inspect
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import safetensors.torch
import torch

import warppack
import warppack.torch

Calls = dict[str, Callable[[], object]]
Weights = dict[str, torch.Tensor]


def median_seconds(
    calls: Calls, runs: int, prepare: Callable[[str], object] = lambda _: None
) -> dict[str, float]:
    """The calls take turns, after a warm-up. Each is timed with a synchronize, not `prepare`."""
    synchronize = torch.cuda.synchronize if torch.cuda.is_available() else torch.cpu.synchronize
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(runs + 1):
        for name, call in calls.items():
            prepare(name)
            start = time.perf_counter()
            result = call()
            synchronize()
            times[name].append(time.perf_counter() - start)
            del result
    return {name: statistics.median(own[1:]) for name, own in times.items()}


def values_from(weights: Weights, count: int) -> torch.Tensor:
    flat = torch.cat([own.flatten() for own in weights.values() if own.ndim == 2]).bfloat16()
    return flat.repeat(-(-count // len(flat)))[:count].clone()


def time_calls(x: torch.Tensor) -> dict[str, float]:
    frame = warppack.compress(x)
    assert torch.equal(warppack.decompress(frame), x)
    calls = {"compress": lambda: warppack.compress(x), "decompress": frame.decompress}
    return median_seconds({"clone": x.clone, **calls}, 201)


def small_calls(weights: Weights) -> None:
    seconds = time_calls(values_from(weights, 2048))
    for name, own in seconds.items():
        print(f"4 KiB, {name}: {own * 1e6:.1f} us, {own / seconds['clone']:.2f} clones")


def large_calls(weights: Weights, program: str) -> None:
    x = values_from(weights, 128 << 20)
    seconds = time_calls(x)
    values = x.view(torch.uint8).cpu().numpy().data
    printed = subprocess.run([program], input=values, stdout=subprocess.PIPE, check=True).stdout
    theirs = [float(word) for word in printed.split()]
    for name, call, launch in zip(("compress", "decompress"), theirs[:2], theirs[2:], strict=True):
        print(
            f"256 MiB, {name}: {seconds[name] * 1e6:.0f} us, {call / seconds[name]:.0%} of the "
            f"speed of C++'s call ({call * 1e6:.0f} us); its launch alone {launch * 1e6:.0f} us"
        )


def host_growth(call: Callable[[], object]) -> float:
    """How far the resident memory rises, in MB."""

    def peak() -> int:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return (peak() - before) * 1.024e-3


def checkpoint(weights: Weights, dtype: torch.dtype, size: float, folder: Path) -> None:
    copies = round(size / sum(own.numel() * dtype.itemsize for own in weights.values())) or 1
    state = {
        f"{copy}.{name}": own.to(dtype, copy=True)
        for copy in range(copies)
        for name, own in weights.items()
    }
    plain, packed = folder / "model.safetensors", folder / "model.wpk"
    safetensors.torch.save_file(state, plain)
    saving = host_growth(lambda: warppack.torch.save_state_dict(packed, state))
    theirs = partial(safetensors.torch.load_file, plain, device="cuda")
    calls: Calls = {
        "warppack": partial(warppack.torch.load_state_dict, packed, device="cuda"),
        "safetensors": theirs,
    }
    if "backend" in inspect.signature(theirs).parameters:
        calls["safetensors with pread"] = partial(theirs, backend="pread")
    growths = {name: host_growth(call) for name, call in calls.items()}
    torch.testing.assert_close(calls["warppack"](), state, rtol=0, atol=0)
    sizes = f"{plain.stat().st_size / 1e6:.0f} MB to {packed.stat().st_size / 1e6:.0f} MB"
    print(f"{len(state)} tensors of {dtype}: {sizes}; saving takes {saving:.0f} MB on the host")
    for name, seconds in median_seconds(calls, 3).items():
        print(f"  {name} loads in {seconds * 1e3:.0f} ms, with {growths[name]:.0f} MB on the host")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", help="a .safetensors file, which is repeated as needed")
    parser.add_argument("--calls", default="build/release/bin/warppack-bench-calls")
    parser.add_argument("--checkpoint-bytes", type=float, default=2e9)
    given = parser.parse_args()
    weights = safetensors.torch.load_file(given.weights, device="cuda")
    print(torch.cuda.get_device_name(), torch.__version__, safetensors.__version__)
    small_calls(weights)
    large_calls(weights, given.calls)
    for dtype in (torch.bfloat16, torch.float32):
        with tempfile.TemporaryDirectory() as folder:
            checkpoint(weights, dtype, given.checkpoint_bytes, Path(folder))


if __name__ == "__main__":
    main()
