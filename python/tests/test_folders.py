"""The program, on whole folders."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from folders import PROGRAM, contents, flip_a_bit, run

MANIFEST = "warppack-folder.json"


def weights(seed=0):
    values = np.random.default_rng(seed).normal(size=(200, 100)).astype("f2")
    return safetensors.numpy.save({"w": values})


def write(folder, files):
    for name, data in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def listing(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("m", {"model.safetensors": weights(), "config.json": b"{}", "vae/blob": weights(1)})
    return contents("m")


def round_trip(*options):
    said = run("compress", "m", *options)
    run("verify", "m.wpk", "--against", "m")
    run("decompress", "m.wpk", "-o", "back")
    assert contents("back") == contents("m")
    return said


def test_weights_are_compressed_and_the_rest_is_copied():
    odd = os.fsdecode(b"caf\xe9 %41\n")
    write("m", {".hidden/empty": b"", odd: b"x", "no.npy": weights(2), "n" * 255: weights(3)})
    Path("m/nothing").mkdir()
    assert "m.wpk (3 files compressed, 4 copied): " in round_trip()
    packed = contents("m.wpk")
    assert packed["config.json"] == b"{}"
    assert len(packed["vae/blob.wpk"]) < len(weights(1))
    assert packed.keys() - contents("m").keys() == {
        "model.safetensors.wpk",
        "vae/blob.wpk",
        "no.npy.wpk",
        MANIFEST,
    }


@pytest.mark.parametrize("option", ["--no-checksums", "-1", "-q"])
def test_options_for_each_file(option):
    assert (round_trip(option) == "") == (option == "-q")


def test_an_empty_folder():
    shutil.rmtree("m")
    Path("m").mkdir()
    round_trip()


def test_names_that_are_taken():
    run("compress", "m/model.safetensors")
    run("compress", "m/vae/blob", "--rm")
    write("m", {MANIFEST: b"mine", MANIFEST + ".original": b"mine too"})
    assert '"model.safetensors" is copied as it is' in round_trip()


def test_malformed_weights_are_copied_with_a_warning():
    write("m", {"cut.safetensors": weights()[:-1]})
    assert '"cut.safetensors" is copied as it is' in round_trip()


def test_links_within_the_folder_stay_links():
    targets = {"a": "vae/blob", "vae/b": "../a", "c": "vae", "vae/up": "..", "out": ".."}
    for name, target in (targets | {"loop": "loop", "lost": "/no/such"}).items():
        Path("m", name).symlink_to(target)
    assert '"lost" is a link that leads nowhere' in round_trip()
    assert Path("m.wpk/vae/b.wpk").samefile("m.wpk/vae/blob.wpk")


def test_links_out_of_the_folder_are_followed(model):
    Path("snapshot").mkdir()
    for name in listing("m"):
        Path("snapshot", name).symlink_to(f"../m/{name}")
    run("compress", "snapshot", "--rm")
    run("decompress", "snapshot.wpk")
    assert contents("snapshot") == contents("m") == model


def test_permissions_and_times():
    modes = {"": 0o700, "vae": 0o500, "vae/blob": 0o400, "config.json": 0o700}
    for name, mode in modes.items():
        Path("m", name).chmod(mode)
        os.utime(Path("m", name), ns=(1, 10**18 + mode))
    round_trip()
    for name, mode in modes.items():
        found = Path("back", name).stat()
        assert (found.st_mode & 0o777, found.st_mtime_ns) == (mode, 10**18 + mode)


@pytest.mark.parametrize(("name", "cwd"), [("m//", "."), (".", "m"), ("..", "m/vae"), ("m/.", ".")])
def test_the_output_is_named_after_the_folder(name, cwd, model):
    run("compress", name, "--rm", cwd=cwd)
    assert listing() == ["m.wpk"]
    run("-d", "m.wpk/", "--rm")
    assert listing() == ["m"]
    assert contents("m") == model


@pytest.mark.parametrize(
    "options",
    [
        *(f"-f -o {output}" for output in ("m", "m/", "m/vae/in", ".", "link/in")),
        *("-c", "--dtype f16", "--shape 4", "--tile 64", "--abs 1", "--format lz4"),
    ],
)
def test_bad_usage_writes_nothing(options, model):
    Path("link").symlink_to("m")
    run("compress", "m", *options.split(), status=2)
    assert (listing(), contents("m")) == (["link", "m"], model)


def test_only_an_earlier_output_is_replaced(model):
    run("compress", "m", "-o", "out/")
    assert "use -f" in run("compress", "m", "-o", "out", status=1)
    shutil.move("m/vae", "vae")
    run("compress", "m", "-fo", "out")
    assert listing("out") == ["config.json", "model.safetensors.wpk", MANIFEST]
    write("m", {"config.json": b"edited", "notes": b"mine"})
    assert 'would lose "notes"' in run("decompress", "out", "-fo", "m", status=1)
    assert "is not a folder" in run("decompress", "out", "-fo", "m/notes", status=1)
    Path("m/notes").unlink()
    run("decompress", "out", "-fo", "m")
    assert contents("m")["config.json"] == model["config.json"]
    assert listing() == ["m", "out", "vae"]


@pytest.mark.parametrize("name", ["config.json", "vae/blob.wpk", MANIFEST])
@pytest.mark.parametrize("harm", [flip_a_bit, Path.unlink, lambda path: os.truncate(path, 1)])
def test_damage_and_loss_are_noticed(name, harm):
    run("compress", "m")
    harm(Path("m.wpk", name))
    assert name in run("verify", "m.wpk", status=1)
    assert name in run("decompress", "m.wpk", "-o", "back", "--rm", status=1)
    assert listing() == ["m", "m.wpk"]


def test_weights_of_another_folder_are_noticed():
    run("compress", "m", "--pipeline", "store")
    write("m", {"vae/blob": weights(2)})
    assert "has the errors above" in run("verify", "m.wpk", "--against", "m", status=1)
    run("compress", "m/vae/blob", "--pipeline", "store", "-fo", "m.wpk/vae/blob.wpk")
    assert "not the file that was written" in run("verify", "m.wpk", status=1)


def test_salvage_restores_the_rest(model):
    run("compress", "m")
    Path("m.wpk/config.json").unlink()
    flip_a_bit("m.wpk/vae/blob.wpk")
    run("decompress", "m.wpk", "--salvage", "-o", "back", status=1)
    back = contents("back")
    assert back["model.safetensors"] == model["model.safetensors"]
    assert len(back["vae/blob"]) == len(model["vae/blob"])
    assert "config.json" not in back


def test_each_difference_from_the_original_is_listed():
    run("compress", "m")
    write("m", {"config.json": b"[]", "new": b""})
    Path("m/vae/blob").unlink()
    said = run("verify", "m.wpk", "--against", "m", status=1)
    for fault in ('"config.json" differs', '"new" is only in m', '"vae/blob" is not in m'):
        assert fault in said
    run("verify", "m.wpk", "--against", "m/new", status=2)


def test_what_was_added_later_is_never_removed(model):
    run("compress", "m", "--rm")
    write("m.wpk", {"notes": b"mine"})
    assert '"notes" was added later' in run("decompress", "m.wpk", "--rm", status=1)
    assert contents("m") == model
    assert Path("m.wpk/notes").exists()


def test_inspect(model):
    run("compress", "m")
    assert "m.wpk: 2 files compressed, 1 copied" in run("inspect", "m.wpk")
    files = json.loads(run("inspect", "m.wpk", "--json"))["files"]
    assert {own["name"]: own["bytes"] for own in files} == {
        name: len(data) for name, data in model.items() if data is not None
    }
    assert "not a compressed folder" in run("inspect", "m", status=1)


def test_a_failure_leaves_nothing():
    run("compress", "m", "--pipeline", "no_such_codec", status=2)
    os.mkfifo("m/pipe")
    assert "m/pipe: not a regular file" in run("compress", "m", status=1)
    assert listing() == ["m"]


def test_an_interrupt_leaves_nothing():
    with Path("m/zeros").open("wb") as file:
        file.truncate(1 << 32)
    with subprocess.Popen([PROGRAM, "compress", "m", "--device", "cpu"]) as program:
        while program.poll() is None and not list(Path().glob(".warppack-*/vae/blob.wpk")):
            pass
        program.terminate()
    assert program.returncode == -signal.SIGTERM
    assert listing() == ["m"]
