"""Memory for the values of `state_dict()`, which savers such as safetensors read by address."""

import functools
import weakref
from typing import ClassVar

import torch

from warppack.torch._weights import frames
from warppack.torch._weights.coding import Coding


class PlainCopy:
    """One for each frame, so that ties show. It decodes when it is first asked for memory."""

    _by_frame: ClassVar["weakref.WeakValueDictionary[int, PlainCopy]"] = (
        weakref.WeakValueDictionary()
    )

    def __init__(self, frame: torch.Tensor, coding: Coding) -> None:
        self._frame, self._coding = frame, coding

    @classmethod
    def of(cls, frame: torch.Tensor, coding: Coding) -> "PlainCopy":
        return cls._by_frame.setdefault(id(frame), cls(frame, coding))

    @classmethod
    def follow_write(cls, frame: torch.Tensor, values: torch.Tensor) -> None:
        copy = cls._by_frame.get(id(frame))
        if copy is not None and "values" in vars(copy):
            copy.values.copy_(values)

    @functools.cached_property
    def values(self) -> torch.Tensor:
        with torch.inference_mode(False):
            return frames.decode_run(self._frame, self._coding, 0, self._coding.count)
