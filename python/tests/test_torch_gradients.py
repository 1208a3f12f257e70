"""Run as a script, this is one rank."""

import copy
import ctypes
import pickle
import sys

import pytest
from torch_ranks import on_ranks, run_rank

import warppack
from warppack import _core
from warppack._calls import DEFAULTS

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


def train_on_every_wire(device):
    return {name: train(device, own, 40) for name, own in WIRES.items()}


class Weights(nn.Module):
    """Its gradients are its inputs."""

    def __init__(self):
        super().__init__()
        self.rows = nn.ParameterList(torch.zeros(300) for _ in range(2))

    def forward(self, inputs):
        return sum((row * own).sum() for row, own in zip(self.rows, inputs, strict=True))


def hooked(device, state, dtype=torch.float32):
    ranks = nn.parallel.DistributedDataParallel(Weights().to(device, dtype), bucket_cap_mb=0.001)
    ranks.register_comm_hook(state, hooks.allreduce_hook)
    return ranks


def averaged(ranks, inputs):
    ranks.zero_grad()
    ranks(inputs).backward()
    return torch.stack([row.grad for row in ranks.module.rows])


def disagree(device):
    """Only the last rank has the second settings of each pair."""
    is_last = dist.get_rank() == dist.get_world_size() - 1
    ones = torch.ones(2, 300, device=device)
    message = f"ranks 0 and {dist.get_world_size() - 1} disagree"
    for pair in [
        ({"wire": "bf16"}, {"wire": "f16"}),
        ({"wire": "mxfp8"}, {"wire": "mxfp4"}),
        ({"wire": "none"}, {"wire": "fast"}),
        ({"wire": "fast", "abs": 1e-3}, {"wire": "fast", "abs": 1e-2}),
        ({"wire": "bf16"}, {"wire": "no such format"}),
        ({}, {"error_feedback": True}),
    ]:
        with pytest.raises(warppack.UsageError, match=message):
            averaged(hooked(device, hooks.HookState(**pair[is_last])), ones)
    dtype = torch.float16 if is_last else torch.bfloat16
    with pytest.raises(warppack.UsageError, match=message):
        averaged(hooked(device, hooks.HookState("none"), dtype), ones)
    return averaged(hooked(device, hooks.HookState()), ones).unique().tolist()


def send_across_a_step(device):
    rank = dist.get_rank()
    ranks = hooked(device, hooks.HookState())
    letter = torch.zeros(100_000)
    receiving = dist.irecv(letter, 1 - rank)
    gradients = averaged(ranks, torch.full((2, 300), float(rank)))
    dist.send(torch.full_like(letter, 7), 1 - rank)
    receiving.wait()
    return gradients.unique().tolist(), letter.unique().tolist()


def copy_and_pickle(device):
    torch.manual_seed(dist.get_rank())
    inputs = torch.randn(2, 300, device=device)
    state = hooks.HookState("mxfp4", error_feedback=True, group=dist.new_group())
    ranks = hooked(device, state)
    first = averaged(ranks, inputs)
    for duplicate in (copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))):
        twin, twin_state = duplicate((ranks, state))
        twin.register_comm_hook(twin_state, hooks.allreduce_hook)
        assert torch.equal(averaged(twin, inputs), first)
    assert not torch.equal(averaged(ranks, inputs), averaged(ranks, inputs))

    alone, _ = dist.new_subgroups(1)
    state = hooks.HookState("none", group=alone)
    assert torch.equal(averaged(hooked(device, copy.deepcopy(state)), inputs), inputs)
    loaded = pickle.loads(pickle.dumps(state))
    with pytest.raises(warppack.UsageError, match="process group"):
        averaged(hooked(device, loaded), inputs)
    loaded.group = alone
    return torch.equal(averaged(hooked(device, loaded), inputs), inputs)


def overflow(device):
    """One value of one rank overflows, in either bucket. Zeros then show what is fed back."""
    torch.manual_seed(dist.get_rank())
    zeros = torch.zeros(2, 300, device=device)
    ranks = hooked(device, hooks.HookState("mxfp4", error_feedback=True))
    averaged(ranks, zeros)
    has_feedback = []
    for row, value in [(0, 1), (0, "inf"), (1, 1), (1, "-inf"), (0, "nan"), (0, 1)]:
        inputs = 1000 * torch.randn_like(zeros)
        if dist.get_rank() == 0:
            inputs[row, 5] = float(value)
        averaged(ranks, inputs)
        has_feedback.append(averaged(ranks, zeros).any(dim=1).tolist())
    return has_feedback


@pytest.mark.parametrize("size", [2, 3])
def test_ranks_train_to_the_same_loss(tmp_path, device, size):
    results = on_ranks(train_on_every_wire, device, tmp_path, size)
    first, plain, _ = results["plain"]
    print(results)
    assert plain < first / 5
    assert results["lossless"] == results["none"]
    for name, (_, last, _) in results.items():
        assert last == pytest.approx(plain, rel=0.01), name
    assert len({results[name][2] for name in WIRES.keys() - {"plain", "lossless"}}) == 5


def test_every_rank_raises_if_one_has_another_format(tmp_path, device):
    assert on_ranks(disagree, device, tmp_path, 3) == [1]


def test_the_users_own_messages_are_left_alone(tmp_path):
    assert on_ranks(send_across_a_step, "cpu", tmp_path, 2) == [[0.5], [7]]


def test_a_used_state_is_copied_and_pickled_with_its_model(tmp_path, device):
    assert on_ranks(copy_and_pickle, device, tmp_path, 2)


@pytest.mark.parametrize("size", [2, 3])
def test_an_overflow_drops_the_feedback_of_all_buckets(tmp_path, device, size):
    kept, dropped = [True, True], [False, False]
    assert on_ranks(overflow, device, tmp_path, size) == [kept, dropped] * 2 + [dropped, kept]


@pytest.mark.parametrize("wire", ["none", "f16", "bf16", "mxfp8", "mxint8", "mxfp4"])
def test_messages_that_never_arrive_give_nan(wire):
    is_connected = False

    def echo_until_connected(sends, receives):
        for ((source, size), _), ((target, _), _) in zip(sends, receives, strict=True):
            if not is_connected:
                ctypes.memmove(target, source, size)
        return []

    averager = _core.Averager(echo_until_connected, 0, 3, wire, DEFAULTS.core_options(), (-1, 0))
    is_connected = True
    values = torch.ones(1000)
    averager.average((values.data_ptr(), values.nbytes), "f32", 0)
    assert values.isnan().all()


if __name__ == "__main__":
    run_rank(globals(), *sys.argv[1:])
