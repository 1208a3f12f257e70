"""The CLI's rules for files, around libraries that open paths themselves."""

import contextlib
import errno
import os
import shutil
import signal
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from warppack._convert.options import Options
from warppack.errors import UsageError, file_error


class Output(NamedTuple):
    path: Path
    scratch: Path


@contextlib.contextmanager
def scratch_folder(parent: Path | None, shown: str) -> Iterator[Path]:
    """A signal removes it and ends the process, since an exception may not get through Arrow."""
    try:
        folder = Path(tempfile.mkdtemp(".partial", ".warppack-", parent))
    except OSError as failure:
        raise file_error(failure.errno or 0, f"cannot create: {failure.strerror}", shown) from None

    def stop(number: int, _frame: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE)
    before = {own: signal.getsignal(own) for own in stops}
    for number, handler in before.items():
        if handler != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        for number, handler in before.items():
            signal.signal(number, handler)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def hand_on_rights(made: Path, source: os.stat_result, target: Path) -> None:
    """Those of the file that it replaces, and no more for others than the input gives them."""
    model = target.stat() if target.exists() else made.stat()
    mode = stat.S_IMODE(model.st_mode)
    if stat.S_ISREG(source.st_mode):
        mode &= source.st_mode | stat.S_IRWXU
    group = model.st_gid if target.exists() else source.st_gid
    try:
        os.chown(made, model.st_uid if os.geteuid() == 0 else -1, group)
    except OSError:
        mode &= ~stat.S_IRWXG | mode << 3
    made.chmod(mode)


def refuse_replacing(given: Options) -> None:
    if Path(given.output).exists() and not given.force:
        raise file_error(errno.EEXIST, "already exists; use -f to overwrite it", given.output)


@contextlib.contextmanager
def output_file(given: Options) -> Iterator[Output]:
    """A file appears whole or not at all. Pipes and devices are written directly."""
    source = os.fstat(0) if given.input == "-" else Path(given.input).stat()
    named = Path("/dev/stdout" if given.output == "-" else given.output)
    if named.is_dir():
        raise file_error(errno.EISDIR, "is a directory", given.output)
    if named.is_file() and os.path.samestat(named.stat(), source):
        raise UsageError(f"{given.output_name}: is the input too; choose another output")
    if given.output == "-" or (named.exists() and not named.is_file()):
        is_text = given.format in ("csv", "tsv")
        if given.output == "-" and sys.stdout.isatty() and not (is_text or given.force):
            raise UsageError("compressed bytes do not go to a terminal; use a file, a pipe, or -f")
        with scratch_folder(None, tempfile.gettempdir()) as scratch:
            yield Output(named, scratch)
        return

    refuse_replacing(given)
    target = named.resolve()
    with scratch_folder(target.parent, given.output) as scratch:
        made = scratch / "output"
        yield Output(made, scratch)
        sync(made)
        hand_on_rights(made, source, target)
        refuse_replacing(given)
        made.replace(target)
        sync(target.parent)


def seekable_input(given: Options, scratch: Path) -> Path:
    """A pipe is copied, since most of the formats are read from their end."""
    if given.input != "-" and Path(given.input).is_file():
        return Path(given.input)
    copy = scratch / "input"
    pipe = sys.stdin.buffer if given.input == "-" else Path(given.input).open("rb")  # noqa: SIM115
    with pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy
