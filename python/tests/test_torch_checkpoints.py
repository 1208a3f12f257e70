import subprocess
import sys
import weakref
from collections.abc import Mapping

import pytest
from torch_models import assert_same, copy_of, make_model

import warppack

torch = pytest.importorskip("torch")
pytest.importorskip("warppack.torch")
nn = torch.nn


@pytest.mark.parametrize("max_shard_bytes", [None, 2000])
def test_a_state_dict_comes_back_tied(tmp_path, device, max_shard_bytes):
    state = make_model(device).state_dict()
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=max_shard_bytes)
    files = list(tmp_path.iterdir())
    assert (len(files) > 3) == bool(max_shard_bytes)
    assert sum(file.stat().st_size for file in files) < state["0.weight"].nbytes
    loaded = warppack.torch.load_state_dict(tmp_path / "m.wpk", device=device)
    assert_same(loaded, state)
    assert loaded["0.weight"] is loaded["3.weight"]


@pytest.mark.parametrize("tied", [True, False])
def test_a_model_is_filled_in_place(tmp_path, device, tied):
    state = make_model(device).state_dict()
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=2000)
    model = make_model(device, tied=tied)
    model[1].float()
    address = model[0].weight.data_ptr()
    assert warppack.torch.load_model(tmp_path / "m.wpk", model) == ([], [])
    assert model[0].weight.data_ptr() == address
    assert_same(model.bfloat16().state_dict(), state)


def test_a_model_that_does_not_fit_is_left_alone(tmp_path):
    path, model = tmp_path / "m.wpk", make_model()
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    state = make_model().state_dict()
    for change, message in [({"3.bias": torch.ones(3)}, "3.bias"), ({"x": torch.ones(1)}, "'x'")]:
        warppack.torch.save_state_dict(path, state | change)
        with pytest.raises(warppack.UsageError, match=message):
            warppack.torch.load_model(path, model)
        assert_same(model.state_dict(), before)
    del state["3.weight"], state["mask"]
    warppack.torch.save_state_dict(path, state)
    assert warppack.torch.load_model(path, model, strict=False) == (["mask"], [])
    assert torch.equal(model[3].weight, state["0.weight"])


def test_what_the_program_made_of_safetensors(tmp_path, device):
    safetensors = pytest.importorskip("safetensors.torch")
    source, model = (nn.Linear(90, 70, device=device) for _ in range(2))
    safetensors.save_model(source, tmp_path / "m")
    subprocess.run([sys.executable, "-m", "warppack", "compress", "-q", tmp_path / "m"], check=True)
    warppack.torch.load_model(tmp_path / "m.wpk", model)
    assert_same(model.state_dict(), source.state_dict())


class Lazy(Mapping):
    def __init__(self, names, make):
        self.names, self.make = list(names), make

    def __getitem__(self, name):
        return self.make(name)

    def __iter__(self):
        return iter(self.names)

    def __len__(self):
        return len(self.names)


def saved_and_loaded(path, state, **options):
    warppack.torch.save_state_dict(path, state, **options)
    return warppack.torch.load_state_dict(path)


@pytest.mark.parametrize("max_shard_bytes", [None, 2000])
def test_reused_memory_is_no_tie(tmp_path, device, max_shard_bytes):
    state = {str(i): torch.randn(64, 64) for i in range(6)}
    state |= {"zeros": torch.zeros(64, 64), "more zeros": torch.zeros(64, 64)}
    staging, made = torch.empty(64, 64, device=device), []

    def afresh(name):
        assert sum(own() is not None for own in made) <= 2
        made.append(weakref.ref(tensor := state[name].to(device, copy=True)))
        return tensor

    for make in (lambda name: staging.data.copy_(state[name]), afresh):
        lazy = Lazy(state, make)
        loaded = saved_and_loaded(tmp_path / "m.wpk", lazy, max_shard_bytes=max_shard_bytes)
        assert_same(loaded, state)
    assert loaded["zeros"] is not loaded["more zeros"]


def test_a_lazy_mapping_keeps_its_true_ties(tmp_path):
    state = make_model().state_dict()
    loaded = saved_and_loaded(tmp_path / "m.wpk", Lazy(state, lambda name: state[name].detach()))
    assert_same(loaded, state)
    assert loaded["0.weight"] is loaded["3.weight"]


def test_negated_and_conjugated_views_are_no_ties(tmp_path, device):
    def views(of):
        return {"z": of, "conjugate": of.conj(), "y": of.imag, "negative": of.conj().imag}

    values = torch.randn(8, 9, dtype=torch.complex64)
    assert_same(saved_and_loaded(tmp_path / "m.wpk", views(values.to(device))), views(values))
    model = nn.Module()
    model.register_buffer("z", torch.zeros_like(values, device=device).conj())
    warppack.torch.load_model(tmp_path / "m.wpk", model, strict=False)
    assert torch.equal(model.z.cpu(), values)


def test_every_float_and_complex_dtype_comes_back(tmp_path, device):
    kinds = {own for own in vars(torch).values() if isinstance(own, torch.dtype)}
    kinds = {own for own in kinds if own.is_floating_point or own.is_complex}
    assert {torch.float8_e8m0fnu, torch.float4_e2m1fn_x2, torch.complex32} < kinds
    noise, model = torch.randint(256, (30, 64), dtype=torch.uint8, device=device), nn.Module()
    state = {str(own)[6:] + "_": noise.clone().view(own) for own in kinds}
    for name, tensor in state.items():
        model.register_buffer(name, torch.zeros_like(noise).view(tensor.dtype))
    loaded = saved_and_loaded(tmp_path / "m.wpk", state, max_shard_bytes=9000)
    warppack.torch.load_model(tmp_path / "m.wpk", model)
    for name, tensor in state.items():
        for own in (loaded[name], model.get_buffer(name)):
            assert (own.dtype, own.shape) == (tensor.dtype, tensor.shape)
            assert torch.equal(own.view(torch.uint8).cpu(), noise.cpu())


@pytest.mark.parametrize("dtype", [torch.complex64, torch.float4_e2m1fn_x2])
def test_a_dtype_that_cannot_be_converted_changes_nothing(tmp_path, dtype):
    model = nn.Linear(4, 4)
    before = copy_of(model)
    state = {"weight": torch.ones(4, 4, dtype=torch.float64), "bias": torch.empty(4, dtype=dtype)}
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state)
    with pytest.raises(warppack.UsageError, match=f"bias.*{dtype}"):
        warppack.torch.load_model(tmp_path / "m.wpk", model)
    assert_same(model.state_dict(), before)


def test_metadata_is_kept(tmp_path):
    model = nn.Sequential(nn.BatchNorm1d(3), nn.utils.spectral_norm(nn.Linear(3, 3)))
    state = model.state_dict()
    assert saved_and_loaded(tmp_path / "m.wpk", state)._metadata == state._metadata
    assert not hasattr(saved_and_loaded(tmp_path / "m.wpk", dict(state)), "_metadata")
    for odd in (torch.float32, (1, 2), {1: 2}):
        state._metadata["1"]["odd"] = odd
        assert saved_and_loaded(tmp_path / "m.wpk", state)._metadata == state._metadata
        assert warppack.torch.load_model(tmp_path / "m.wpk", model) == ([], [])


class Doubled(nn.Linear):
    """Its first version stored half of the weight."""

    _version = 2

    def _load_from_state_dict(self, state, prefix, metadata, *rest):
        if metadata["version"] < 2:
            state[prefix + "weight"] = 2 * state[prefix + "weight"]
        super()._load_from_state_dict(state, prefix, metadata, *rest)


class Negated(nn.Sequential):
    def load_state_dict(self, state, strict=True):
        super().load_state_dict({name: -own for name, own in state.items()}, strict)


def with_a_pre_hook():
    def swap(_module, state, prefix, *_rest):
        first, second = prefix + "0.weight", prefix + "1.weight"
        state[first], state[second] = state[second].T, state[first]
        del state[prefix + "0.bias"]

    inner = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
    inner.register_load_state_dict_pre_hook(swap)
    return nn.Sequential(nn.Linear(4, 4), inner)


def with_a_post_hook():
    def refresh(module, keys):
        module.total = module[0].weight.detach().sum() + len(keys.missing_keys)

    model = nn.Sequential(nn.Linear(4, 4))
    model.register_buffer("total", torch.zeros(()))
    model.register_load_state_dict_post_hook(refresh)
    return model


MODELS_WITH_OWN_LOADING = {
    "earlier version": lambda: nn.Sequential(Doubled(4, 4), nn.Linear(4, 4), nn.BatchNorm1d(4)),
    "overridden": lambda: Negated(nn.Linear(4, 4)),
    "pre-hook": with_a_pre_hook,
    "post-hook": with_a_post_hook,
}


@pytest.mark.parametrize("make", MODELS_WITH_OWN_LOADING.values(), ids=MODELS_WITH_OWN_LOADING)
def test_a_model_loads_as_with_load_state_dict(tmp_path, device, make):
    state = make().state_dict()
    state._metadata["0"]["version"] = 1
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=100)
    ours, theirs = make().to(device), make().to(device)
    for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        own.data.copy_(other)
    assert warppack.torch.load_model(tmp_path / "m.wpk", ours) == ([], [])
    theirs.load_state_dict(state, strict=False)
    assert_same(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("values", [[1, 2**31], [1.0, 0.5], [1.0, torch.nan]])
def test_integers_load_exactly_or_not_at_all(tmp_path, device, values):
    model = nn.Module()
    model.register_buffer("counts", torch.zeros(2, dtype=torch.int32, device=device))
    warppack.torch.save_state_dict(tmp_path / "m.wpk", {"counts": torch.tensor(values)})
    with pytest.raises(warppack.UsageError, match=r"counts.*int32 cannot hold"):
        warppack.torch.load_model(tmp_path / "m.wpk", model)
    assert model.counts.tolist() == [0, 0]
    warppack.torch.save_state_dict(tmp_path / "m.wpk", {"counts": torch.tensor([1, 2**31 - 1])})
    warppack.torch.load_model(tmp_path / "m.wpk", model)
    assert model.counts.tolist() == [1, 2**31 - 1]


@pytest.mark.parametrize("strict", [True, False])
def test_a_tied_model_takes_two_tensors_only_if_they_are_equal(tmp_path, strict):
    path, model = tmp_path / "m.wpk", make_model()
    before = copy_of(model)
    warppack.torch.save_state_dict(path, make_model(tied=False).state_dict(), max_shard_bytes=2000)
    with pytest.raises(warppack.UsageError, match=r'ties "0\.weight" and "3\.weight"'):
        warppack.torch.load_model(path, model, strict=strict)
    assert_same(model.state_dict(), before)
    warppack.torch.save_state_dict(path, apart := copy_of(make_model()))
    warppack.torch.load_model(path, model, strict=strict)
    assert_same(model.state_dict(), apart)


@pytest.mark.parametrize("max_shard_bytes", [None, 20_000])
def test_damage_anywhere_loads_all_or_nothing(tmp_path, device, max_shard_bytes):
    def make():
        return nn.Sequential(*(nn.Linear(48, 48) for _ in range(4))).to(device)

    state, refused = make().state_dict(), 0
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=max_shard_bytes)
    for file in tmp_path.iterdir():
        sound = file.read_bytes()
        for at in range(0, len(sound), len(sound) // 60):
            file.write_bytes(sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :])
            model = make()
            expected = copy_of(model)
            try:
                warppack.torch.load_model(tmp_path / "m.wpk", model, strict=False)
                expected = state
            except warppack.Error:
                refused += 1
            assert_same(model.state_dict(), expected)
        file.write_bytes(sound)
    assert refused > 50


def test_a_lazy_mapping_holds_only_tensors_under_strings(tmp_path):
    for state, message in [
        ({"step": 3}, '"step": its value is of type int, and only a dict'),
        ({3: torch.ones(1)}, "name is any str.*not 3"),
    ]:
        with pytest.raises(warppack.UsageError, match=message):
            warppack.torch.save_state_dict(tmp_path / "m.wpk", Lazy(state, state.get))
