"""What is checked before a file is written as a difference."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from warppack import _core
from warppack._array_file import ArrayFile
from warppack._bases import Bases, base_like
from warppack._checkpoints import MANIFEST, find_arrays
from warppack._frame import PathLike
from warppack._lazy import File
from warppack._views import HOST, NUMPY
from warppack.errors import Error, UsageError


def check_base(path: PathLike, names: Iterable[str], bases: Bases, stacklevel: int) -> None:
    """Refuses to replace the base. Warns if it has none of the names."""
    if bases.files is not None:
        files = bases.files
        files.refuse_replacing(path)
        has_any = any(files.may_have(str(own).encode(errors="replace")) for own in names)
    elif bases.is_in_memory:
        if isinstance(bases.arrays, File) and (chain := bases.arrays._with_its_chain()):
            _core.BaseFiles(chain).refuse_replacing(path)
        if is_held_by(path, bases):
            raise UsageError(
                f"{os.fsdecode(path)}: it holds the base, without which the difference could "
                "not be read; write to another file, or remove this one first"
            )
        has_any = any(own in bases.arrays for own in names)
    else:
        return
    if not has_any:
        why = "the base has no array with any of these names, so each is stored by itself"
        warnings.warn(why, stacklevel=stacklevel + 1)


def is_held_by(path: PathLike, bases: Bases) -> bool:
    """Whether a file has arrays of the base, and all with its values. The first mostly tells."""
    if not Path(os.fsdecode(path)).is_file():
        return False
    has_any = False
    try:
        for file, sources in find_arrays(ArrayFile(path, HOST), None):
            for name, stored in sources.items():
                if name == MANIFEST or name not in bases.arrays:
                    continue
                held = NUMPY.view(file.read([stored], NUMPY)[stored])
                base = base_like(held, bases.arrays[name])
                if base is None or base.on_host().tobytes() != held.owner.tobytes():
                    return False
                has_any = True
    except (Error, OSError):  # It is damaged, foreign, or a difference itself.
        return False
    return has_any
