"""Loading into a model whose tensors share memory."""

import pytest

import warppack

torch = pytest.importorskip("torch")
pytest.importorskip("warppack.torch")

OVERLAPPING = {
    "transpose": lambda x: (x, x.T),
    "slice": lambda x: (x[2:4], x),
    "one element": lambda x: (x.view(-1)[:9], x.view(-1)[8:]),
    "row and column": lambda x: (x[3], x[:, 5]),
    "first and third": lambda x: (x[:, :3], x[:, 3:], x[-1, :1]),
    "reshaped": lambda x: (x, x.view(-1)),
    "other dtype": lambda x: (x, x.view(torch.int16)[1:, 1:]),
    "conjugate": lambda x: (z := x.view(torch.complex64), z.conj()),
    "negative": lambda x: (x, x.view(torch.complex64).conj().imag),
    "expanded": lambda x: (x[0], x[1].expand(3, 8)),
    "windows": lambda x: (x[0].unfold(0, 3, 1),),
}


def model_of(views, device):
    model = torch.nn.Module()
    for number, view in enumerate(views(torch.randn(6, 8, device=device))):
        model.register_buffer(f"t{number}", view)
    return model


def values_of(model):
    return {name: own.clone() for name, own in model.state_dict().items()}


def assert_holds(model, state):
    torch.testing.assert_close(values_of(model), state, rtol=0, atol=0)


@pytest.mark.parametrize("max_shard_bytes", [None, 1])
@pytest.mark.parametrize("kind", OVERLAPPING)
def test_values_must_agree_where_they_overlap(tmp_path, device, kind, max_shard_bytes):
    path = tmp_path / "m.wpk"
    source, model = (model_of(OVERLAPPING[kind], device) for _ in range(2))
    before = values_of(model)
    untied = {name: torch.randn(own.shape).mul(999).to(own.dtype) for name, own in before.items()}
    warppack.torch.save_state_dict(path, untied, max_shard_bytes=max_shard_bytes)
    with pytest.raises(warppack.UsageError, match=r'the model ties .*"t\d"'):
        warppack.torch.load_model(path, model)
    assert_holds(model, before)
    warppack.torch.save_state_dict(path, source.state_dict(), max_shard_bytes=max_shard_bytes)
    warppack.torch.load_model(path, model)
    assert_holds(model, values_of(source))


def test_a_tie_in_the_checkpoint_is_not_the_models_transposed_one(tmp_path):
    model = model_of(lambda x: (x[:, :6], x[:, :6].T), "cpu")
    warppack.torch.save_state_dict(
        tmp_path / "m.wpk", dict.fromkeys(["t0", "t1"], torch.rand(6, 6))
    )
    with pytest.raises(warppack.UsageError, match='ties "t0" and "t1"'):
        warppack.torch.load_model(tmp_path / "m.wpk", model)


def test_tensors_that_only_interleave_take_any_values(tmp_path, device):
    model = model_of(lambda x: (x[:, ::2], x[:3, 1::2], x[3:, 1::2]), device)
    state = {name: torch.randn_like(own) for name, own in values_of(model).items()}
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state)
    warppack.torch.load_model(tmp_path / "m.wpk", model)
    assert_holds(model, state)
