"""A write to a compressed weight takes effect or raises. Run as a script, this is one rank."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from torch_ranks import on_ranks, run_rank
from torch_weights import (
    assert_agree,
    assert_same_weights,
    both_ways,
    compress_weights,
    is_compressed,
    is_packed,
    language,
    layers,
    nn,
    torch,
    with_plain_twin,
)

import warppack


def add_to_data(model):
    model[0].weight.data += 1


def set_row(model):
    model[0].weight[3] = 1


def initialise(model):
    torch.manual_seed(2)
    nn.init.kaiming_uniform_(model[0].weight)


WRITES = {
    "data +=": add_to_data,
    "item": set_row,
    "init": initialise,
    "transpose": lambda m: m[0].weight.T[5].mul_(3),
    "slice": lambda m: m[0].weight[:3].zero_(),
    "reshape": lambda m: m[0].weight.reshape(-1).contiguous()[::7].neg_(),
    "chunk": lambda m: m[0].weight.chunk(2)[1].copy_(m[0].weight.chunk(2)[0]),
    "bits": lambda m: m[0].weight.view(torch.int16).bitwise_and_(-2),
    "out": lambda m: torch.add(m[1].weight, 1, out=m[0].weight),
    "foreach": lambda m: torch._foreach_mul_([*m.parameters()], 2),
    "state": lambda m: m.state_dict()["1.weight"].fill_diagonal_(1),
    "load": lambda m: m.load_state_dict({k: 2 * v for k, v in m.state_dict().items()}),
    "decompress": lambda m: warppack.compress(m[1].weight).decompress(out=m[0].weight),
}


@both_ways
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_takes_effect(device, fused, mode, write):
    model = layers(device)
    plain = with_plain_twin(model, fused=fused)
    earlier_view = model[0].weight.detach().T
    with mode():
        write(model)
        write(plain)
    assert_same_weights(model, plain)
    assert torch.equal(earlier_view, plain[0].weight.T)
    assert is_compressed(model[0].weight)


@pytest.mark.parametrize("way", [{"foreach": False}, {"foreach": True}, {"fused": True}])
def test_an_optimizer_trains_compressed_weights(device, way):
    model, x = layers(device, dtype=torch.float32), torch.randn(3, 512, device=device)
    plain = with_plain_twin(model)
    for own in (model, plain):
        optimizer = torch.optim.AdamW(own.parameters(), **way)
        for _ in range(2):
            own(x).square().sum().backward()
            optimizer.step()
    assert_same_weights(model, plain)


def test_a_write_between_the_passes_is_noticed():
    model = layers()
    compress_weights(model)
    loss = model(torch.ones(512, dtype=torch.bfloat16)).sum()
    with torch.no_grad():
        model[1].weight.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


def test_assigned_data_is_shared():
    model, values = layers(), torch.zeros(512, 512, dtype=torch.bfloat16)
    compress_weights(model)
    weight = model[0].weight
    weight.data = values
    values += 1
    assert (model[0].weight is weight, type(weight), bool(weight.all())) == (
        True,
        nn.Parameter,
        True,
    )


@pytest.mark.filterwarnings("ignore:An output with one or more elements was resized")
def test_a_refused_write_changes_nothing(device):
    model = layers(device).requires_grad_(False)
    plain, weight = with_plain_twin(model), model[0].weight
    for write in (
        weight.t_,
        lambda: weight.resize_(4),
        lambda: weight.set_(plain[1].weight),
        lambda: torch.ones(7, dtype=weight.dtype, device=device, out=weight),
        lambda: torch.from_dlpack(weight),
        weight.data_ptr,
        lambda: weight.untyped_storage().fill_(0),
        lambda: weight.new_empty(0).set_(weight),
        lambda: setattr(plain[0].weight, "data", weight.data),
    ):
        with pytest.raises(warppack.UsageError):
            write()
    with pytest.raises(ValueError, match="read-only"):
        weight.view(torch.int16).numpy(force=True)[0] = 1
    assert weight.shape == (512, 512)
    assert_same_weights(model, plain)


@pytest.mark.parametrize("way", ["state", "wrapped", "file"])
def test_a_load_that_is_refused_changes_nothing(tmp_path, way):
    model = layers()
    plain = with_plain_twin(model)
    model[1].share_memory()
    state = {name: -own for name, own in plain.state_dict().items()}
    warppack.torch.save_state_dict(tmp_path / "state.wpk", state)
    load = {
        "state": lambda: model.load_state_dict(state),
        "wrapped": lambda: nn.Sequential(model).load_state_dict(
            {f"0.{name}": own for name, own in state.items()}
        ),
        "file": lambda: warppack.torch.load_model(tmp_path / "state.wpk", model),
    }[way]
    with pytest.raises(warppack.UsageError, match="other processes"):
        load()
    assert_same_weights(model, plain)
    model.load_state_dict(state, assign=True)
    assert torch.equal(model[1].weight, state["1.weight"])


@both_ways
def test_threads_lose_no_writes_and_read_whole_frames(device, fused):
    model = layers(device).requires_grad_(False)
    compress_weights(model, fused=fused)
    weight, x = model[0].weight, torch.ones(1, 512, device=device, dtype=torch.bfloat16)
    weight[:3] = 0

    def count_and_run(row):
        for _ in range(20):
            weight[row].add_(1)
            assert model[0](x)[0, 3:].abs().max() < 10

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(count_and_run, range(3)))
    assert weight[:3].unique().tolist() == [20]


def test_a_shallow_copy_shares_its_weight():
    model = layers()
    compress_weights(model)
    other = copy.copy(model[0].weight)
    other.data.zero_()
    assert isinstance(other, nn.Parameter) and other.requires_grad
    assert not model[0].weight.any()


@both_ways
def test_a_parametrization_comes_and_goes(device, fused):
    model, x = layers(device), torch.randn(3, 512, device=device, dtype=torch.bfloat16)
    plain = with_plain_twin(model, fused=fused)
    for own in (model, plain):
        nn.utils.parametrize.register_parametrization(own[0], "weight", nn.Tanh())
    with torch.no_grad():
        assert_agree(model(x), plain(x), fused=fused)
    for own in (model, plain):
        nn.utils.parametrize.remove_parametrizations(own[0], "weight")
    assert_same_weights(model, plain)


def test_libraries_can_replace_a_weight_and_skip_its_address():
    model = layers()
    compress_weights(model)
    made = type(model[0].weight)(torch.ones(3), requires_grad=False)
    assert (type(made), made.requires_grad, made.tolist()) == (nn.Parameter, False, [1, 1, 1])
    with pytest.raises(NotImplementedError):
        model[0].weight.data_ptr()


def test_compressing_again_chooses_anew_for_a_weight_that_has_changed():
    model = layers().requires_grad_(False)
    compress_weights(model, fused=True)
    model[0].weight[:, ::2] = 0
    held = compress_weights(model, fused=True)
    assert [is_packed(own.weight) for own in model] == [False, True]
    assert held.nbytes < 0.75 * held.uncompressed_nbytes


def test_a_write_that_others_would_miss_is_refused():
    model = layers().requires_grad_(False)
    held, view = compress_weights(model), model[0].weight[0]
    with pytest.raises(warppack.UsageError, match="other processes"):
        model[1].share_memory().weight.zero_()
    held.restore()
    with pytest.raises(warppack.UsageError, match="take it again"):
        view.zero_()


@both_ways
def test_a_model_stays_compressed_and_tied_when_it_is_converted(device, fused):
    model, _ = language("cpu")
    plain, weight = with_plain_twin(model, fused=fused), model.head.weight
    weight.note = "kept"
    for change in ("cpu", device, torch.float16, torch.float32, "cpu"):
        assert_same_weights(model.to(change), plain.to(change))
        assert model.words.weight is model.head.weight is weight
        assert (is_compressed(weight), weight.requires_grad, weight.note) == (True, True, "kept")


def test_a_packed_matrix_stays_packed_when_it_moves(device):
    model = layers()
    compress_weights(model, fused=True)
    assert is_packed(model.to(device, torch.float16)[0].weight)


def train_in_parallel(device):
    model = layers(device)
    model[0].requires_grad_(False).weight.add_(torch.distributed.get_rank())
    compress_weights(model)
    torch.distributed.broadcast(model[0].weight, src=1)
    with pytest.raises(warppack.UsageError, match="clone"):
        torch.distributed.all_reduce(model[0].weight)
    ranks = nn.parallel.DistributedDataParallel(model)
    ranks(torch.rand(512, dtype=torch.bfloat16) + torch.distributed.get_rank()).sum().backward()
    return [round(float(model[0].weight.mean())), float(model[1].weight.grad.float().sum())]


def test_ranks_share_and_train_compressed_weights(tmp_path):
    mean, gradient = on_ranks(train_in_parallel, "cpu", tmp_path, 2)
    assert (mean, gradient > 0) == (1, True)


if __name__ == "__main__":
    run_rank(globals(), *sys.argv[1:])
