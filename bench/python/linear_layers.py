"""Llama-3-8B's linear layers through `compress_weights`, replayed from CUDA graphs."""

import argparse
import itertools
import statistics
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

import torch
from llama import LLAMA_3_8B, TINY, fill_matrices
from torch import nn
from variants import hold_as

MATRICES = ("layer", "query", "key", "up", "down", "head")
WARM_UPS, RUNS = 2, 7

Shape = tuple[int, int]
Tensors = list[torch.Tensor]


@dataclass
class Timed:
    seconds: float
    outputs: Tensors


def shapes_of(name: str, sizes: dict[str, int]) -> list[Shape]:
    hidden, wide = sizes["hidden_size"], sizes["intermediate_size"]
    shapes = {
        "query": (hidden, hidden),
        "key": (hidden * sizes["num_key_value_heads"] // sizes["num_attention_heads"], hidden),
        "up": (wide, hidden),
        "down": (hidden, wide),
        "head": (sizes["vocab_size"], hidden),
    }
    in_a_layer = ("query", "key", "key", "query", "up", "up", "down")
    return [shapes[own] for own in (in_a_layer if name == "layer" else [name])]


def make_copies(shapes: list[Shape], copies: int, given: argparse.Namespace) -> nn.ModuleList:
    def make(outputs: int, inputs: int) -> nn.Linear:
        return nn.Linear(inputs, outputs, bias=False, device=given.device, dtype=torch.bfloat16)

    model = nn.ModuleList(nn.ModuleList(itertools.starmap(make, shapes)) for _ in range(copies))
    fill_matrices(model, given.weights, given.device)
    return model


def time_on_gpu(run: Callable[[], Tensors], stream: torch.cuda.Stream) -> Timed:
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        run()  # Kernels are loaded, and cuBLAS gets its workspace, outside the capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        outputs = run()
    for _ in range(WARM_UPS):
        graph.replay()
    for own in outputs:
        own.fill_(torch.nan)
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(RUNS + 1)]
    marks[0].record()
    for mark in marks[1:]:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    seconds = (start.elapsed_time(end) / 1e3 for start, end in itertools.pairwise(marks))
    return Timed(statistics.median(seconds), [own.clone() for own in outputs])


def time_on_cpu(run: Callable[[], Tensors]) -> Timed:
    seconds = []
    for _ in range(WARM_UPS + RUNS):
        start = time.perf_counter()
        outputs = run()
        seconds.append(time.perf_counter() - start)
    return Timed(statistics.median(seconds[WARM_UPS:]), outputs)


def time_copies(model: nn.ModuleList, inputs: Tensors, stream: torch.cuda.Stream | None) -> Timed:
    """The seconds for one copy, and the last copy's outputs."""

    def run() -> Tensors:
        for copy in model:
            outputs = [layer(x) for layer, x in zip(copy, inputs, strict=True)]
        return outputs

    timed = time_on_cpu(run) if stream is None else time_on_gpu(run, stream)
    return Timed(timed.seconds / len(model), timed.outputs)


def error_of(outputs: Tensors, exact: Tensors) -> float:
    squares = sum(
        torch.dist(own, right).item() ** 2 for own, right in zip(outputs, exact, strict=True)
    )
    return squares**0.5


def compare(variant: str, own: Timed, plain: Timed, exact: Tensors) -> tuple[str, bool]:
    """Also returns whether the outputs are as the variant promises."""
    speed = f"{variant} {plain.seconds / own.seconds:.3f}"
    if variant == "default":
        is_same = all(map(torch.equal, own.outputs, plain.outputs))
        return f"{speed} ({'the same' if is_same else 'OTHER'} bits)", is_same
    error = error_of(own.outputs, exact) / error_of(plain.outputs, exact)
    return f"{speed} (error {error:.3f})", error <= 1.1


@torch.no_grad()
def measure_matrices(
    name: str, given: argparse.Namespace, stream: torch.cuda.Stream | None
) -> bool:
    shapes = shapes_of(name, TINY if given.tiny else LLAMA_3_8B)
    size = sum(2 * outputs * inputs for outputs, inputs in shapes)
    copies = -(-(given.mib << 20) // size)
    title = name if len(shapes) > 1 else f"{name} {shapes[0][0]}x{shapes[0][1]}"
    plain = make_copies(shapes, copies, given)
    models, is_right = {}, True
    for variant in (own for own in given.variants if own != "plain"):
        model = make_copies(shapes, copies, given)
        try:
            share = 1 - hold_as(variant, model) / (copies * size)
        except Exception:
            traceback.print_exc()
            is_right = False
            continue
        models[variant] = model
        print(f"{title}: {copies} copies take {share:.3f} of their memory as {variant}")
    for rows in given.rows:
        inputs = [torch.randn(rows, own, device=given.device).bfloat16() for _, own in shapes]
        exact = [
            x.double() @ own.weight.double().T for x, own in zip(inputs, plain[-1], strict=True)
        ]
        yardstick = time_copies(plain, inputs, stream)
        words = [f"{title}, {rows:4} rows: plain {yardstick.seconds * 1e6:7.1f} us"]
        for variant, model in models.items():
            try:
                text, holds = compare(variant, time_copies(model, inputs, stream), yardstick, exact)
            except Exception:
                traceback.print_exc()
                text, holds = f"{variant} FAILED", False
            words.append(text)
            is_right &= holds
        print(*words, sep="; ")
    return is_right


def measure_layers(given: argparse.Namespace) -> bool:
    """Returns whether all variants ran and were right."""
    print("Speeds and errors are over those of plain weights.")
    stream = None if given.device == "cpu" else torch.cuda.Stream()
    is_right = True
    for name in given.matrices:
        try:
            is_right &= measure_matrices(name, given, stream)
        except Exception:
            traceback.print_exc()
            is_right = False
    return is_right
