"""Run as a script, this is one rank."""

import datetime
import json
import os
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")
hooks = pytest.importorskip("warppack.torch")
nn, dist = torch.nn, torch.distributed

WIRES = {
    "plain": None,
    "none": {"wire": "none"},
    "lossless": {"wire": "fast"},
    "bounded": {"wire": "fast", "abs": 1e-5},
    "bf16": {},
    "mxfp8": {"wire": "mxfp8"},
    "mxfp4": {"wire": "mxfp4", "error_feedback": True},
}


def train(device, options, steps):
    """Returns the first and last losses, and the weights' bits summed."""
    torch.manual_seed(0)
    teacher = torch.randn(16, 4, device=device)
    model = nn.Sequential(nn.Linear(16, 101), nn.Tanh(), nn.Linear(101, 4)).to(device)
    ranks = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.001)
    if options is not None:
        ranks.register_comm_hook(hooks.HookState(**options), hooks.allreduce_hook)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    held_out = torch.randn(256, 16, device=device)
    torch.manual_seed(1 + dist.get_rank())

    def loss(network, x):
        return nn.functional.mse_loss(network(x), torch.tanh(x @ teacher / 4))

    first = loss(model, held_out).item()
    for _ in range(steps):
        optimizer.zero_grad()
        loss(ranks, torch.randn(64, 16, device=device)).backward()
        optimizer.step()
    bits = sum(own.detach().view(torch.int32).long().sum().item() for own in model.parameters())
    return first, loss(model, held_out).item(), bits


def run_rank(device, folder, rank, size):
    torch.set_num_threads(1)
    dist.init_process_group(
        "gloo" if device == "cpu" else "nccl",
        f"file://{folder}/ranks",
        datetime.timedelta(minutes=1),
        world_size=int(size),
        rank=int(rank),
    )
    print("\n", json.dumps({name: train(device, own, 40) for name, own in WIRES.items()}))
    dist.destroy_process_group()


@pytest.mark.parametrize("size", [2, 3])
def test_ranks_train_to_the_same_loss(tmp_path, device, size):
    # NCCL lets ranks share a GPU if it takes them for different hosts.
    loopback = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    ranks = [
        subprocess.Popen(
            [sys.executable, __file__, device, tmp_path, str(rank), str(size)],
            env=os.environ | loopback | {"NCCL_HOSTID": f"rank{rank}"},
            stdout=subprocess.PIPE,
        )
        for rank in range(size)
    ]
    try:
        outputs = [rank.communicate(timeout=180)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0] * size
    results, *others = (json.loads(output.splitlines()[-1]) for output in outputs)
    assert others == [results] * (size - 1)
    first, plain, _ = results["plain"]
    print(results)
    assert plain < first / 5
    assert results["lossless"] == results["none"]
    for name, (_, last, _) in results.items():
        assert last == pytest.approx(plain, rel=0.01), name
    assert len({results[name][2] for name in WIRES.keys() - {"plain", "lossless"}}) == 5


if __name__ == "__main__":
    run_rank(*sys.argv[1:])
