import io
import json
import random
import struct
import subprocess
import sys
from collections import Counter, OrderedDict, defaultdict, namedtuple

import numpy as np
import pytest
from torch_models import assert_same, copy_of, make_model
from torch_states import assert_identical, golden_state

import warppack

torch = pytest.importorskip("torch")
pytest.importorskip("warppack.torch")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Of PyTorch's beta tensors.


@pytest.fixture
def path(tmp_path):
    return tmp_path / "last.wpk"


def round_trip(state, path, **options):
    warppack.torch.save(state, path, **options)
    return warppack.torch.load(path)


def manifest_in(path):
    return json.loads(bytes(warppack.load(path, "__state_dict__")["__state_dict__"]))


def change_manifest(path, **changes):
    manifest = json.dumps(manifest_in(path) | changes).encode()
    warppack.save(path, warppack.load(path) | {"__state_dict__": manifest})


def tensors_of_every_kind(device):
    values = torch.randn(4, 6, device=device)
    image = torch.randn(2, 3, 4, 5, device=device)
    noted = nn.Parameter(values.clone(), requires_grad=False)
    noted.origin = {"scale": values[0].clone()}
    return [
        values,
        values.T,
        image.to(memory_format=torch.channels_last),
        image[..., :1, :1].clone().to(memory_format=torch.channels_last),
        values.to(torch.float8_e4m3fn).T,
        torch.randn(3, 2, dtype=torch.complex128, device=device).T.conj(),
        torch.tensor(3, device=device),
        torch.empty(0, 3, device=device),
        torch.ones([1] * 8, dtype=torch.complex64, device=device),
        values.clone().requires_grad_(),
        nn.Parameter(values.clone()),
        noted,
        torch.sparse_coo_tensor([[1, 0, 1]], [1.0, 2.0, 3.0], (4,), device=device),
        torch.zeros(3, 3, device=device).to_sparse(),
        values.to_sparse_csc(),
        values.to_sparse_bsr((2, 3)),
        values.to_sparse_bsc((2, 3)),
        torch.quantize_per_tensor(values, 0.1, 2, torch.qint32),
        torch.quantize_per_channel(values.cpu(), torch.rand(4), torch.rand(4), 0, torch.quint8),
        torch.nested.nested_tensor([values[0], values[1, :2]]),
        nn.Parameter(torch.empty(5, device="meta")),
    ]


def test_tensors_come_back_as_torch_load_gives_them(path, device):
    state = tensors_of_every_kind(device)
    loaded = round_trip(state, path)
    assert_identical(loaded, state)
    torch.save(state, pickled := io.BytesIO())
    assert_identical(loaded, torch.load(io.BytesIO(pickled.getvalue()), weights_only=True))


@pytest.mark.parametrize("max_shard_bytes", [None, 100])
def test_nested_state_comes_back_and_verifies(path, max_shard_bytes):
    state, seen = golden_state(), []
    options = {"pipeline": "fast", "progress": lambda *counts: seen.append(counts)}
    warppack.torch.save_state_dict(path, state, max_shard_bytes=max_shard_bytes, **options)
    assert_identical(warppack.torch.load_state_dict(path), state)
    assert seen[-1][0] == seen[-1][1] > 8000
    assert (len(list(path.parent.iterdir())) > 1) == bool(max_shard_bytes)
    subprocess.run([sys.executable, "-m", "warppack", "verify", "-q", path], check=True)


VALUES = {
    "none": None,
    "tensor": torch.arange(3),
    "empty": [{}, [], (), set(), "", b"", OrderedDict(), Counter()],
    "integers": [2**63 - 1, -(2**63), -(10**5000), True, 1],
    "floats": [1.0, 5e-324, *struct.unpack(">d", bytes.fromhex("fff8000000000123"))],
    "complex": complex(float("nan"), -0.0),
    "strings": ["\0", "\udc80", "\ud83d\ude00", "\U0001f600"],
    "keys": {1: 1, "1": 2, 1.5: 3, None: 4, (1, (2,)): 5, b"1": 6, torch.int8: 7},
    "odd names": {name: torch.ones(1) for name in ("", "__state_dict__", "\ud800", "é" * 5000)},
    "like a description": {"tensor": "a", "same": 0},
    "random": random.Random(1).getstate(),
}


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_a_value_comes_back(path, value):
    assert_identical(round_trip(value, path), value)


def test_what_was_shared_is_shared(path):
    weight, items = nn.Parameter(torch.randn(50, 50)), [1]
    items.append(items)
    state = {"a": weight, "b": weight, "data": weight.detach(), "items": items, "again": (items,)}
    loaded = round_trip(state, path)
    assert loaded["a"] is loaded["b"]
    assert loaded["a"].data_ptr() == loaded["data"].data_ptr()
    assert not loaded["data"].requires_grad
    assert loaded["items"] is loaded["items"][1] is loaded["again"][0]
    assert manifest_in(path)["names"] == {"a": "a", "b": "a", "data": "a"}


def test_views_with_gaps_or_repeats_keep_their_values(path):
    values = torch.randn(6, 6)
    views = [values[::2, 1:], values[0].expand(3, 6)]
    assert_identical(round_trip(views, path), [own.contiguous() for own in views])


def test_tensors_are_named_by_their_paths(path):
    one, two, three, four = torch.arange(4)
    state = {"a": {"b": one, 0: [None, two]}, "a.b": three, "a.b#2": four}
    assert_identical(round_trip(state, path), state)
    arrays = warppack.load(path, ["a.b", "a.0.1", "a.b#2", "a.b#2#2"])
    assert [own.item() for own in arrays.values()] == [0, 1, 2, 3]


def test_the_manifest_of_nested_state_extends_the_flat_one(path):
    state = make_model().state_dict()
    warppack.torch.save_state_dict(path, state)
    flat = manifest_in(path)
    assert list(flat) == ["names", "shards", "metadata"]
    warppack.torch.save(state, path)
    assert flat.items() < manifest_in(path).items()
    warppack.torch.save({"model": state}, path)
    assert list(manifest_in(path)) == ["names", "shards", "state", "devices"]


class Marked(torch.Tensor):
    pass


def nested_lists(depth):
    return [nested_lists(depth - 1)] if depth else []


REFUSED = {
    "ndarray": np.ones(2),
    "float64": np.float64(1),
    "defaultdict.*make a dict": defaultdict(int),
    "Point": namedtuple("Point", "x")(1),
    "Linear.*state_dict": nn.Linear(1, 1),
    "Marked": torch.ones(1).as_subclass(Marked),
    "UntypedStorage": torch.ones(1).untyped_storage(),
    "bits8": torch.empty(1, dtype=torch.bits8),
    "100 levels": nested_lists(200),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_kept_is_refused_by_its_place(path, message):
    state = {"first": torch.ones(9), "loop": [0, REFUSED[message]]}
    with pytest.raises(warppack.UsageError, match=rf'"loop\.1.*{message}'):
        warppack.torch.save(state, path, max_shard_bytes=1)
    assert not list(path.parent.iterdir())


def test_swapped_arguments_are_told(path):
    with pytest.raises(warppack.UsageError, match="the state and then a path"):
        warppack.torch.save(str(path), {"step": 1})


INDICES, INTEGERS = {"tensor": "indices"}, {"tensor": "integers"}
COO = {"of": {"layout": "sparse_coo"}, "coalesced": False}
MALFORMED = [
    {},
    {"function": "print"},
    {"dtype": "load"},
    {"same": 0},
    {"int": "z"},
    {"float": "00"},
    {"bytes": "?"},
    {"device": "abacus"},
    {"dict": [[[], 1]]},
    {"dict": ["ab"]},
    {"dict": [], "attributes": [["a", 1]]},
    {"tensor": "absent"},
    INDICES | {"strides": [1, 2**40]},
    INDICES | {"shape": [3]},
    INDICES | {"requires_grad": True},
    {"sparse": [INDICES, INTEGERS], "shape": [3], **COO},
    {"sparse": [1, 2], "shape": [3], **COO},
    {"quantized": [INDICES, INTEGERS, INTEGERS, 0]},
    {"meta": 3, "shape": [1]},
]


@pytest.mark.parametrize("node", MALFORMED, ids=json.dumps)
def test_a_malformed_description_is_a_data_error(path, node):
    warppack.torch.save({"indices": torch.tensor([[0, 9]]), "integers": torch.arange(2)}, path)
    change_manifest(path, state=node)
    with pytest.raises(warppack.DataError, match="description of its state is malformed"):
        warppack.torch.load(path)


def test_state_from_an_absent_gpu_needs_a_device(path):
    warppack.torch.save([torch.ones(3)], path)
    change_manifest(path, devices={"cuda:99": ["0"]})
    with pytest.raises(warppack.DeviceError, match=r'cuda:99.*device="cpu"'):
        warppack.torch.load(path)
    assert_identical(warppack.torch.load(path, device="cpu"), [torch.ones(3)])
    change_manifest(path, devices={"abacus": ["0"]})
    with pytest.raises(warppack.DataError, match="malformed"):
        warppack.torch.load(path)


def test_a_device_takes_all_but_generators_and_step_counts(path, device):
    stay = {"step": torch.tensor(3.0), "rng": torch.get_rng_state()}
    move = {"count": torch.tensor(3), "codes": torch.ones(99, dtype=torch.uint8)}
    warppack.torch.save([stay, move], path)
    assert manifest_in(path)["devices"]["host"] == ["0.step", "0.rng"]
    moved = {name: own.to(device) for name, own in move.items()}
    assert_identical(warppack.torch.load(path, device=device), [stay, moved])


def test_a_gpus_tensors_are_stored_together(path, gpu):
    state = [torch.ones(9, device=own) for own in (gpu, "cpu", gpu, "cpu")]
    assert_identical(round_trip(state, path), state)
    assert list(warppack.load(path)) == ["__state_dict__", "1", "3", "0", "2"]
    assert_identical(warppack.torch.load_state_dict(path), [own.cpu() for own in state])


@pytest.mark.filterwarnings("ignore:torch.ao.quantization")
def test_a_quantized_model_comes_back(path):
    def make():
        return torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(8, 8)))

    source, model, x = make(), make(), torch.randn(2, 8)
    warppack.torch.save_state_dict(path, source.state_dict())
    model.load_state_dict(warppack.torch.load_state_dict(path))
    assert torch.equal(model(x), source(x))


def test_a_model_is_filled_from_a_part(path, device):
    state, model = make_model(device).state_dict(), make_model(device)
    before = copy_of(model)
    warppack.torch.save({"nets": [state, state], "model": state, "step": 1}, path)
    for key, message in [
        (None, r"nested; give key=, one of \['model'\]"),
        ("ema", "no key 'ema'; there are .*'nets'"),
        ("step", "no state dict"),
    ]:
        with pytest.raises(warppack.UsageError, match=message):
            warppack.torch.load_model(path, model, key=key, strict=False)
    assert_same(model.state_dict(), before)
    for key in ("model", ("nets", 1)):
        model = make_model(device)
        assert warppack.torch.load_model(path, model, key=key) == ([], [])
        assert_same(model.state_dict(), state)


class Tracking(nn.Linear):
    def __init__(self, history):
        super().__init__(4, 4)
        self.history = history

    def get_extra_state(self):
        return self.history

    def set_extra_state(self, state):
        self.history = state


@pytest.mark.parametrize("history", [{"seen": 3, "peaks": [torch.ones(2)]}, torch.ones(5), "text"])
def test_a_module_gets_its_extra_state(path, device, history):
    source, model = (nn.Sequential(Tracking(own)).to(device) for own in (history, None))
    warppack.torch.save_state_dict(path, source.state_dict())
    assert warppack.torch.load_model(path, model) == ([], [])
    assert_identical(model.state_dict(), source.state_dict())
    plain = nn.Sequential(nn.Linear(4, 4))
    assert warppack.torch.load_model(path, plain, strict=False) == ([], ["0._extra_state"])
    warppack.torch.save(plain.state_dict(), path)
    assert warppack.torch.load_model(path, model, strict=False) == (["0._extra_state"], [])


def test_a_value_where_a_model_has_a_tensor_changes_nothing(path):
    model = nn.Linear(4, 4)
    before = copy_of(model)
    warppack.torch.save({"weight": torch.ones(4, 4), "bias": 0.0}, path)
    with pytest.raises(warppack.UsageError, match='no dense tensor as "bias"'):
        warppack.torch.load_model(path, model)
    assert_same(model.state_dict(), before)
