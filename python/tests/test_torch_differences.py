"""Checkpoints that are differences from earlier ones."""

import copy
import subprocess
import sys
from pathlib import Path

import pytest
from folders import flip_a_bit, run

import warppack

torch = pytest.importorskip("torch")

from warppack.torch import (  # noqa: E402
    from_pretrained,
    load,
    load_model,
    load_state_dict,
    save,
    save_state_dict,
)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_model(device="cpu", *, ties=True):
    torch.manual_seed(0)
    model = torch.nn.Sequential(*(torch.nn.Linear(300, 300) for _ in range(3)))
    model[2].weight = model[0].weight if ties else copy.deepcopy(model[0].weight)
    return model.to(device, torch.bfloat16)


def step(model):
    with torch.no_grad():
        for parameter in model.parameters():
            torch.manual_seed(parameter.numel())
            parameter.add_(torch.randn_like(parameter), alpha=2e-6)
    return model


def size(*patterns):
    return sum(path.stat().st_size for own in patterns for path in Path().glob(own))


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize("shard_bytes", [None, 200_000])
def test_training_state_makes_a_chain(device, shard_bytes):
    model = make_model(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-6)
    states = []
    for number in range(3):
        model(torch.randn(4, 300, device=device).bfloat16()).square().mean().backward()
        optimizer.step()
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": number}
        base = f"{number - 1}.wpk" if number else None
        save(state, f"{number}.wpk", base=base, max_shard_bytes=shard_bytes)
        states.append(copy.deepcopy(state))
    assert size("2.*wpk") < 0.75 * size("0.*wpk")
    for base in ("1.wpk", ["0.wpk", "1.wpk"], states[1]):
        loaded = load("2.wpk", base=base)
        assert_same(loaded["model"], states[2]["model"])
        assert_same(loaded["optimizer"]["state"], states[2]["optimizer"]["state"])
        assert loaded["model"]["0.weight"] is loaded["model"]["2.weight"]
    assert 'base: "1.wpk"' in run("inspect", "2.wpk")
    run("verify", "2.wpk", "--base", "1.wpk")
    run("decompress", "2.wpk", "--base", "1.wpk", "-o", "2.safetensors")
    with pytest.raises(warppack.UsageError, match="it is a base"):
        save(states[2], "0.wpk", base="1.wpk", max_shard_bytes=shard_bytes)

    replica = make_model(device)
    load_model("0.wpk", replica, key="model")
    for number in (1, 2):
        load_model(f"{number}.wpk", replica, key="model", base=replica)
    assert_same(replica.state_dict(), model.state_dict())


@pytest.mark.parametrize(("saved_ties", "ties"), [(True, True), (False, True), (True, False)])
def test_a_model_is_its_own_base_whatever_it_ties(device, saved_ties, ties):
    newer = step(make_model(device, ties=saved_ties))
    save_state_dict("step.wpk", newer.state_dict(), base=make_model(ties=saved_ties))
    assert size("step.wpk") < 20_000
    model = make_model(device, ties=ties)
    load_model("step.wpk", model, base=model)
    assert_same(model.state_dict(), newer.state_dict())


def test_a_base_may_lie_in_another_tensor_of_the_model():
    old = make_model(ties=False).state_dict()
    new = step(make_model(ties=False)).state_dict()
    save_state_dict("step.wpk", new, base=old)
    model = make_model(ties=False)
    own = model.state_dict()
    own["0.weight"].copy_(old["1.weight"])
    own["1.weight"].copy_(old["0.weight"])
    load_model(
        "step.wpk", model, base=own | {"0.weight": own["1.weight"], "1.weight": own["0.weight"]}
    )
    assert_same(model.state_dict(), new)


def test_a_wrong_base_or_damage_leaves_the_model_as_it_was(device):
    save_state_dict("step.wpk", step(make_model(device)).state_dict(), base=make_model(device))
    model = make_model(device)
    with torch.no_grad():
        model[1].weight[7, 7] += 1
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(warppack.DataError, match=r"1\.weight.*another base"):
        load_model("step.wpk", model, base=model)
    assert_same(model.state_dict(), before)
    flip_a_bit("step.wpk")
    model = make_model(device)
    with pytest.raises(warppack.DataError):
        load_model("step.wpk", model, base=model)
    assert_same(model.state_dict(), make_model(device).state_dict())


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_base_that_was_not_cloned_loses_nothing(device, is_compressed):
    model = make_model(device)
    if is_compressed:
        warppack.torch.compress_weights(model)
    save(old := model.state_dict(), "old.wpk")
    with pytest.warns(UserWarning, match="in full") as warned:
        save(step(model).state_dict(), "step.wpk", base=old)
    assert [own.filename for own in warned] == [__file__]
    assert_same(load("step.wpk", base="old.wpk"), step(make_model(device)).state_dict())


def test_an_optimizer_that_was_not_cloned_with_its_model_loses_nothing():
    model = torch.nn.Conv2d(64, 64, 3).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters())

    def trained():
        model(torch.randn(1, 64, 3, 3)).sum().backward()
        optimizer.step()
        return {"model": copy.deepcopy(model.state_dict()), "all": optimizer.state_dict()["state"]}

    save(old := trained(), "old.wpk")
    with pytest.warns(UserWarning, match=r'"all\.0\.step" and 5 more in full'):
        save(new := trained(), "new.wpk", base=old)
    assert_same(load("new.wpk", base="old.wpk"), new)


def test_a_pickled_file_is_a_difference_too(device):
    old, new = (
        {"model": own.state_dict(), "step": 3} for own in (make_model(), step(make_model()))
    )
    torch.save(old, "old.pt")
    torch.save(new, "new.pt")
    run("compress", "new.pt", "--base", "old.pt")
    assert size("new.pt.wpk") < size("new.pt") / 20
    for base in ("old.pt", old):
        assert_same(load("new.pt.wpk", base=base), new)
        flat = load_state_dict("new.pt.wpk", base=base, device=device)
        assert_same(flat["model.2.weight"].cpu(), new["model"]["2.weight"])


def test_a_model_folder_loads_from_its_base(device):
    transformers = pytest.importorskip("transformers")
    config = transformers.LlamaConfig(
        vocab_size=500,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    earlier = copy.deepcopy(model)
    model.save_pretrained("old", max_shard_size="400KB")
    step(model).save_pretrained("new", max_shard_size="400KB")
    run("compress", "old")
    run("compress", "new", "--base", "old.wpk")
    assert size("new.wpk/*.wpk") < size("old.wpk/*.wpk") / 10
    for base in ("old", "old.wpk", earlier):
        loaded = from_pretrained(type(model), "new.wpk", base=base, device=device)
        assert_same(loaded.cpu().state_dict(), model.state_dict())
    with pytest.raises(warppack.UsageError, match="is a difference from"):
        from_pretrained(type(model), "new.wpk")


def test_the_example_keeps_its_replica_equal(device):
    example = Path(__file__).parents[2] / "examples/weight_sync.py"
    command = [sys.executable, example, "--steps", "3", "--device", device]
    lines = subprocess.check_output(command, text=True).splitlines()
    sent = [int(line.split()[3]) for line in lines]
    assert len(sent) == 3
    assert max(sent[1:]) < sent[0] / 20
