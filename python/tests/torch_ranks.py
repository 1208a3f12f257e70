"""Running a test's function in several processes. Run as a script, its file calls `run_rank`."""

import datetime
import inspect
import json
import os
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")
dist = torch.distributed


def run_rank(jobs, job, device, folder, rank, size):
    torch.set_num_threads(1)
    dist.init_process_group(
        "gloo" if device == "cpu" else "nccl",
        f"file://{folder}/ranks",
        datetime.timedelta(minutes=1),
        world_size=int(size),
        rank=int(rank),
    )
    print("\n", json.dumps(jobs[job](device)))
    dist.destroy_process_group()


def on_ranks(job, device, folder, size):
    """Returns what `job` does, which must be the same on all ranks."""
    script = inspect.getfile(job)
    # NCCL lets ranks share a GPU if it takes them for different hosts.
    loopback = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    ranks = [
        subprocess.Popen(
            [sys.executable, script, job.__name__, device, folder, str(rank), str(size)],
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
    return results
