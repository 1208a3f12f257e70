"""Arrays and files that are stored as differences from a base."""

import json
import pickle
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from folders import PROGRAM, contents, flip_a_bit, run

import warppack


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def weights(shape=(300, 400), seed=0):
    return (np.random.default_rng(seed).normal(size=shape) / 8).astype(ml_dtypes.bfloat16)


def stepped(old, seed=1):
    moves = np.random.default_rng(seed).normal(size=old.shape) * 1e-5
    return (old.astype("f4") + moves).astype(old.dtype)


def assert_same(arrays, expected):
    assert list(arrays) == list(expected)
    for name, own in expected.items():
        found = np.asarray(arrays[name])
        assert (found.dtype, found.shape, found.tobytes()) == (own.dtype, own.shape, own.tobytes())


def steps(count, shape=(300, 400)):
    states = [{"w": weights(shape), "b": weights((5000,), 2)}]
    for seed in range(1, count):
        states.append({name: stepped(own, seed) for name, own in states[-1].items()})
    return states


def size(path):
    return Path(path).stat().st_size


def test_a_step_is_small_and_comes_back():
    old = weights()
    new = stepped(old)
    step = warppack.compress(new, base=old)
    assert step.ratio > 100
    assert step.base_hash == warppack.compress(old, base=old).base_hash
    assert step.base_hash in repr(step)
    for frame in (step, bytes(step), pickle.loads(pickle.dumps(step))):
        assert warppack.decompress(frame, base=old).tobytes() == new.tobytes()
    assert warppack.decompress(step, base=old, out=old) is old
    assert old.tobytes() == new.tobytes()


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "f4", "c16", "M8[s]", "U3", "u1,f8"])
def test_any_type_and_layout_works(dtype):
    size = np.dtype(dtype).itemsize
    old = np.random.default_rng(0).integers(0, 2, (90, 70 * size), "u1").view(dtype).T
    new = old.copy()
    new[3, 5:9] = old[40, :4]
    step = warppack.compress(new, base=old)
    assert step.base_hash is not None
    assert warppack.decompress(bytes(step), base=old).astype(dtype).tobytes() == new.tobytes()


@pytest.mark.parametrize(
    "new",
    [weights(seed=5), weights().reshape(400, 300), weights().astype("f4"), np.ones_like(weights())],
)
def test_what_is_not_near_its_base_is_stored_by_itself(new):
    step = warppack.compress(new, base=weights())
    assert step.base_hash is None
    assert bytes(step) == bytes(warppack.compress(new))
    assert warppack.decompress(step, base=weights()).tobytes() == new.tobytes()


@pytest.mark.parametrize("new", [stepped(weights()), weights(seed=5)])
def test_damage_changes_nothing_in_place(new):
    old = weights()
    damaged = bytearray(bytes(warppack.compress(new, base=old, checksums=True)))
    damaged[-20] ^= 1
    with pytest.raises(warppack.DataError, match="checksum"):
        warppack.decompress(damaged, base=old, out=old)
    assert old.tobytes() == weights().tobytes()


def test_a_difference_that_saves_little_is_not_made():
    old = np.random.default_rng(0).normal(size=100_000).astype("f4")
    assert warppack.compress(old * np.float32(1.25), base=old).base_hash is None
    assert warppack.compress(old * np.float32(1.0001), base=old).base_hash is not None


def test_a_wrong_base_is_an_error_and_changes_nothing():
    old = weights()
    step = warppack.compress(stepped(old), base=old)
    wrong = old[::-1].copy()
    with pytest.raises(warppack.DataError, match="another base"):
        warppack.decompress(step, base=wrong, out=wrong)
    assert wrong.tobytes() == old[::-1].tobytes()
    with pytest.raises(warppack.UsageError, match=r"the base is \(400, 300\)"):
        warppack.decompress(step, base=old.reshape(400, 300))


def test_calls_that_take_no_base_say_so():
    old = weights()
    step = warppack.compress(stepped(old), base=old)
    for call in (
        lambda: warppack.decompress(step),
        lambda: step[3],
        lambda: step.gather([[0, 0]], (2, 2)),
        lambda: step.scatter([[0, 0]], old[None, :2, :2]),
        lambda: warppack.decompress_many([step]),
    ):
        with pytest.raises(warppack.UsageError, match="its base"):
            call()
    with pytest.raises(warppack.UsageError, match="no bound"):
        warppack.compress(old, base=old, abs=0.1)
    with pytest.raises(warppack.UsageError, match="not a Frame"):
        warppack.compress(old, base=warppack.compress(old))


def test_a_difference_is_decoded_where_its_base_lies(device):
    torch = pytest.importorskip("torch")
    old, new = (
        torch.from_numpy(own.view("i2")).view(torch.bfloat16)
        for own in (weights(), stepped(weights()))
    )
    sent = bytes(warppack.compress(new.to(device), base=old))
    assert sent == bytes(warppack.compress(new, base=old.to(device)))
    held = old.to(device, copy=True)
    assert torch.equal(warppack.decompress(sent, base=held), new.to(device))
    assert torch.equal(warppack.decompress(sent, base=old, device=device), new.to(device))
    warppack.decompress(sent, base=held, out=held)
    assert torch.equal(held.cpu(), new)
    with pytest.raises(warppack.DataError, match="another base"):
        warppack.decompress(sent, base=held, out=held)
    assert torch.equal(held.cpu(), new)


def test_a_file_takes_its_base_from_memory_or_a_file():
    old, new = steps(2)
    new |= {"b": new["b"].reshape(50, 100), "fresh": np.arange(9)}
    warppack.save("old.wpk", old)
    safetensors.numpy.save_file(old, "old.safetensors")
    with warppack.open("old.wpk") as lazy:
        bases = old, "old.wpk", Path("old.safetensors"), ["old.wpk"], lazy
        for made_from in bases:
            warppack.save("new.wpk", new, base=made_from)
            assert size("new.wpk") < size("old.wpk") / 10
            for base in bases:
                assert_same(warppack.load("new.wpk", base=base), new)
    assert_same(dict(warppack.load_each("new.wpk", base=old)), new)
    assert list(warppack.load("new.wpk", ["b", "fresh"])) == ["b", "fresh"]


def test_an_array_that_changed_together_with_its_base_is_stored_in_full():
    state = {"copied": weights(), "shared": weights(), "transposed": weights().T}
    warppack.save("old.wpk", state)
    old = state | {"copied": state["copied"].copy()}
    for array in state.values():
        array[...] = stepped(array)
    with pytest.warns(UserWarning, match='"shared" and 1 more in full'):
        warppack.save("new.wpk", state, base=old)
    assert_same(warppack.load("new.wpk", base="old.wpk"), state)
    assert size("new.wpk") < 0.75 * size("old.wpk")


def test_a_missing_or_wrong_base_is_named():
    old, new = steps(2)
    warppack.save("old.wpk", old)
    warppack.save("new.wpk", new, base="old.wpk")
    with pytest.raises(warppack.UsageError, match=r'"w" is a difference from "old\.wpk"; give'):
        warppack.load("new.wpk")
    with pytest.raises(warppack.UsageError, match="has no array of that name"):
        warppack.load("new.wpk", base={"b": old["b"]})
    with pytest.raises(warppack.DataError, match="another base"):
        warppack.load("new.wpk", base=new)
    with pytest.raises(FileNotFoundError):
        warppack.load("new.wpk", base="gone.wpk")
    flip_a_bit("old.wpk")
    with pytest.raises(warppack.DataError, match=r"old\.wpk.*checksum"):
        warppack.load("new.wpk", base="old.wpk")


def test_a_chain_is_followed_wherever_its_folder_moves(device):
    states = steps(5)
    Path("run/early").mkdir(parents=True)
    names = ["early/0.wpk", "1.wpk", "early/2.wpk", "3.wpk", "4.wpk"]
    for name, earlier, state in zip(names, [None, *names], states, strict=False):
        warppack.save(Path("run", name), state, base=earlier and Path("run", earlier))
    shutil.move("run", "moved")
    paths = [Path("moved", name) for name in names]
    loaded = warppack.load(paths[4], base=paths[3], device=device)
    if device != "cpu":
        loaded = {
            name: warppack.compress(own).to("cpu").decompress() for name, own in loaded.items()
        }
    assert_same(loaded, states[4])

    paths[1] = paths[1].rename("renamed.wpk")
    with pytest.raises(warppack.UsageError, match="give the whole chain"):
        warppack.load(paths[4], base=paths[3])
    assert_same(warppack.load(paths[4], base=paths[:4]), states[4])


def test_no_base_is_replaced():
    states = steps(3)
    warppack.save("0.wpk", states[0])
    warppack.save("1.wpk", states[1], base="0.wpk")
    Path("link.wpk").symlink_to("0.wpk")
    for path in ("0.wpk", "1.wpk", "link.wpk"):
        with pytest.raises(warppack.UsageError, match="it is a base"):
            warppack.save(path, states[2], base="1.wpk")
        assert "it is a base" in run("compress", __file__, "--base", "1.wpk", "-fo", path, status=2)
    assert_same(warppack.load("1.wpk", base="0.wpk"), states[1])
    for refused in ({"append": True}, {"abs": 0.1}, {"options": {"w": {"rel": 0.1}}}):
        with pytest.raises(warppack.UsageError, match="no bound and no append"):
            warppack.save("2.wpk", states[2], base="1.wpk", **refused)


def test_frames_need_not_be_cut_as_their_bases_are():
    old = np.tile(weights((1000, 1001)), (19, 1))
    new = old.copy()
    new[::700] = stepped(old[::700])
    new[17_000:] = 1
    safetensors.numpy.save_file({"w": old}, "old.safetensors")
    run("compress", "old.safetensors")
    warppack.save("new.wpk", {"w": new}, base="old.safetensors.wpk")
    assert size("new.wpk") < new.nbytes / 20
    assert_same(warppack.load("new.wpk", base="old.safetensors"), {"w": new})
    with warppack.open("new.wpk", base="old.safetensors.wpk") as file:
        copied = pickle.loads(pickle.dumps(file["w"]))
    assert copied[16_000:18_000:100, 5:9].tobytes() == new[16_000:18_000:100, 5:9].tobytes()


def test_the_program_makes_checks_and_names_a_chain():
    for number, state in enumerate(steps(3)):
        safetensors.numpy.save_file(state, f"{number}.safetensors")
    run("compress", "1.safetensors", "--base", "0.safetensors")
    run("compress", "2.safetensors", "--base", "1.safetensors.wpk")
    packed = "2.safetensors.wpk"
    assert size(packed) < size("2.safetensors") / 50
    for base in (["1.safetensors"], ["1.safetensors.wpk"], ["0.safetensors", "1.safetensors.wpk"]):
        words = [word for own in base for word in ("--base", own)]
        run("decompress", packed, *words, "-fo", "back")
        assert Path("back").read_bytes() == Path("2.safetensors").read_bytes()
        run("verify", packed, *words, "--against", "2.safetensors")

    assert 'base: "1.safetensors.wpk"' in run("inspect", packed)
    shown = json.loads(run("inspect", packed, "--json"))
    old = safetensors.numpy.load_file("1.safetensors")["w"]
    (listed,) = (own["difference"] for own in shown["arrays"] if own["name"] == "w")
    assert listed["base_hashes"] == [warppack.compress(old, base=old).base_hash]

    assert '"1.safetensors.wpk"' in run("decompress", packed, "-o", "none", status=2)
    assert "another base" in run(
        "decompress", packed, "--base", "0.safetensors", "-o", "none", status=1
    )
    assert not Path("none").exists()
    assert "another base" in run("verify", packed, "--base", "0.safetensors", status=1)
    assert "give --base" in run("verify", packed)
    data = bytearray(Path(packed).read_bytes())
    data[data.rindex(b"SUMS", 0, data.rindex(b"DIRS")) - 40] ^= 1
    Path(packed).write_bytes(data)
    assert "checksum" in run("verify", packed, status=1)


def test_a_difference_converts_to_safetensors():
    old, new = steps(2)
    warppack.save("old.wpk", old)
    warppack.save("new.wpk", new, base="old.wpk")
    run("decompress", "new.wpk", "--base", "old.wpk", "-o", "new.safetensors")
    assert_same(
        dict(sorted(safetensors.numpy.load_file("new.safetensors").items())),
        dict(sorted(new.items())),
    )


@pytest.mark.parametrize("kind", ["raw", "npy", "big-endian", "pipe"])
def test_one_array_needs_no_matching_name(kind):
    old = weights().astype(">f2" if kind == "big-endian" else "<f2")
    new = old.copy()
    new[::7, 3] = 0
    for name, array in (("old", old), ("new", new)):
        with Path(name).open("wb") as file:
            array.tofile(file) if kind in ("raw", "pipe") else np.save(file, array)
    if kind == "pipe":
        command = [PROGRAM, "compress", "-", "--dtype", "f16", "--base", "old", "-o", "new.wpk"]
        subprocess.run(command, input=new.tobytes(), check=True)
    else:
        run("compress", "new", "--base", "old", *(["--dtype", "f16"] if kind == "raw" else []))
    assert size("new.wpk") < new.nbytes / 100
    run("compress", "old")
    for base in ("old", "old.wpk") if kind != "pipe" else ("old",):
        run("decompress", "new.wpk", "--base", base, "-fo", "back")
        assert Path("back").read_bytes() == Path("new").read_bytes()


def test_an_unrelated_base_is_noted_and_not_needed():
    safetensors.numpy.save_file({"w": weights()}, "a.safetensors")
    safetensors.numpy.save_file({"w": weights(seed=9)}, "b.safetensors")
    assert "stored in full" in run("compress", "b.safetensors", "--base", "a.safetensors")
    assert "base" not in json.loads(run("inspect", "b.safetensors.wpk", "--json"))
    assert_same(warppack.load("b.safetensors.wpk"), {"w": weights(seed=9)})


def test_folders_make_a_chain():
    for number, state in enumerate(steps(3)):
        Path(f"{number}/part").mkdir(parents=True)
        safetensors.numpy.save_file(state, f"{number}/part/model.safetensors")
        Path(f"{number}/config.json").write_text(f"{number}")
    safetensors.numpy.save_file({"w": weights()}, "2/added.safetensors")
    run("compress", "0")
    run("compress", "1", "--base", "0.wpk")
    run("compress", "2", "--base", "1.wpk")
    assert size("2.wpk/part/model.safetensors.wpk") < size("2/part/model.safetensors") / 50
    assert "1.wpk" in run("inspect", "2.wpk")
    run("verify", "2.wpk", "--base", "1", "--against", "2")
    run("decompress", "2.wpk", "--base", "1.wpk", "-o", "back")
    assert contents("back") == contents("2")
    assert "it is a base" in run("compress", "2", "--base", "1.wpk", "-fo", "0.wpk", status=2)
    assert "it is a base" in run("decompress", "2.wpk", "--base", "1.wpk", "-fo", "0.wpk", status=2)
    assert "its own base" in run("compress", "--rm", "2", "--base", "2", "-o", "no", status=2)
    assert contents("back") == contents("2")


@pytest.mark.parametrize("counts", [(1, 2), (2, 1), (2, 3)])
def test_tensors_are_found_in_any_shard_of_a_folder(counts):
    old = {f"w{number}": weights(seed=number) for number in range(6)}
    new = {name: stepped(own) for name, own in old.items()}
    for folder, state, count in zip(("old", "new"), (old, new), counts, strict=True):
        Path(folder).mkdir()
        for shard in range(count):
            mark = f"-{shard + 1:05}-of-{count:05}" if count > 1 else ""
            part = dict(list(state.items())[shard::count])
            safetensors.numpy.save_file(part, f"{folder}/model{mark}.safetensors")
    run("compress", "old")
    assert "in full" not in run("compress", "new", "--base", "old.wpk")
    assert sum(map(size, Path("new.wpk").iterdir())) < 30_000
    run("decompress", "new.wpk", "--base", "old", "-o", "back")
    assert contents("back") == contents("new")


def test_a_base_is_never_removed_and_only_the_last_is_brought_up_to_date():
    names = [f"{number}.safetensors" for number in range(3)]
    for name, state in zip(names, steps(3), strict=True):
        safetensors.numpy.save_file(state, name)
    first, _, last = (Path(name).read_bytes() for name in names)
    run("compress", names[2], "--base", names[1])
    assert "its own base" in run(
        "compress", "--rm", names[1], names[0], "--base", names[0], status=2
    )
    restore = "decompress", "2.safetensors.wpk", "--base", "1.safetensors.wpk"
    assert "it is a base" in run(*restore, "-fo", names[0], status=2)
    assert Path(names[0]).read_bytes() == first
    # The last file names 1.safetensors, which has been compressed since.
    warppack.save("3.wpk", steps(4)[3], base="2.safetensors.wpk")
    run("decompress", "1.safetensors.wpk", "--base", names[0], "-fo", names[0])
    run("decompress", "2.safetensors.wpk", "--base", names[0], "-fo", names[0])
    assert Path(names[0]).read_bytes() == last


def test_a_file_that_holds_the_base_in_memory_is_not_replaced():
    states = steps(3)
    warppack.save("0.wpk", states[0])
    warppack.save("1.wpk", states[1], base="0.wpk")
    for path, base in (("0.wpk", states[0]), ("1.wpk", warppack.open("1.wpk", base="0.wpk"))):
        with pytest.raises(warppack.UsageError, match="write to another file"):
            warppack.save(path, states[2], base=base)
    for path in ("1.wpk", "0.wpk"):  # A difference, and then a file of other values.
        warppack.save(path, states[2], base=states[1])
        assert_same(warppack.load(path, base=states[1]), states[2])


def test_a_link_to_the_latest_file_may_move_on():
    states = steps(4)
    for number, state in enumerate(states):
        warppack.save(f"{number}.wpk", state, base="latest.wpk" if number else None)
        Path("latest.wpk").unlink(missing_ok=True)
        Path("latest.wpk").symlink_to(f"{number}.wpk")
    assert_same(warppack.load("latest.wpk", base="2.wpk"), states[3])
    shutil.copy("2.wpk", "0.wpk")
    with pytest.raises(warppack.DataError, match="leads back"):
        warppack.load("3.wpk", base="2.wpk")


def test_a_base_with_other_names_is_warned_of():
    old, new = steps(2)
    warppack.save("old.wpk", old)
    for base in (old, "old.wpk"):
        with pytest.warns(UserWarning, match="stored by itself"):
            warppack.save("new.wpk", {f"model.{name}": own for name, own in new.items()}, base=base)
