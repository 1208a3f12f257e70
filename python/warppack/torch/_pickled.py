"""The whole state in a file of `torch.save` that the CLI has compressed."""

import bisect
import io
import itertools
import pickle
from typing import Any

import torch
from typing_extensions import Buffer

from warppack._array_file import ArrayFile
from warppack._views import HOST, NUMPY
from warppack.errors import UsageError

READ_AHEAD_BYTES = 1 << 20


class SourceFile(io.RawIOBase):
    """The file that was compressed, decoded as far as it is read."""

    def __init__(self, file: ArrayFile) -> None:
        self._file = file.on(HOST)
        self._starts = [0, *itertools.accumulate(own.size for own in file.records)]
        self._position = 0
        self._held_at, self._held = 0, memoryview(b"")
        self.failure: BaseException | None = None  # PyTorch's C++ would hide it behind another.

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._starts[-1]}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        rest, start = memoryview(buffer).cast("B"), self._position
        while rest and self._position < self._starts[-1]:
            try:
                count = self._read_from_one_array(rest)
            except BaseException as failure:
                self.failure = failure
                raise
            self._position += count
            rest = rest[count:]
        return self._position - start

    def _read_from_one_array(self, room: memoryview) -> int:
        if not 0 <= self._position - self._held_at < len(self._held):
            number = bisect.bisect_right(self._starts, self._position) - 1
            array, begin = self._file.records[number], self._position - self._starts[number]
            if begin == 0 and len(room) >= array.size:
                whole = NUMPY.view(room[: array.size])
                self._file.read_records([(array, whole)])
                return array.size
            end = min(begin + max(len(room), READ_AHEAD_BYTES), array.size)
            first, part = self._file.read_around(array, begin, end, NUMPY)
            self._held_at = self._starts[number] + first
            self._held = part.owner.reshape(-1).view("u1").data
        found = self._held[self._position - self._held_at :][: len(room)]
        room[: len(found)] = found
        return len(found)


def load_pickled(file: ArrayFile, device: object = None) -> Any:  # noqa: ANN401
    """What `torch.load` gives for the original with `weights_only`, so no code from it runs."""
    source, where = SourceFile(file), None if device is None else str(device)
    try:
        return torch.load(source, where, weights_only=True, mmap=False)
    except pickle.UnpicklingError as cause:
        raise UsageError(
            f"{file.path}: its pickle has more than torch.load takes with weights_only; "
            "load_state_dict gives its tensors"
        ) from cause
    finally:
        if source.failure is not None:
            raise source.failure from None
