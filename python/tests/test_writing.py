"""Every call that writes a file does so in one way."""

import errno
import os
import pickle
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import warppack

X = np.arange(999)
CALLS = {
    "save": "warppack.save(path, {'x': np.arange(999)})",
    "write_table": "warppack.write_table(path, pa.table({'x': np.arange(999)}))",
    "Frame.save": "warppack.compress(np.arange(999)).save(path)",
}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file any group")


@pytest.fixture(params=CALLS)
def write(request):
    return lambda path: eval(CALLS[request.param], globals(), {"path": path})


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    yield
    os.umask(before)


def program(*arguments):
    subprocess.run([sys.executable, "-m", "warppack", *arguments, "-q"], check=True)


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def listing():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_a_replaced_file_keeps_its_mode(write, mode):
    write("f")
    assert mode_of("f") == 0o644
    Path("f").chmod(mode)
    write("f")
    assert (mode_of("f"), listing()) == (mode, ["f"])


@as_root
def test_a_replaced_file_keeps_its_owner_and_group(write):
    write("f")
    os.chown("f", 1234, 4321)
    write("f")
    assert (Path("f").stat().st_uid, Path("f").stat().st_gid) == (1234, 4321)


def test_links_are_followed_even_to_a_new_file(write, tmp_path):
    write("plain")
    Path("sub").mkdir()
    Path("sub/link").symlink_to("real")
    Path("link").symlink_to("sub/link")
    for _ in range(2):
        write("link")
        assert (tmp_path / "sub/real").read_bytes() == (tmp_path / "plain").read_bytes()
        assert Path("link").is_symlink()
        assert Path("sub/link").is_symlink()
        (tmp_path / "sub/real").write_bytes(b"old")


def test_a_pipe_is_written_into(write, tmp_path):
    write("plain")
    os.mkfifo("pipe")
    writing = threading.Thread(target=write, args=["pipe"])
    writing.start()
    assert (tmp_path / "pipe").read_bytes() == (tmp_path / "plain").read_bytes()
    writing.join()


def test_paths_are_taken_as_open_takes_them(write):
    for name in ("-", os.fsdecode(b"\xff")):
        write(name)
        assert name in listing()
    with pytest.raises(warppack.UsageError, match="NUL"):
        write("keep\0.wpk")
    assert not Path("keep").exists()


@pytest.mark.parametrize("call", [warppack.load, warppack.scan, warppack.Frame.load])
def test_a_failure_to_read_has_its_errno(call):
    with pytest.raises(FileNotFoundError) as raised:
        call("none")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(copy, warppack.FileError)
    assert (copy.errno, copy.filename) == (errno.ENOENT, "none")
    with pytest.raises(IsADirectoryError):
        call(".")
    with pytest.raises(warppack.UsageError, match="NUL"):
        call("a\0")


def test_a_failure_to_write_has_its_errno(write):
    with pytest.raises(FileNotFoundError):
        write("none/f")
    with pytest.raises(warppack.FileError) as raised:
        write("/dev/full")
    assert raised.value.errno == errno.ENOSPC


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_the_data_is_synced_then_named_then_its_folder_synced(tmp_path):
    calls = "; ".join(CALLS.values())
    code = f"import numpy as np, pyarrow as pa, warppack; path = 'f'; {calls}"
    traced = "trace=fsync,linkat,renameat,renameat2"
    subprocess.run(["strace", "-yo", "log", "-e", traced, sys.executable, "-c", code], check=True)
    steps = [
        "name" if "fsync" not in line else "folder" if f"<{tmp_path}>" in line else "data"
        for line in (tmp_path / "log").read_text().splitlines()
        if line.endswith("= 0") and ("fsync" in line or '"f"' in line)
    ]
    assert steps == ["data", "name", "folder"] * len(CALLS)


@as_root
def test_the_program_keeps_group_and_times(tmp_path):
    (tmp_path / "a").write_bytes(b"secret")
    os.chown("a", -1, 4321)
    Path("a").chmod(0o640)
    os.utime("a", ns=(5, 10**18 + 1))
    program("compress", "a")
    program("decompress", "a.wpk", "-o", "b")
    for made in map(os.stat, ("a.wpk", "b")):
        assert (made.st_gid, made.st_mode & 0o777, made.st_mtime_ns) == (4321, 0o640, 10**18 + 1)


@pytest.mark.parametrize(
    ("source", "replaced", "expected"),
    [(0o644, 0o600, 0o600), (0o644, 0o664, 0o664), (0o600, 0o644, 0o600)],
)
def test_the_program_makes_nothing_private_public(tmp_path, source, replaced, expected):
    for name, mode in (("a", source), ("a.wpk", replaced)):
        (tmp_path / name).write_bytes(b"secret")
        Path(name).chmod(mode)
    program("compress", "a", "-f")
    assert mode_of("a.wpk") == expected


def test_a_scan_keeps_its_file():
    warppack.write_table("t", pa.table({"x": X}))
    scan = warppack.scan("t")
    warppack.write_table("t", pa.table({"x": [7]}))
    assert pa.table(scan)["x"].to_pylist() == X.tolist()
    Path("t").unlink()
    assert sum(map(len, scan)) == sum(map(len, scan)) == len(X)


def test_a_file_that_may_not_be_written_is_not_replaced(write):
    write("out")
    Path().chmod(0o777)
    Path("out").write_bytes(b"old")
    Path("out").chmod(0o444)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Root may write to any file.
    try:
        with pytest.raises(PermissionError, match="cannot replace"):
            write("out")
    finally:
        os.seteuid(user)
    assert (listing(), Path("out").read_bytes()) == (["out"], b"old")
