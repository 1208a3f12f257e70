import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from torch_models import assert_same, copy_of, make_model

import warppack

torch = pytest.importorskip("torch")
pytest.importorskip("warppack.torch")
nn = torch.nn


def test_saving_again_replaces_shards_only_when_it_succeeds(tmp_path):
    path, state = tmp_path / "m.wpk", make_model().state_dict()
    warppack.torch.save_state_dict(path, state, max_shard_bytes=2000)
    files = set(tmp_path.iterdir())
    for bad in (torch.empty(3, dtype=torch.bits8), object()):
        with pytest.raises(warppack.UsageError):
            warppack.torch.save_state_dict(path, state | {"bad": bad}, max_shard_bytes=2000)
    assert set(tmp_path.iterdir()) == files
    shutil.copy(path, tmp_path / "copy.wpk")
    warppack.torch.save_state_dict(tmp_path / "copy.wpk", {})
    assert_same(warppack.torch.load_state_dict(path), state)
    warppack.torch.save_state_dict(path, state)
    assert {file.name for file in tmp_path.iterdir()} == {"m.wpk", "copy.wpk"}


def test_a_lost_shard_is_named(tmp_path):
    state = make_model().state_dict()
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=2000)
    next(tmp_path.glob("*.2-of-*")).unlink()
    with pytest.raises(warppack.FileError, match="2-of-"):
        warppack.torch.load_state_dict(tmp_path / "m.wpk")


def save_in_shards(path):
    state = {name: torch.randn(32, 32) for name in "ab"}
    warppack.torch.save_state_dict(path, state, max_shard_bytes=5000)
    return state


def shards_in(folder):
    return set(folder.glob("*-of-*"))


@pytest.mark.parametrize("duplicate", [shutil.copy, os.link])
@pytest.mark.parametrize("name", ["best.wpk", "backup"])
def test_shards_last_as_long_as_a_checkpoint_lists_them(tmp_path, duplicate, name):
    (tmp_path / "notes.wpk").write_text("no checkpoint")
    (tmp_path / "folder").mkdir()
    (tmp_path / "dangling.wpk").symlink_to("nothing")
    os.mkfifo(tmp_path / "pipe")
    best = save_in_shards(tmp_path / "latest.wpk")
    duplicate(tmp_path / "latest.wpk", tmp_path / name)
    for _ in range(2):
        latest = save_in_shards(tmp_path / "latest.wpk")
    assert_same(warppack.torch.load_state_dict(tmp_path / name), best)
    assert len(shards_in(tmp_path)) == 4
    warppack.torch.save_state_dict(tmp_path / name, {})
    assert len(shards_in(tmp_path)) == 2
    assert_same(warppack.torch.load_state_dict(tmp_path / "latest.wpk"), latest)


def test_a_file_of_a_later_release_may_list_any_shard(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "tests/golden/refused/later-version.wpk", tmp_path)
    for _ in range(2):
        save_in_shards(tmp_path / "m.wpk")
    assert len(shards_in(tmp_path)) == 4


def test_a_damaged_copy_keeps_its_shards(tmp_path):
    warppack.save(tmp_path / "arrays.wpk", {"x": torch.ones(3)})
    save_in_shards(tmp_path / "m.wpk")
    damaged = bytearray((tmp_path / "m.wpk").read_bytes())
    damaged[-40] ^= 1
    (tmp_path / "copy.wpk").write_bytes(damaged)
    with pytest.raises(warppack.DataError):
        warppack.torch.load_state_dict(tmp_path / "copy.wpk")
    for _ in range(2):
        save_in_shards(tmp_path / "m.wpk")
    assert len(shards_in(tmp_path)) == 4


@pytest.mark.parametrize("pipeline", [None, "fast"])
def test_a_shard_of_another_checkpoint_is_refused(tmp_path, pipeline):
    model = nn.ParameterDict({name: torch.zeros(32, 32) for name in "ab"})
    state = copy_of(model) | {"a": torch.ones(32, 32), "b": torch.randn(32, 32)}
    for head in ("own.wpk", "other.wpk"):
        state["b"][-1, -1] *= -1
        warppack.torch.save_state_dict(tmp_path / head, state, max_shard_bytes=1, pipeline=pipeline)
    shutil.copy(*tmp_path.glob("other*2-of-2*"), *tmp_path.glob("own*2-of-2*"))
    for load in (
        warppack.load,
        warppack.torch.load_state_dict,
        lambda path: warppack.load(path, ["b"]),
        lambda path: warppack.torch.load_model(path, model),
    ):
        with pytest.raises(warppack.DataError, match=r"2-of-2.*not the one that was saved"):
            load(tmp_path / "own.wpk")
    assert not model["a"].any()
    assert warppack.load(tmp_path / "own.wpk", ["a"])["a"].all()


@pytest.mark.parametrize("max_shard_bytes", [None, 2000])
def test_load_gives_a_whole_checkpoint(tmp_path, max_shard_bytes):
    path, state = tmp_path / "m.wpk", make_model().state_dict()
    warppack.torch.save_state_dict(path, state, max_shard_bytes=max_shard_bytes)
    some = ["3.weight", "mask", "0.weight"]
    for load in (warppack.load, lambda *given, **named: dict(warppack.load_each(*given, **named))):
        arrays = load(path, framework="torch")
        assert json.loads(bytes(arrays.pop("__state_dict__")))["names"]["3.weight"] == "0.weight"
        torch.testing.assert_close(arrays, dict(state), rtol=0, atol=0)
        assert_same(load(path, some, framework="torch"), {name: state[name] for name in some})
        with pytest.raises(warppack.UsageError, match='no array "absent"'):
            load(path, ["mask", "absent"])


def test_what_load_gave_can_be_changed_and_saved_as_one_file(tmp_path):
    state = make_model().state_dict()
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=2000)
    change = {"3.weight": state["3.weight"] + 1}
    warppack.save(tmp_path / "n.wpk", warppack.load(tmp_path / "m.wpk", framework="torch") | change)
    for shard in shards_in(tmp_path):
        shard.unlink()
    assert_same(warppack.torch.load_state_dict(tmp_path / "n.wpk"), state | change)
    assert list(warppack.load(tmp_path / "m.wpk", "__state_dict__")) == ["__state_dict__"]
    with pytest.raises(FileNotFoundError):
        warppack.load(tmp_path / "m.wpk")


@pytest.mark.parametrize("array", [b"no JSON", b"[]", torch.ones(3)])
def test_any_other_array_may_have_the_lists_name(tmp_path, array):
    warppack.save(tmp_path / "m.wpk", {"__state_dict__": array})
    assert list(warppack.load(tmp_path / "m.wpk")) == ["__state_dict__"]


@pytest.mark.parametrize("name", [b"m.wpk", b"m\xff\n.wpk"])
def test_a_path_may_be_any_bytes(tmp_path, name):
    path = os.path.join(os.fsencode(tmp_path), name)  # noqa: PTH118
    for _ in range(2):
        state = save_in_shards(path)
    assert len(shards_in(tmp_path)) == 2
    assert_same(warppack.torch.load_state_dict(path), state)
    subprocess.run([sys.executable, "-m", "warppack", "verify", path], check=True)


def test_only_shards_are_ever_removed(tmp_path):
    (tmp_path / "thesis").write_text("years of work")
    listing = b'{"names": {"a": "a"}, "shards": ["thesis"]}'
    warppack.save(tmp_path / "m.wpk", {"__state_dict__": listing})
    save_in_shards(tmp_path / "m.wpk")
    assert (tmp_path / "thesis").exists()


def test_links_lead_to_shards(tmp_path):
    step, blobs, link = tmp_path / "step", tmp_path / "blobs", tmp_path / "last.wpk"
    step.mkdir()
    link.symlink_to("step/m.wpk")
    for path in (link, step / "m.wpk", link):
        state = save_in_shards(path)
        assert link.is_symlink()
        assert (len(shards_in(step)), shards_in(tmp_path)) == (2, set())
        for own in (link, step / "m.wpk"):
            assert_same(warppack.torch.load_state_dict(own), state)
    blobs.mkdir()
    for number, file in enumerate(list(step.iterdir())):
        file.symlink_to(file.rename(blobs / str(number)))
    assert_same(warppack.torch.load_state_dict(link), state)


def test_new_shards_are_as_private_as_the_head(tmp_path):
    save_in_shards(tmp_path / "m.wpk")
    (tmp_path / "m.wpk").chmod(0o600)
    save_in_shards(tmp_path / "m.wpk")
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 3


def test_paths_that_cannot_have_shards(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in ("pipe", "a\0b"):
        with pytest.raises(warppack.UsageError):
            save_in_shards(tmp_path / name)
    with pytest.raises(warppack.FileError):
        save_in_shards(tmp_path / "absent" / "m.wpk")
    assert list(tmp_path.iterdir()) == [tmp_path / "pipe"]


@pytest.mark.skipif(not shutil.which("strace"), reason="no strace")
def test_old_shards_go_only_when_the_new_checkpoint_is_on_disk(tmp_path):
    save_in_shards(tmp_path / "m.wpk")
    save = (
        "import torch, warppack.torch as w; "
        "w.save_state_dict('m.wpk', {k: torch.ones(9) for k in 'ab'}, max_shard_bytes=1)"
    )
    trace = ["strace", "-o", "log", "-e", "trace=fsync,/link,/rename", "-e", "status=successful"]
    subprocess.run([*trace, sys.executable, "-c", save], check=True, cwd=tmp_path)
    calls = re.findall(
        r"^(?:fsync|(?:un)?link.*wpk|rename.*wpk)", (tmp_path / "log").read_text(), re.M
    )
    steps = [{"f": "sync", "u": "remove"}.get(call[0], "appear") for call in calls]
    assert steps == ["sync", "appear", "sync"] * 3 + ["remove"] * 2


def test_a_tensor_loads_by_name_from_a_padded_or_cut_shard(tmp_path):
    state = {"a": torch.ones(99), "b": torch.zeros(99)}
    warppack.torch.save_state_dict(tmp_path / "m.wpk", state, max_shard_bytes=400)
    (shard,) = tmp_path.glob("*.1-of-2.wpk")
    sound = shard.read_bytes()
    for damaged in (sound + bytes(512), sound[:-1]):
        shard.write_bytes(damaged)
        assert warppack.load(tmp_path / "m.wpk", ["a"])["a"].tolist() == [1] * 99
        with pytest.raises(warppack.DataError):
            warppack.load(tmp_path / "m.wpk")
