"""Llama-3-8B's linear layers through `compress_weights`, replayed from CUDA graphs."""

import argparse
import itertools
import statistics
import time
import traceback
from dataclasses import dataclass

import torch
from llama import LLAMA_3_8B, TINY, fill_matrices
from torch import nn
from variants import hold_as

MATRICES = ("layer", "query", "key", "up", "down", "head")
WARM_UPS, RUNS = 2, 7

Shape = tuple[int, int]
Tensors = list[torch.Tensor]
Stream = torch.cuda.Stream | None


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


class Pass:
    """Through all copies of the matrices. On a GPU it is a graph."""

    def __init__(self, model: nn.ModuleList, inputs: Tensors, stream: Stream) -> None:
        self._model, self._inputs, self._graph = model, inputs, None
        if stream is None:
            self._call()
            return
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            self._call()  # Kernels are loaded, and cuBLAS gets its workspace, outside the capture.
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=stream):
            self._call()

    def _call(self) -> None:
        for copy in self._model:
            self.outputs = [layer(x) for layer, x in zip(copy, self._inputs, strict=True)]

    def seconds_for_a_copy(self) -> float:
        for own in self.outputs:
            own.fill_(torch.nan)
        if self._graph is None:
            start = time.perf_counter()
            self._call()
            return (time.perf_counter() - start) / len(self._model)
        before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        self._graph.replay()  # It hides the next one's launch.
        before.record()
        self._graph.replay()
        after.record()
        after.synchronize()
        return float(before.elapsed_time(after) / 1e3 / len(self._model))


def time_in_turns(passes: dict[str, Pass]) -> dict[str, Timed]:
    """A GPU slows down as it works, so whichever came first would have an advantage."""
    rounds = [
        {variant: own.seconds_for_a_copy() for variant, own in passes.items()}
        for _ in range(WARM_UPS + RUNS)
    ]
    return {
        variant: Timed(statistics.median(each[variant] for each in rounds[WARM_UPS:]), own.outputs)
        for variant, own in passes.items()
    }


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
def measure_matrices(name: str, given: argparse.Namespace, stream: Stream) -> bool:
    shapes = shapes_of(name, TINY if given.tiny else LLAMA_3_8B)
    size = sum(2 * outputs * inputs for outputs, inputs in shapes)
    copies = -(-(given.mib << 20) // size)
    title = name if len(shapes) > 1 else f"{name} {shapes[0][0]}x{shapes[0][1]}"
    models = {
        own: make_copies(shapes, copies, given) for own in dict.fromkeys(["plain", *given.variants])
    }
    others, is_right = [variant for variant in models if variant != "plain"], True
    for variant in others:
        share = 1 - hold_as(variant, models[variant]) / (copies * size)
        print(f"{title}: {copies} copies take {share:.3f} of their memory as {variant}")
    for rows in given.rows:
        inputs = [torch.randn(rows, own, device=given.device).bfloat16() for _, own in shapes]
        timed = time_in_turns({key: Pass(own, inputs, stream) for key, own in models.items()})
        layers = zip(inputs, models["plain"][-1], strict=True)
        exact = [x.double() @ own.weight.double().T for x, own in layers]
        words = [f"{title}, {rows:4} rows: plain {timed['plain'].seconds * 1e6:7.1f} us"]
        for variant in others:
            text, holds = compare(variant, timed[variant], timed["plain"], exact)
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
