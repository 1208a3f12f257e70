"""Run as a script, this is one rank. It works in its parent's current folder."""

import os
import signal
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

import pytest
from folders import run
from torch_models import assert_same, copy_of, make_model
from torch_ranks import on_ranks, run_rank

import warppack

torch = pytest.importorskip("torch")
dcp = pytest.importorskip("torch.distributed.checkpoint")
dtensor = pytest.importorskip("torch.distributed.tensor")
storage = pytest.importorskip("warppack.torch.distributed")
dist = torch.distributed

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")  # Where async_save's own processes meet.
    return tmp_path / "run"


def save(state, path="run", **options):
    dcp.save(state, storage_writer=storage.StorageWriter(path), **options)


def load(state, path="run", **options):
    dcp.load(state, storage_reader=storage.StorageReader(path), **options)
    return state


def whole_state(seed):
    random = torch.Generator().manual_seed(seed)
    tensors = {
        "rows": torch.randn(3000, 256, generator=random),
        "columns": torch.randn(10, 7, generator=random, dtype=torch.complex64),
        "one row": torch.randn(1, 5, generator=random).bfloat16(),
        "everywhere": torch.randn(9, generator=random),
    }
    return {"tensors": tensors, "scalar": torch.tensor(seed), "groups": [{"betas": (0.9, seed)}]}


def spread_state(seed):
    state, mesh = whole_state(seed), dist.init_device_mesh("cpu", (dist.get_world_size(),))
    placements = {"columns": dtensor.Shard(1), "everywhere": dtensor.Replicate()}
    state["tensors"] = {
        name: dtensor.distribute_tensor(
            own, mesh, [placements.get(name, dtensor.Shard(0))], src_data_rank=None
        )
        for name, own in state["tensors"].items()
    }
    return state


def assert_loads(seed, path="run"):
    """Returns the bytes that this rank read."""
    reader, loaded, expected = storage.StorageReader(path), spread_state(0), spread_state(seed)
    dcp.load(loaded, storage_reader=reader)
    for state in (loaded, expected):
        state["tensors"] = {name: own.to_local() for name, own in state["tensors"].items()}
    assert_same(loaded, expected)
    return reader.bytes_read


class FailingPlanner(dcp.DefaultSavePlanner):
    def resolve_data(self, item):
        if dist.get_rank() == 1:
            raise OSError("no room")
        return super().resolve_data(item)


def save_in_every_way(_device):
    with pytest.raises(warppack.UsageError, match=r"rows.*DTensor.*full_tensor"):
        warppack.torch.save_state_dict("flat.wpk", spread_state(1)["tensors"])
    for seed in (1, 2):
        save(spread_state(seed), planner=dcp.DefaultSavePlanner(enable_plan_caching=True))
        assert_loads(seed)
    for _ in range(2):
        with pytest.raises(dcp.CheckpointException, match="no room"):
            save(spread_state(3), planner=FailingPlanner())
        assert_loads(2)
        assert len(list(Path("run").iterdir())) == 4
        dist.barrier()
    for seed, kind in enumerate(dcp.state_dict_saver.AsyncCheckpointerType, 4):
        state, writer = spread_state(seed), storage.StorageWriter("run")
        saving = dcp.async_save(state, storage_writer=writer, async_checkpointer_type=kind)
        state["tensors"]["rows"].to_local().zero_()
        saving.result()
        assert_loads(seed)
    return seed


def load_a_share(_device):
    counts = [None] * dist.get_world_size()
    dist.all_gather_object(counts, assert_loads(5))
    return counts


def test_two_ranks_save_and_one_or_three_load(folder, tmp_path_factory):
    assert on_ranks(save_in_every_way, "cpu", tmp_path_factory.mktemp("two"), 2) == 5
    run("decompress", "run/distributed.wpk", "-o", "whole.safetensors")
    whole = whole_state(5)
    expected = {f"tensors.{name}": own for name, own in whole["tensors"].items()}
    found = pytest.importorskip("safetensors.torch").load_file("whole.safetensors")
    torch.testing.assert_close(found, expected | {"scalar": whole["scalar"]}, rtol=0, atol=0)
    sizes = [own.stat().st_size for own in folder.iterdir()]
    assert len(sizes) == 3
    assert sum(sizes) < 0.9 * whole_state(5)["tensors"]["rows"].nbytes
    head = folder / "distributed.wpk"
    subprocess.run([sys.executable, "-m", "warppack", "verify", "-q", head], check=True)
    half = warppack.load(head, framework="torch")["tensors.rows[1500,0]"]
    assert torch.equal(half, whole_state(5)["tensors"]["rows"][1500:])
    assert_same(load(whole_state(0)), whole_state(5))
    counts = on_ranks(load_a_share, "cpu", tmp_path_factory.mktemp("three"), 3)
    assert sum(sizes) / 4 < min(counts) <= max(counts) < sum(sizes) / 2


def save_and_load_on_gpus(device):
    mesh = dist.init_device_mesh(device, (dist.get_world_size(),))
    whole = whole_state(1)["tensors"]["rows"].to(device)

    def spread(values, axis):
        return dtensor.distribute_tensor(values, mesh, [dtensor.Shard(axis)], src_data_rank=None)

    save({"rows": spread(whole, 0)})
    loaded = load({"rows": spread(torch.zeros_like(whole), 1)})["rows"]
    return torch.equal(loaded.to_local(), spread(whole, 1).to_local())


def test_rows_on_gpus_load_as_columns(tmp_path, gpu):
    assert on_ranks(save_and_load_on_gpus, gpu, tmp_path, 2)


class OneBuffer(dcp.DefaultLoadPlanner):
    def resolve_tensor(self, item):
        target = super().resolve_tensor(item)
        if not hasattr(self, "buffer"):
            self.buffer = torch.empty(1 << 16, dtype=torch.float64, device=target.device)
        return self.buffer[: target.numel()].view(target.shape)

    def commit_tensor(self, item, tensor):
        super().resolve_tensor(item).copy_(tensor)


@pytest.mark.parametrize("planner", [dcp.DefaultLoadPlanner, OneBuffer])
def test_a_model_with_ties_loads_in_place(folder, device, planner):
    state, model = make_model(device).state_dict(), make_model(device)
    model[1].float()
    save(state)
    assert sum(own.stat().st_size for own in folder.iterdir()) < state["0.weight"].nbytes
    load(model.state_dict(), planner=planner())
    assert_same(model.bfloat16().state_dict(), state)
    save(copy_of(model))
    assert_same(load(make_model(device).state_dict()), state)


def die_before_the_head():
    writer = storage.StorageWriter("run")
    writer.finish = lambda **_: os.kill(os.getpid(), signal.SIGKILL)
    dcp.save(whole_state(2), storage_writer=writer)


def test_a_killed_save_harms_nothing_and_the_next_tidies_up(folder):
    save(whole_state(1))
    code = f"import sys; sys.path[:0] = {sys.path}; from {__name__} import *; die_before_the_head()"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGKILL
    assert len(list(folder.iterdir())) == 3
    assert_same(load(whole_state(0)), whole_state(1))
    others = {folder / "notes.txt", folder / ".warppack-1.partial"}
    for path in (*others, abandoned := folder / ".warppack-2.partial"):
        path.touch()
    os.utime(abandoned, (0, 0))
    save(whole_state(3))
    assert others < set(folder.iterdir())
    assert len(list(folder.iterdir())) == 4


def test_a_save_that_starts_as_another_ends_spares_its_shards(monkeypatch):
    save(whole_state(1))
    module = sys.modules[storage.StorageWriter.__module__]
    write_head = module.write_file
    starting = threading.Thread(target=storage.StorageWriter("run").prepare_global_plan, args=([],))

    def write_head_late(*given):
        starting.start()
        starting.join(0.5)
        write_head(*given)

    monkeypatch.setattr(module, "write_file", write_head_late)
    save(whole_state(2))
    starting.join()
    assert_same(load(whole_state(0)), whole_state(2))


def test_a_damaged_or_foreign_shard_is_refused(folder):
    save(whole_state(1))
    save(whole_state(2), "other")
    (shard,), (foreign,) = (own.glob("distributed-0.*") for own in (folder, Path("other")))
    damaged = bytearray(shard.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    for data, message in [(damaged, "checksum"), (foreign.read_bytes(), "not the one")]:
        shard.write_bytes(data)
        with pytest.raises(dcp.CheckpointException, match=message):
            load(whole_state(0))


def test_a_pickled_object_loads_only_when_it_is_trusted():
    save({"share": Fraction(1, 3)})
    with pytest.raises(dcp.CheckpointException, match=r'"share".*weights_only=False'):
        load({"share": None})
    state = {"share": None}
    dcp.load(state, storage_reader=storage.StorageReader("run", weights_only=False))
    assert state == {"share": Fraction(1, 3)}


def test_what_cannot_be_done_is_refused(folder):
    with pytest.raises(warppack.UsageError, match="not a URL"):
        storage.StorageWriter("s3://bucket/run")
    with pytest.raises(warppack.UsageError, match="use_collectives"):
        save(whole_state(1), use_collectives=False)
    folder.mkdir()
    warppack.torch.save({"step": 1}, folder / "distributed.wpk")
    with pytest.raises(warppack.UsageError, match="not distributed"):
        storage.StorageReader(folder).read_metadata()


if __name__ == "__main__":
    run_rank(globals(), *sys.argv[1:])
