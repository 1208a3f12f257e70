"""Keeps a replica of a model in sync with its trainer by sending only differences.

After each training step, the trainer compresses every weight against the version that it sent last.
The replica, in a second process, applies the differences in place and ends up with the same bits.

Usage: python weight_sync.py [--device cuda] [--steps 8]
"""

import argparse
import hashlib
import multiprocessing
from multiprocessing.connection import Connection
from typing import TypeAlias

import torch

import warppack

Message: TypeAlias = dict[str, bytes]


def make_model(device: str) -> torch.nn.Module:
    layers = torch.nn.Linear(256, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 256)
    return torch.nn.Sequential(*layers).to(device, torch.bfloat16)


def digest(model: torch.nn.Module) -> str:
    """Only to show that the models agree. Each difference already checks its own base."""
    hashed = hashlib.sha256()
    for tensor in model.state_dict().values():
        hashed.update(tensor.cpu().view(torch.uint8).numpy().tobytes())
    return hashed.hexdigest()


def serve(trainer: "Connection[str, Message | None]", device: str) -> None:
    model = make_model(device)
    weights = model.state_dict()
    while (message := trainer.recv()) is not None:
        for name, frame in message.items():
            warppack.decompress(frame, base=weights[name], out=weights[name])
        trainer.send(digest(model))


def train(replica: "Connection[Message | None, str]", device: str, steps: int) -> None:
    model = make_model(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-6)
    weights = model.state_dict()
    size = sum(tensor.nbytes for tensor in weights.values())
    sent: dict[str, torch.Tensor] = {}  # The replica's weights. The first message has no base.
    for step in range(steps):
        message = {
            name: bytes(warppack.compress(tensor, base=sent.get(name)))
            for name, tensor in weights.items()
        }
        sent = {name: tensor.clone() for name, tensor in weights.items()}
        replica.send(message)
        if replica.recv() != digest(model):
            raise SystemExit("the models differ")
        length = sum(map(len, message.values()))
        print(f"step {step}: sent {length} of {size} bytes, and the models are equal")

        batch = torch.randn(32, 256, device=device, dtype=torch.bfloat16)
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(batch), batch).backward()
        optimizer.step()
    replica.send(None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=8)
    given = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    near, far = context.Pipe()
    replica = context.Process(target=serve, args=(far, given.device), daemon=True)
    replica.start()
    far.close()
    train(near, given.device, given.steps)
    replica.join()


if __name__ == "__main__":
    main()
