"""A Llama model for benchmarks, which needs no download."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedModel

LLAMA_3_8B = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
}
TINY = {
    "hidden_size": 128,
    "intermediate_size": 448,
    "num_attention_heads": 4,
    "num_key_value_heads": 1,
    "vocab_size": 1000,
}


@torch.no_grad()
def fill_matrices(model: torch.nn.Module, weights_file: Path | str, device: str) -> None:
    """Repeats the file's raw bf16 values, with random low bits so that no matcher finds repeats."""
    source = torch.from_numpy(np.fromfile(weights_file, np.int16)).to(device)
    random = torch.Generator(device).manual_seed(0)
    for matrix in (own for own in model.parameters() if own.ndim == 2):
        bits = matrix.view(torch.int16).view(-1)
        bits.random_(32, generator=random)
        whole = len(bits) - len(bits) % len(source)
        bits[:whole].view(-1, len(source)).bitwise_xor_(source)
        bits[whole:].bitwise_xor_(source[: len(bits) - whole])


def make_llama(
    weights_file: Path | str, layers: int, device: str, *, tiny: bool = False
) -> PreTrainedModel:
    """Llama-3-8B's widths in bf16: 1.05 billion parameters, and 0.22 billion more a layer."""
    config = LlamaConfig(num_hidden_layers=layers, **(TINY if tiny else LLAMA_3_8B))
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    fill_matrices(model, weights_file, device)
    return model
