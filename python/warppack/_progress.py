"""Telling how far a long call has come."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeAlias

from warppack import _core
from warppack.errors import UsageError

Progress: TypeAlias = bool | Callable[[int, int | None], object] | None


class Meter:
    """A bar for `True`, or a function that gets what is done and the total, if that is known."""

    def __init__(self, progress: Progress, total: int | None, unit: str = "B") -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise UsageError(f"progress is True or a function of (done, total), not {progress!r}")
        self._function = progress if callable(progress) else None
        self._total = total
        self._done = -1
        self._bar = None
        if progress is True:
            from tqdm.auto import tqdm  # It takes longer to import than all of warppack.

            self._bar = tqdm(total=total, unit=unit, unit_scale=True)

    def __call__(self, done: int) -> None:
        done = done if self._total is None else min(done, self._total)
        if done <= self._done:
            return
        self._done = done
        if self._function is not None:
            self._function(done, self._total)
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
            if done == self._total:
                self._bar.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextlib.contextmanager
def watching(progress: Progress, total: Callable[[], int | None]) -> Iterator[None]:
    """Reports the bytes of values that this thread's calls code."""
    if progress is None or progress is False:
        yield
        return
    size = total()
    with contextlib.closing(Meter(progress, size)) as meter:
        meter(0)
        watch = _core.Watch(meter)
        try:
            yield
        finally:
            done = watch.end()
        meter(done if size is None else size)
