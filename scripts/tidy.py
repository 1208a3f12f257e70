"""Runs clang-tidy on a file, unless the same text has passed with the same flags and checks."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "warppack" / "tidy"
TIDY = "clang-tidy-19"


def fingerprint(source: Path, commands: list[dict[str, str]]) -> str:
    """Covers all that clang-tidy reads, comments and macros too, but not where the checkout is."""
    parts = [
        subprocess.check_output([TIDY, "--version"]),
        subprocess.check_output([TIDY, "--dump-config", source, "--"]),
    ]
    for entry in commands:
        _, *flags = shlex.split(entry["command"])
        expand = ["clang++-19", *flags, "-w", "-E", "-frewrite-includes", "-o", "-"]
        parts += [
            entry["command"].encode(),
            subprocess.check_output(expand, cwd=entry["directory"]),
        ]
    return hashlib.sha256(b"\0".join(parts).replace(bytes(PROJECT), b".")).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("source", type=Path)
    arguments = parser.parse_args()
    source = arguments.source.resolve()
    database = json.loads((arguments.build / "compile_commands.json").read_text())
    commands = [entry for entry in database if Path(entry["file"]).resolve() == source]

    # clang-tidy guesses the flags of a file that this build leaves out, so that is always checked.
    mark = PASSED / fingerprint(source, commands) if commands else None
    if mark and mark.exists():
        return 0
    done = subprocess.run(
        [TIDY, "-p", arguments.build, "--quiet", source], capture_output=True, check=False
    )
    if done.returncode != 0:
        sys.stderr.buffer.write(done.stdout + done.stderr)
        return 1
    if mark:
        PASSED.mkdir(parents=True, exist_ok=True)
        mark.touch()
    return 0


if __name__ == "__main__":
    sys.exit(main())
