"""Models whose weights stay compressed, against plain ones: Llama-3-8B's linear layers, and
`generate` on a model of its size. It needs PyTorch and transformers, and 50 GB on a GPU."""

import argparse
import contextlib
import sys
from pathlib import Path

import torch
import transformers
from generation import MODES, Workers, measure_generation
from linear_layers import MATRICES, measure_layers
from variants import VARIANTS

PARTS = ("layers", *MODES)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="raw bf16 values, which are repeated as needed")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--tiny", action="store_true", help="narrow layers, for a quick try")
    layers = parser.add_argument_group("the part layers, which always times plain weights too")
    layers.add_argument("--matrices", nargs="+", choices=MATRICES, default=MATRICES)
    layers.add_argument("--rows", nargs="+", type=int, default=[1, 8, 16, 64, 2048])
    layers.add_argument("--mib", type=int, default=2048, help="copy the matrices up to this size")
    model = parser.add_argument_group("the parts eager and compiled")
    model.add_argument("--layers", type=int, default=32)
    model.add_argument("--tokens", type=int, default=64, help="new ones, in each run")
    model.add_argument("--runs", type=int, default=3, help="timed, after warming up")
    model.add_argument("--patience", type=float, default=300, help="seconds for one step")
    return parser.parse_args()


def main() -> int:
    given = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    modes = [own for own in MODES if own in given.parts]
    with contextlib.ExitStack() as stack:
        # They start early, so that their imports overlap with the layers.
        workers = stack.enter_context(contextlib.closing(Workers(given))) if modes else None
        device = "cpu" if given.device == "cpu" else torch.cuda.get_device_name()
        print(device, torch.__version__, transformers.__version__)
        is_right = "layers" not in given.parts or measure_layers(given)
        if workers is not None:
            with contextlib.suppress(RuntimeError):  # The layers may have broken this context.
                torch.cuda.empty_cache()
            for mode in modes:
                measure_generation(mode, workers, given.runs)
            is_right &= len(workers.alive) == len(given.variants)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
