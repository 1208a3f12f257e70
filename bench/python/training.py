"""Saving and loading a model with its AdamW state, against torch.save and torch.load. It needs
PyTorch and transformers, and prints the rows of the suite `training` as JSON."""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
from llama import make_llama
from measure import median_seconds
from torch.utils._pytree import tree_leaves

import warppack.torch

State = dict[str, object]


def trained_state(model: torch.nn.Module, steps: int) -> State:
    """Each step sees every token, since rows that had no gradient would compress to nothing."""
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    torch.manual_seed(0)
    for _ in range(steps):
        for batch in torch.randperm(model.config.vocab_size, device=model.device).split(4096):
            tokens = batch.view(8, -1)
            model(tokens, labels=tokens, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    weights, moments = model.state_dict(), optimizer.state_dict()
    return {"model": weights, "optimizer": moments, "step": steps, "rng": torch.get_rng_state()}


def torch_save(state: State, path: Path) -> None:
    """With the sync that warppack does. Given a path, PyTorch writes from C++, which is faster."""
    torch.save(state, path)
    with path.open("rb") as file:
        os.fsync(file.fileno())


def require_equal(loaded: State, state: State) -> None:
    for ours, theirs in zip(tree_leaves(loaded), tree_leaves(state), strict=True):
        assert torch.equal(ours, theirs) if isinstance(theirs, torch.Tensor) else ours == theirs


def measure(state: State, folder: Path, runs: int) -> list[dict[str, object]]:
    ours, theirs = "warppack:auto", f"torch-{torch.__version__}:none"
    paths = {ours: folder / "last.wpk", theirs: folder / "last.pt"}
    saves = {
        ours: partial(warppack.torch.save, state, paths[ours]),
        theirs: partial(torch_save, state, paths[theirs]),
    }
    loads = {
        ours: partial(warppack.torch.load, paths[ours]),
        theirs: partial(torch.load, paths[theirs], weights_only=True),
    }
    seconds = {
        "save": median_seconds(saves, runs, lambda impl: paths[impl].unlink(missing_ok=True)),
        "load": median_seconds(loads, runs),
    }
    require_equal(loads[ours](), state)
    size = sum(own.nbytes for own in tree_leaves(state) if isinstance(own, torch.Tensor))
    for op, own in seconds.items():
        print(
            f"{op} {size / 1e9:.2f} GB: {own[ours]:.3f} s, PyTorch {own[theirs]:.3f} s, "
            f"{own[theirs] / own[ours]:.2f} times as fast",
            file=sys.stderr,
        )
    return [
        {
            "impl": impl,
            "op": op,
            "bytes": size,
            "gb_per_s": size / 1e9 / own[impl],
            "ratio": size / path.stat().st_size,
        }
        for op, own in seconds.items()
        for impl, path in paths.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="raw bf16 values, which are repeated as needed")
    parser.add_argument("--layers", type=int, default=1, help="1 makes 1.3 billion parameters")
    parser.add_argument("--tiny", action="store_true", help="narrow layers, for a quick try")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--runs", type=int, default=2, help="timed, after one that is not")
    given = parser.parse_args()
    model = make_llama(given.weights, given.layers, given.device, tiny=given.tiny)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        rows = measure(trained_state(model, steps=3), Path(folder), given.runs)
    common = {
        "suite": "training",
        "input": f"llama-{model.num_parameters() / 1e9:.2g}B-adamw",
        "device": "cpu" if given.device == "cpu" else torch.cuda.get_device_name(),
    }
    print(json.dumps([common | row for row in rows], indent=1))


if __name__ == "__main__":
    main()
