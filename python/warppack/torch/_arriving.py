"""Compressing a model's weights one by one, as transformers' loader sets them."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Iterator

import torch
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from warppack.torch._weights import compress_parameter

# Unless this is set, the loader's threads read all weights without waiting for their turn.
READS_IN_TURN = "HF_DEACTIVATE_ASYNC_LOAD"
# From this size on, PyTorch gets a tensor's GPU memory from the driver as a block of its own.
OWN_BLOCK_BYTES = 10 << 20
# On a CPU, smaller weights leave too little to be worth the call.
TRIMMED_BYTES = 1 << 20
C_LIBRARY = ctypes.CDLL(None)


@contextlib.contextmanager
def reading_in_turn() -> Iterator[None]:
    earlier = os.environ.get(READS_IN_TURN)
    os.environ[READS_IN_TURN] = "1"
    try:
        yield
    finally:
        if earlier is None:
            os.environ.pop(READS_IN_TURN, None)
        else:
            os.environ[READS_IN_TURN] = earlier


def give_back_free_memory(parameter: nn.Parameter) -> None:
    """Frames would be cut from the blocks that plain weights left, and keep all of those."""
    if parameter.is_cuda:
        if parameter.nbytes >= OWN_BLOCK_BYTES:
            torch.cuda.empty_cache()
    elif parameter.nbytes >= TRIMMED_BYTES and hasattr(C_LIBRARY, "malloc_trim"):
        C_LIBRARY.malloc_trim(ctypes.c_size_t(0))


@contextlib.contextmanager
def compressing_on_arrival(elements: int, tied_rows: int | None, *, fused: bool) -> Iterator[None]:
    """It leaves a weight that has over a quarter of the model's `elements`.

    Compressing one takes up to three times its size, and only `compress_weights` can tell whether
    it would stay compressed. An embedding of `tied_rows` will be the output layer's matrix too.
    """
    loader = threading.get_ident()

    def arrive(module: nn.Module, name: str, parameter: nn.Parameter) -> None:
        # The hook sees every module of the process. The mark is on what came from the files.
        is_loaded = threading.get_ident() == loader and hasattr(parameter, "_is_hf_initialized")
        if is_loaded and parameter.numel() <= elements // 4:
            is_tied = isinstance(module, nn.Embedding) and module.num_embeddings == tied_rows
            # The owner decides the codec. Changing that at the end would raise the peak of memory.
            owner = nn.Linear(1, 1, device="meta") if is_tied else module
            owner._parameters[name] = parameter  # PyTorch does so only after its hooks.
            give_back_free_memory(parameter)
            compress_parameter(owner, name, fused=fused)
            give_back_free_memory(parameter)

    with reading_in_turn(), register_module_parameter_registration_hook(arrive):
        yield
