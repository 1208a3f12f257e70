"""Tokens a second from transformers' `generate`, and its memory.

Each variant lives in a process of its own, so that they compile at once. They are timed in turns,
while the others are idle.
"""

import argparse
import contextlib
import gc
import multiprocessing
import os
import statistics
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection

import torch
from llama import make_llama
from torch._dynamo.utils import counters
from transformers import CompileConfig, GenerationConfig, StaticCache
from variants import hold_as

MODES = ("eager", "compiled")
PROMPT_TOKENS = 8


@dataclass
class Run:
    seconds: float
    tokens: list[int]
    peak_bytes: int
    graphs: int  # Compiled so far.
    graphs_not_replayed: int


class Generator:
    def __init__(self, variant: str, given: argparse.Namespace) -> None:
        self._model = make_llama(given.weights, given.layers, given.device, tiny=given.tiny).eval()
        hold_as(variant, self._model)
        gc.collect()
        torch.cuda.empty_cache()
        self._model.generation_config = GenerationConfig(max_new_tokens=given.tokens)
        self._prompt = torch.arange(10, 10 + PROMPT_TOKENS, device=given.device)[None]
        # One for all runs: a new cache has new addresses, and the graph would be captured again.
        self._cache = StaticCache(self._model.config, max_cache_len=PROMPT_TOKENS + given.tokens)
        self._compiling = CompileConfig(fullgraph=True)
        if given.device == "cpu":
            self._compiling._compile_all_devices = True

    def run(self, mode: str) -> Run:
        options = {"attention_mask": torch.ones_like(self._prompt)}
        if mode == "compiled":
            self._cache.reset()
            options |= {"past_key_values": self._cache, "compile_config": self._compiling}
        if self._prompt.is_cuda:
            torch.cuda.synchronize()
            torch.cuda.reset_peak_memory_stats()
        start = time.perf_counter()
        tokens = self._model.generate(self._prompt, **options)[0, PROMPT_TOKENS:].tolist()
        return Run(
            time.perf_counter() - start,
            tokens,
            torch.cuda.max_memory_allocated() if self._prompt.is_cuda else 0,
            counters["stats"]["unique_graphs"],
            counters["inductor"]["cudagraph_skips"],
        )


def serve(variant: str, given: argparse.Namespace, parent: Connection) -> None:
    """Leaves the GPU alone until the first request."""
    generator = None
    while request := parent.recv():
        mode, runs = request
        generator = generator or Generator(variant, given)
        parent.send([generator.run(mode) for _ in range(runs)][-1])


class Workers:
    def __init__(self, given: argparse.Namespace) -> None:
        share = -(-(os.cpu_count() or 1) // len(given.variants))
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(share))
        context = multiprocessing.get_context("spawn")
        self._patience = given.patience
        self._pipes, self._processes = {}, {}
        for variant in given.variants:
            self._pipes[variant], theirs = context.Pipe()
            self._processes[variant] = context.Process(target=serve, args=(variant, given, theirs))
            self._processes[variant].start()
            theirs.close()

    @property
    def alive(self) -> list[str]:
        return list(self._pipes)

    def run(self, variants: list[str], mode: str, runs: int) -> dict[str, Run]:
        """They run at once. One that fails or takes too long is ended, and left out."""
        deadline, results = time.monotonic() + self._patience, {}
        for variant in variants:
            with contextlib.suppress(OSError):  # Receiving fails too.
                self._pipes[variant].send((mode, runs))
        for variant in variants:
            try:
                if not self._pipes[variant].poll(max(0, deadline - time.monotonic())):
                    raise TimeoutError(f"no answer in {self._patience} s")
                results[variant] = self._pipes[variant].recv()
            except (EOFError, OSError) as cause:
                print(f"{mode}, {variant}: FAILED with {cause!r}")
                self._end(variant, grace=0)
        return results

    def close(self) -> None:
        for pipe in self._pipes.values():
            with contextlib.suppress(OSError):
                pipe.send(None)
        for variant in self.alive:
            self._end(variant, grace=3)

    def _end(self, variant: str, grace: float) -> None:
        process = self._processes.pop(variant)
        process.join(grace)
        process.kill()
        process.join()
        self._pipes.pop(variant).close()


def tokens_a_second(runs: list[Run]) -> list[float]:
    return sorted(len(own.tokens) / own.seconds for own in runs)


def describe(mode: str, runs: list[Run], warm_up: Run, plain: list[Run] | None) -> str:
    rates, last = tokens_a_second(runs), runs[-1]
    words = [f"{statistics.median(rates):.1f} tokens/s ({rates[0]:.1f} to {rates[-1]:.1f})"]
    if plain is not None:
        speed = statistics.median(rates) / statistics.median(tokens_a_second(plain))
        words.append(f"{speed:.3f} of plain")
        words.append("the same tokens" if last.tokens == plain[-1].tokens else "other tokens")
    # A graph's replay allocates nothing, so PyTorch's peak would leave its temporaries out.
    if mode == "eager" and last.peak_bytes:
        words.append(f"peak {last.peak_bytes / 1e6:.0f} MB")
        if plain is not None:
            words.append(f"{last.peak_bytes / plain[-1].peak_bytes:.4f} of plain")
    if mode == "compiled":
        words.append(f"graphs: {last.graphs}, {last.graphs_not_replayed} without a CUDA graph")
        if last.graphs != warm_up.graphs:
            words.append("COMPILED WHILE TIMED")
    return "; ".join(words)


def measure_generation(mode: str, workers: Workers, runs: int) -> None:
    start = time.perf_counter()
    warm_ups = workers.run(workers.alive, mode, 2 if mode == "compiled" else 1)
    print(f"{mode}: warming up took {time.perf_counter() - start:.0f} s")
    timed: dict[str, list[Run]] = {}
    for _ in range(runs):
        for variant in workers.alive:
            for own in workers.run([variant], mode, 1).values():
                timed.setdefault(variant, []).append(own)
    for variant, own in timed.items():
        plain = None if variant == "plain" else timed.get("plain")
        print(f"{mode}, {variant}: {describe(mode, own, warm_ups[variant], plain)}")
