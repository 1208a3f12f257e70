"""Running the program on folders, and comparing them."""

import subprocess
from pathlib import Path

import warppack

PROGRAM = Path(warppack.__file__).with_name("bin") / "warppack"


def run(*words, status=0, cwd=None):
    command = [PROGRAM, *words, "--device", "cpu"]
    done = subprocess.run(command, cwd=cwd, capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    return (done.stdout + done.stderr).decode(errors="replace")


def contents(folder):
    """Each file's bytes, each link's target, and None for each folder."""

    def of(path):
        return (
            path.readlink() if path.is_symlink() else None if path.is_dir() else path.read_bytes()
        )

    return {str(path.relative_to(folder)): of(path) for path in Path(folder).rglob("*")}


def flip_a_bit(path):
    data = bytearray(Path(path).read_bytes())
    data[len(data) // 2] ^= 1
    Path(path).write_bytes(data)
