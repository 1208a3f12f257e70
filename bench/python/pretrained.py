"""`from_pretrained` of a compressed folder, against transformers' own from safetensors. It prints
JSON rows, and needs PyTorch, transformers and, for a GPU, accelerate."""

import argparse
import gc
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import transformers
from llama import make_llama
from measure import host_growth, median_seconds
from transformers import AutoModelForCausalLM, PreTrainedModel

import warppack.torch

OURS = "warppack:auto"
THEIRS = f"transformers-{transformers.__version__}:safetensors"

Load = Callable[[], PreTrainedModel]


def free_memory(_: str = "") -> None:
    """Each load gets its memory from the driver, as a process's first does."""
    gc.collect()
    torch.cuda.empty_cache()


def peak_megabytes(load: Load, device: str) -> float:
    free_memory()
    if device == "cpu":
        return host_growth(load)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    load()
    return (torch.cuda.max_memory_allocated() - before) / 1e6


def require_equal(ours: PreTrainedModel, theirs: PreTrainedModel) -> None:
    one, other = (own.state_dict() | dict(own.named_buffers()) for own in (ours, theirs))
    assert one.keys() == other.keys()
    for name, tensor in one.items():
        assert torch.equal(tensor.view(torch.uint8), other[name].view(torch.uint8)), name


def size_of(folder: Path) -> int:
    return sum(own.stat().st_size for own in folder.iterdir())


def measure(plain: Path, packed: Path, device: str, runs: int) -> list[dict[str, object]]:
    placed = {} if device == "cpu" else {"device_map": device}
    loads = {
        OURS: partial(warppack.torch.from_pretrained, AutoModelForCausalLM, packed, device=device),
        THEIRS: partial(AutoModelForCausalLM.from_pretrained, plain, **placed),
    }
    require_equal(loads[OURS](), loads[THEIRS]())
    seconds, size = median_seconds(loads, runs, free_memory), size_of(plain)
    for impl, load in loads.items():
        peak = peak_megabytes(load, device)
        converting = peak_megabytes(partial(load, dtype=torch.float16), device)
        print(
            f"{impl}: {size / 1e6:.0f} MB in {seconds[impl]:.3f} s; "
            f"peak memory {peak:.0f} MB, and {converting:.0f} MB as float16",
            file=sys.stderr,
        )
    print(f"{seconds[THEIRS] / seconds[OURS]:.2f} times as fast", file=sys.stderr)
    return [
        {
            "impl": impl,
            "op": "from_pretrained",
            "bytes": size,
            "gb_per_s": size / 1e9 / seconds[impl],
            "ratio": size / size_of(folder),
        }
        for impl, folder in ((OURS, packed), (THEIRS, plain))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="raw bf16 values, which are repeated as needed")
    parser.add_argument("--layers", type=int, default=14, help="14 make 8.2 GB")
    parser.add_argument("--tiny", action="store_true", help="narrow layers, for a quick try")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--runs", type=int, default=3, help="timed, after one that is not")
    parser.add_argument("--program", help="default: the Python package's")
    given = parser.parse_args()
    transformers.logging.disable_progress_bar()
    model = make_llama(given.weights, given.layers, given.device, tiny=given.tiny)
    common = {
        "suite": "pretrained",
        "input": f"llama-{model.num_parameters() / 1e9:.2g}B",
        "device": "cpu" if given.device == "cpu" else torch.cuda.get_device_name(),
    }
    program = [given.program] if given.program else [sys.executable, "-m", "warppack"]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        plain, packed = Path(folder, "plain"), Path(folder, "packed")
        model.save_pretrained(plain, max_shard_size="5GB")
        del model
        subprocess.run([*program, "compress", plain, "-o", packed], check=True)
        rows = measure(plain, packed, given.device, given.runs)
    print(json.dumps([common | row for row in rows], indent=1))


if __name__ == "__main__":
    main()
