"""What the tests of checkpoints and of their shards share."""

import pytest

torch = pytest.importorskip("torch")
nn = torch.nn


def make_model(device="cpu", *, tied=True):
    model = nn.Sequential(
        nn.Embedding(500, 64), nn.BatchNorm1d(64), nn.Conv2d(4, 8, 3), nn.Linear(64, 500)
    )
    model.register_buffer("none", torch.empty(0, 3))
    model.register_buffer("mask", torch.rand(40, 40) > 0.5)
    model.to(device, torch.bfloat16, memory_format=torch.channels_last)
    if tied:
        model[3].weight = model[0].weight
    return model


def assert_same(ours, theirs):
    assert list(ours) == list(theirs)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


def copy_of(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}
